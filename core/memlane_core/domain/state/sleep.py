"""How far sleep has come in a space, and what it has given up on."""

from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.sleep import Bookmark, SleepFinished, TurnsRead, WorkParked, WorkSettled


class SleepState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.slept_through = 0
        self.woke_at = 0
        """The log's position when the last complete sleep started, and when it ended."""
        self.topics: Bookmark | None = None
        self.extracted: dict[str, Bookmark] = {}
        self.parked: dict[str, tuple[WorkParked, Stamp]] = {}

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case TurnsRead(work="topics"):
                self.topics = change.through
            case TurnsRead():
                self.extracted[change.through.turn.thread] = change.through
            case WorkParked():
                self.parked[change.id] = (change, stamp)
                self._touched["parked_work"].add((change.id,))
            case WorkSettled():
                self.parked.pop(change.id, None)
                self._touched["parked_work"].add((change.id,))
            case SleepFinished(task="sleep", problems=()):
                # A restored report's position is one of the log that it came from, so it may be too
                # high.
                self.slept_through = min(change.through, stamp.position)
                self.woke_at = stamp.position
