"""Sleep runs, and the use of models."""

from memlane.state.stamp import Stamp, Touched
from memlane_schemas.base import Change


class Sleeps:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched

    def apply(self, change: Change, stamp: Stamp) -> None:
        pass
