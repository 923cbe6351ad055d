"""Proposals and the owner's verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memlane_core.base.hashing import digest
from memlane_core.domain.projects import scope
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_core.domain.state.timelines import MemoryEntry
from memlane_core.text.equivalence import same_statement, statement
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.memories import Memory, MemoryAsserted, MemorySuperseded
from memlane_schemas.proposals import (
    Proposable,
    ProposalApproved,
    ProposalOpened,
    ProposalRejected,
    Verdict,
)


@dataclass(slots=True, eq=False)
class ProposalEntry:
    opened: ProposalOpened
    stamp: Stamp
    status: Verdict = "pending"
    reason: str | None = None
    decided: Stamp | None = None
    edited: Proposable | None = None
    """Its first change as it was approved, if the owner changed the words."""

    @property
    def changes(self) -> tuple[Proposable, ...]:
        return (self.edited, *self.opened.changes[1:]) if self.edited else self.opened.changes

    @property
    def memory(self) -> Memory | None:
        """The memory that it would add."""
        first = self.changes[0] if self.changes else None
        return first.memory if isinstance(first, MemoryAsserted) else None


def _wording(change: Change) -> tuple[str | None, ...] | None:
    match change:
        case MemoryAsserted(memory=memory):
            return memory.text, memory.rationale
        case BlockWritten():
            return (change.edit.text if change.edit else change.text,)
    return None


def gist(changes: Sequence[Change]) -> int:
    """Return a hash that is equal for proposals of the same thing, whoever asks and why."""
    match changes[0]:
        case MemoryAsserted(memory=memory):
            return digest(repr((scope(memory.project), statement(memory.text))))
        case BlockWritten(name=name, edit=edit) if edit:
            return digest(repr((name, edit.mode, edit.old, statement(edit.text))))
        case change:
            return digest(change.model_dump_json(exclude={"reason", "weight", "sources"}))


class ProposalState:
    def __init__(self, touched: Touched, memories: Mapping[str, MemoryEntry]) -> None:
        self._touched = touched
        self._memories = memories
        self.entries: dict[str, ProposalEntry] = {}
        self.pending: dict[str, ProposalEntry] = {}
        self.rejected_memories: dict[str, ProposalEntry] = {}
        self.groups: defaultdict[str, list[ProposalEntry]] = defaultdict(list)
        self.by_gist: defaultdict[int, list[ProposalEntry]] = defaultdict(list)
        self.by_digest: defaultdict[int, list[ProposalEntry]] = defaultdict(list)
        self._just_approved: ProposalEntry | None = None

    def apply(self, change: Change, stamp: Stamp) -> None:
        if approved := self._just_approved:
            self._just_approved = None
            self._note_edit(approved, change, stamp)
        match change:
            case ProposalOpened():
                self._open(ProposalEntry(change, stamp))
            case ProposalApproved() if change.id in self.entries:
                self._close(self.entries[change.id], "approved", change.reason, stamp)
                self._just_approved = self.entries[change.id]
            case ProposalRejected() if change.id in self.entries:
                self._close(self.entries[change.id], "rejected", change.reason, stamp)
            case MemoryAsserted() if self.rejected_memories:
                # Storing an idea overrules its rejection as surely as approving it does.
                entries = self.by_gist.get(gist([change]), [])
                entries[:] = [
                    c for c in entries if not self.rejected_memories.pop(c.opened.id, None)
                ]

    def _note_edit(self, proposal: ProposalEntry, change: Change, stamp: Stamp) -> None:
        """The change that follows an approval in its commit is what was approved."""
        if stamp == proposal.decided and isinstance(change, MemoryAsserted | BlockWritten):
            proposed = _wording(proposal.changes[0]) if proposal.changes else None
            proposal.edited = None if proposed in (None, _wording(change)) else change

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

    def _is_a_new_idea(self, proposal: ProposalEntry) -> bool:
        """Tell whether a proposal says something that no memory it replaces says.

        If the owner rejects new dates or details for a stored memory, its words are not rejected.
        """
        replaced = (
            self._memories.get(c.id) for c in proposal.changes if isinstance(c, MemorySuperseded)
        )
        memory = proposal.memory
        return memory is not None and not any(
            old and same_statement(old.memory.text, memory.text) for old in replaced
        )

    def _close(
        self, proposal: ProposalEntry, status: Verdict, reason: str | None, stamp: Stamp
    ) -> None:
        proposal.status, proposal.reason, proposal.decided = status, reason, stamp
        self.pending.pop(proposal.opened.id, None)
        self.rejected_memories.pop(proposal.opened.id, None)
        if status == "rejected" and self._is_a_new_idea(proposal):
            self.rejected_memories[proposal.opened.id] = proposal
        self._touched["proposals"].add((proposal.opened.id,))
