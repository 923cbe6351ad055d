"""Proposals and the owner's verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memlane_core.base.hashing import digest, plain
from memlane_core.domain.projects import scope
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.memories import Memory, MemoryAsserted
from memlane_schemas.proposals import ProposalApproved, ProposalOpened, ProposalRejected, Verdict


@dataclass(slots=True, eq=False)
class Case:
    opened: ProposalOpened
    stamp: Stamp
    order: int
    status: Verdict = "pending"
    reason: str | None = None
    decided: Stamp | None = None

    @property
    def memory(self) -> Memory | None:
        """The memory that it would add."""
        first = self.opened.changes[0] if self.opened.changes else None
        return first.memory if isinstance(first, MemoryAsserted) else None


def gist(changes: Sequence[Change]) -> int:
    """Equal for proposals that ask for the same thing, whoever asks and why."""
    match changes[0]:
        case MemoryAsserted(memory=memory):
            return digest(repr((scope(memory.project), plain(memory.text))))
        case BlockWritten(name=name, edit=edit) if edit:
            return digest(repr((name, edit.mode, edit.old, plain(edit.text))))
        case change:
            return digest(change.model_dump_json(exclude={"reason", "weight", "sources"}))


class Proposals:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.cases: dict[str, Case] = {}
        self.pending: dict[str, Case] = {}
        self.rejected_memories: dict[str, Case] = {}
        self.groups: defaultdict[str, list[Case]] = defaultdict(list)
        self.by_gist: defaultdict[int, list[Case]] = defaultdict(list)
        self.by_digest: defaultdict[int, list[Case]] = defaultdict(list)

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ProposalOpened():
                self._open(Case(change, stamp, len(self.cases)))
            case ProposalApproved() if change.id in self.cases:
                self._close(self.cases[change.id], "approved", change.reason, stamp)
            case ProposalRejected() if change.id in self.cases:
                self._close(self.cases[change.id], "rejected", change.reason, stamp)
            case MemoryAsserted() if self.rejected_memories:
                # Storing an idea overrules its rejection as surely as approving it does.
                cases = self.by_gist.get(gist([change]), [])
                cases[:] = [c for c in cases if not self.rejected_memories.pop(c.opened.id, None)]

    def _open(self, case: Case) -> None:
        opened = case.opened
        self.cases[opened.id] = self.pending[opened.id] = case
        if opened.group:
            self.groups[opened.group].append(case)
        if opened.changes:
            self.by_gist[gist(opened.changes)].append(case)
        if case.memory:
            self.by_digest[digest(case.memory.text)].append(case)
        self._touched["proposals"].add((opened.id,))

    def _close(self, case: Case, status: Verdict, reason: str | None, stamp: Stamp) -> None:
        case.status, case.reason, case.decided = status, reason, stamp
        self.pending.pop(case.opened.id, None)
        self.rejected_memories.pop(case.opened.id, None)
        if status == "rejected" and case.memory:
            self.rejected_memories[case.opened.id] = case
        self._touched["proposals"].add((case.opened.id,))
