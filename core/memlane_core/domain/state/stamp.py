"""The stamp that comes with each change, and the record of which rows the changes touched."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from memlane_schemas.base import Role

# The authors of what consolidation writes, and of imported notes.
SLEEP = "sleep"
IMPORT = "import"


class Stamp(NamedTuple):
    position: int
    at: datetime
    author: str
    role: Role = "agent"


Touched = defaultdict[str, set[tuple[str | int, ...]]]
"""The keys that have changed since a projection last took them, by table."""
