"""Proposals and the owner's verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memlane_core.base.hashing import canonical_text, digest
from memlane_core.domain.projects import scope
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.memories import Memory, MemoryAsserted
from memlane_schemas.proposals import ProposalApproved, ProposalOpened, ProposalRejected, Verdict


@dataclass(slots=True, eq=False)
class ProposalEntry:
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
            return digest(repr((scope(memory.project), canonical_text(memory.text))))
        case BlockWritten(name=name, edit=edit) if edit:
            return digest(repr((name, edit.mode, edit.old, canonical_text(edit.text))))
        case change:
            return digest(change.model_dump_json(exclude={"reason", "weight", "sources"}))


class Proposals:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.entries: dict[str, ProposalEntry] = {}
        self.pending: dict[str, ProposalEntry] = {}
        self.rejected_memories: dict[str, ProposalEntry] = {}
        self.groups: defaultdict[str, list[ProposalEntry]] = defaultdict(list)
        self.by_gist: defaultdict[int, list[ProposalEntry]] = defaultdict(list)
        self.by_digest: defaultdict[int, list[ProposalEntry]] = defaultdict(list)

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ProposalOpened():
                self._open(ProposalEntry(change, stamp, len(self.entries)))
            case ProposalApproved() if change.id in self.entries:
                self._close(self.entries[change.id], "approved", change.reason, stamp)
            case ProposalRejected() if change.id in self.entries:
                self._close(self.entries[change.id], "rejected", change.reason, stamp)
            case MemoryAsserted() if self.rejected_memories:
                # Storing an idea overrules its rejection as surely as approving it does.
                entries = self.by_gist.get(gist([change]), [])
                entries[:] = [
                    c for c in entries if not self.rejected_memories.pop(c.opened.id, None)
                ]

    def _open(self, proposal: ProposalEntry) -> None:
        opened = proposal.opened
        self.entries[opened.id] = self.pending[opened.id] = proposal
        if opened.group:
            self.groups[opened.group].append(proposal)
        if opened.changes:
            self.by_gist[gist(opened.changes)].append(proposal)
        if proposal.memory:
            self.by_digest[digest(proposal.memory.text)].append(proposal)
        self._touched["proposals"].add((opened.id,))

    def _close(
        self, proposal: ProposalEntry, status: Verdict, reason: str | None, stamp: Stamp
    ) -> None:
        proposal.status, proposal.reason, proposal.decided = status, reason, stamp
        self.pending.pop(proposal.opened.id, None)
        self.rejected_memories.pop(proposal.opened.id, None)
        if status == "rejected" and proposal.memory:
            self.rejected_memories[proposal.opened.id] = proposal
        self._touched["proposals"].add((proposal.opened.id,))
