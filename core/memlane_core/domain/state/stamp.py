"""What the parts of a state are told about each change, and what they tell in return."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple


class Stamp(NamedTuple):
    position: int
    at: datetime
    author: str


Touched = defaultdict[str, set[tuple[str | int, ...]]]
"""By table, the keys of what has changed since a projection last looked."""
