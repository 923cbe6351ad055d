"""A state's contents in the shapes that replies and tables give."""

from typing import Any

from memlane_core.base.times import NEVER, from_micros
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.domain.state.proposals import ProposalEntry
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.links import LinkAdded, LinkRemoved
from memlane_schemas.memories import (
    MemoryAsserted,
    MemoryPinned,
    MemoryRestored,
    MemoryRetracted,
    MemorySuperseded,
    MemoryView,
)
from memlane_schemas.proposals import Proposal


def memory_view(state: State, entry: MemoryEntry, known_at: int = NEVER) -> MemoryView:
    revision = entry.standing(known_at) or entry.history[0]
    start = state.memories.beginning(entry, known_at)
    worked_out: dict[str, Any] = {"valid_from": from_micros(start) if start > -NEVER else None}
    end, successor = state.memories.end(entry, known_at)
    return MemoryView.model_construct(
        **dict(entry.memory) | (worked_out if revision.start_unknown else {}),
        status=revision.status,
        in_force=revision.in_force and revision.status != "archived",
        holds_until=from_micros(end) if abs(end) < NEVER else None,
        replaced_by=successor.memory.id if successor else None,
        recorded_at=entry.recorded.at,
        position=entry.recorded.position,
        pinned=entry.pinned,
        uses=entry.uses,
        refreshed_at=entry.refreshed_at,
    )


def proposal_view(state: State, proposal: ProposalEntry) -> Proposal:
    opened = proposal.opened
    lines = [describe(state, change) for change in proposal.changes]
    if opened.action:
        lines.append(f"Run {opened.action.spelt_out()}")
    return Proposal(
        id=opened.id,
        status=proposal.status,
        group=opened.group,
        author=proposal.stamp.author,
        changes=proposal.changes,
        edited=proposal.edited is not None,
        action=opened.action,
        description=tuple(lines),
        reason=proposal.reason,
        proposed_at=proposal.stamp.at,
        decided_at=proposal.decided.at if proposal.decided else None,
    )


def describe(state: State, change: Change) -> str:
    def named(memory_id: str) -> str:
        known = state.memories.entries.get(memory_id) or state.proposals.entries.get(memory_id)
        return f"“{known.memory.text}”" if known and known.memory else memory_id

    match change:
        case MemoryAsserted(memory=memory):
            scope = f" in {memory.project}" if memory.project else ""
            start = memory.valid_from if memory.supersedes and not change.undated else None
            dates = ((" from", start), (" until", memory.valid_to))
            period = "".join(f"{word} {at.date()}" for word, at in dates if at)
            return f"Remember ({memory.kind}{scope}) “{memory.text}”{period}"
        case MemorySuperseded():
            verb = "Merge {} into {}" if change.duplicate else "Replace {} with {}"
            return verb.format(named(change.id), named(change.by))
        case MemoryRetracted():
            return f"Retract {named(change.id)}"
        case MemoryRestored():
            return f"Restore {named(change.id)}"
        case MemoryPinned():
            return f"{'Pin' if change.pinned else 'Unpin'} {named(change.id)}"
        case LinkAdded() | LinkRemoved():
            verb = "Link" if isinstance(change, LinkAdded) else "Unlink"
            return f"{verb} {named(change.source)} {change.relation} {named(change.target)}"
        case BlockWritten(edit=edit) if edit and edit.mode == "append":
            return f"Append to the block {change.name}: “{edit.text}”"
        case BlockWritten(edit=edit) if edit and edit.mode == "replace":
            return f"In the block {change.name}, replace “{edit.old}” with “{edit.text}”"
        case BlockWritten():
            return f"Rewrite the block {change.name} as “{change.text}”"
    return change.type
