"""What the parts of a state are told about each change, and what they tell in return."""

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
"""By table, the keys of what has changed since a projection last looked."""
