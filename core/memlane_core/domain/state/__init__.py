"""What a space knows: the fold of its commits. Ingest and recall run this same code.

`evolve` reads no clock and does no I/O. It updates in place, because a state can be large.
"""

from collections import defaultdict, deque
from datetime import datetime, timedelta
from typing import NamedTuple

from memlane_core.base.times import machine_zone_name
from memlane_core.domain.state.actions import ActionState
from memlane_core.domain.state.blocks import BlockState
from memlane_core.domain.state.erasure import ErasureState
from memlane_core.domain.state.jobs import JobState
from memlane_core.domain.state.links import LinkState
from memlane_core.domain.state.memories import MemoryState
from memlane_core.domain.state.proposals import ProposalState
from memlane_core.domain.state.sleep import SleepState
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_core.domain.state.threads import ThreadState
from memlane_core.log.records import Record
from memlane_schemas.base import GENERATED_ID, Change
from memlane_schemas.events import ChangesCommitted
from memlane_schemas.memories import MemoryAsserted
from memlane_schemas.spaces import Configuration, SpaceConfigured

# This is far longer than any client goes on retrying.
_RETRY_WINDOW = timedelta(hours=1)


class CommandResult(NamedTuple):
    position: int
    result: str | None
    operation: str | None


class State:
    def __init__(self) -> None:
        self.touched: Touched = defaultdict(set)
        self.configuration = Configuration()
        self.answered: dict[str, CommandResult] = {}
        self._generated_ids: deque[tuple[datetime, str]] = deque()
        self.memories = MemoryState(self.touched)
        self.links = LinkState(self.touched)
        self.blocks = BlockState(self.touched)
        self.proposals = ProposalState(self.touched, self.memories.entries)
        self.threads = ThreadState(self.touched)
        self.jobs = JobState(self.touched)
        self.sleeps = SleepState(self.touched)
        self.actions = ActionState(self.touched)
        self.erasures = ErasureState(self.touched)
        self._parts = (
            self.memories,
            self.links,
            self.blocks,
            self.proposals,
            self.jobs,
            self.sleeps,
            self.actions,
            self.erasures,
            self.threads,
        )

    @property
    def timezone(self) -> str:
        return self.configuration.timezone or machine_zone_name()

    def evolve(self, record: Record) -> None:
        if not isinstance(record.event, ChangesCommitted):
            return
        commit = record.event.data
        if commit.request_id:
            self.answered[commit.request_id] = CommandResult(
                record.position, commit.result, commit.operation
            )
            if commit.request_id.startswith(GENERATED_ID):
                self._expire_generated_ids(record.recorded_at, commit.request_id)
        stamp = Stamp(record.position, record.recorded_at, commit.author, commit.role)
        for change in commit.changes:
            self.apply(change, stamp)

    def _expire_generated_ids(self, now: datetime, latest: str) -> None:
        """Forget old generated request ids.

        One that a caller chose is kept, since it may always come again.
        """
        self._generated_ids.append((now, latest))
        while self._generated_ids[0][0] < now - _RETRY_WINDOW:
            self.answered.pop(self._generated_ids.popleft()[1], None)

    def apply(self, change: Change, stamp: Stamp) -> None:
        """Apply a change. It is ignored if it names something unknown, such as what was erased."""
        # These are most of a large log, so the parts that ignore them are not called.
        if type(change) is MemoryAsserted:
            self.memories.apply(change, stamp)
            self.proposals.apply(change, stamp)
            return
        if isinstance(change, SpaceConfigured):
            adjusted = change.model_dump(exclude={"type"}, exclude_none=True)
            self.configuration = self.configuration.model_copy(update=adjusted)
            self.touched["space_settings"].add(())
        for part in self._parts:
            part.apply(change, stamp)

    def take_touched(self) -> Touched:
        taken = self.touched.copy()
        self.touched.clear()
        return taken
