"""Rules for review: what waits for the owner, and what a verdict does."""

from collections.abc import Iterable
from typing import cast, get_args

from memlane.errors import Conflict, InvalidRequest, NotFound, TooLarge
from memlane_core.base.hashing import digest
from memlane_core.domain.decide.blocks import check_version, next_version
from memlane_core.domain.decide.corrections import check_replaceable, supersede
from memlane_core.domain.decide.memories import check_complete, entry_of
from memlane_core.domain.decide.repeats import resumed, take_in
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.proposals import ProposalEntry, gist
from memlane_core.text.equivalence import rephrases
from memlane_schemas.base import Change, Command
from memlane_schemas.blocks import BlockEdit, BlockWritten
from memlane_schemas.links import LinkAdded
from memlane_schemas.memories import (
    Memory,
    MemoryAsserted,
    MemoryRestored,
    MemorySuperseded,
    Merge,
    Restore,
)
from memlane_schemas.proposals import (
    Approve,
    Proposable,
    ProposalApproved,
    ProposalOpened,
    ProposalRejected,
    Reject,
)

_PROPOSABLE = get_args(Proposable)[0]
_GROUP_BYTES = 500_000
_GROUP_CASES = 250


def _rejected_idea(memory: Memory, state: State, context: DecisionContext) -> ProposalEntry | None:
    """Find a rejected proposal that the memory repeats.

    Only the closest texts are searched, or every rejection if the embedder is unavailable.
    """
    proposals = state.proposals
    near = (
        proposal for close in context.cosines for proposal in proposals.by_digest.get(close, ())
    )
    for proposal in near if context.cosines else proposals.rejected_memories.values():
        if proposal.opened.id not in proposals.rejected_memories or not (idea := proposal.memory):
            continue
        cosine = context.cosines.get(digest(idea.text), 0)
        applies = scope(idea.project) in (None, scope(memory.project))
        if applies and rephrases(idea.text, memory.text, cosine):
            return proposal
    return None


def _asks_the_same(proposal: ProposalEntry, change: Change, command: Command) -> bool:
    """Tell whether a change has the same times and timeline as a proposal."""
    if not (isinstance(change, MemoryAsserted) and proposal.memory):
        return True
    stated = {"valid_from"} & command.model_fields_set
    compared = {"key", "supersedes", "valid_to", *stated}
    return proposal.memory.model_dump(include=compared) == change.memory.model_dump(
        include=compared
    )


def hold_for_review(
    decision: Decision, command: Command, state: State, context: DecisionContext
) -> Decision:
    """Turn an agent's changes into a proposal, or point to the one there is already."""
    if not decision.changes or not isinstance(first := decision.changes[0], _PROPOSABLE):
        return decision
    reviewing = state.configuration.policy == "review"
    for earlier in state.proposals.by_gist.get(gist(decision.changes), ()):
        same = _asks_the_same(earlier, first, command)
        waits = reviewing and earlier.status == "pending" and same
        turned_down = same or earlier.opened.id in state.proposals.rejected_memories
        if waits or (earlier.status == "rejected" and turned_down):
            return Decision(result=earlier.opened.id)
    if isinstance(first, MemoryAsserted) and (idea := _rejected_idea(first.memory, state, context)):
        return Decision(result=idea.opened.id)
    if not reviewing:
        return decision
    changes = cast(tuple[Proposable, ...], decision.changes)
    opened = ProposalOpened(id=context.fresh_id, group=command.group, changes=changes)
    return Decision((opened,), opened.id)


def _named(state: State, name: str) -> list[ProposalEntry]:
    if proposal := state.proposals.entries.get(name):
        return [proposal]
    if name not in state.proposals.groups:
        raise NotFound(f"id: there is no proposal or group {name}")
    # Take as many as fit in one commit. Ingest asks again while any are left.
    entries: list[ProposalEntry] = []
    size = 0
    for proposal in state.proposals.groups[name]:
        if proposal.status == "pending":
            size += len(proposal.opened.model_dump_json().encode())
            if entries and (size > _GROUP_BYTES or len(entries) == _GROUP_CASES):
                break
            entries.append(proposal)
    return entries


def _approved_block(
    proposed: BlockWritten,
    proposal: ProposalEntry,
    command: Approve,
    state: State,
    so_far: list[Change],
) -> Change:
    """Apply the proposed edit to the block as it is now, which may have moved on."""
    block = state.blocks.current(proposed.name)
    for change in so_far:
        if isinstance(change, BlockWritten) and change.name == block.name:
            block = block.model_copy(update={"text": change.text, "version": change.version})
    check_version(block, command.version)
    if proposed.edit is None and command.version is None and proposed.version != block.version + 1:
        raise Conflict(
            f"version: the block {block.name} has changed since this rewrite was proposed; "
            f"read version {block.version} and give that as `version` to overwrite it"
        )
    edit = proposed.edit or BlockEdit(mode="rewrite", text=proposed.text)
    author = proposal.stamp.author if command.text in (None, edit.text) else None
    edit = edit.model_copy(update={"text": command.text or edit.text})
    written = next_version(block, edit, proposed.limit, proposed.sources)
    return written.model_copy(update={"author": author})


def _approved_memory(
    proposed: MemoryAsserted,
    proposal: ProposalEntry,
    command: Approve,
    state: State,
    context: DecisionContext,
) -> tuple[Change, ...]:
    """Decide afresh, because the words or the timeline may have changed since the proposal."""
    edits = command.model_dump(include={"text", "rationale"}, exclude_none=True)
    memory = proposed.memory.model_copy(update={name: edits[name] or None for name in edits})
    if memory != proposed.memory:
        memory = check_complete(memory.model_copy(update={"author": context.author}))
    asserted = proposed.model_copy(update={"memory": memory})
    supersessions = (c for c in proposal.opened.changes if isinstance(c, MemorySuperseded))
    if asked := next((c for c in supersessions if c.id == memory.supersedes), None):
        old = entry_of(state, asked.id, "supersedes")
        wholly = asked.since is None
        changes, holder = supersede(old, asserted, state, wholly=wholly, reason=asked.reason)
    else:
        changes, holder = take_in(asserted, state, dated=True)
        changes += resumed(memory, state) if changes == (asserted,) else ()
    if holder == memory.id:
        return changes
    # Someone has remembered it in the meantime. The approved id must still lead somewhere.
    return asserted, MemorySuperseded(id=memory.id, by=holder, duplicate=True), *changes


def _carry_out(
    proposal: ProposalEntry,
    command: Approve,
    state: State,
    context: DecisionContext,
    so_far: list[Change],
) -> tuple[Change, ...]:
    match next(iter(proposal.opened.changes), None):
        case MemoryAsserted() as proposed:
            return _approved_memory(proposed, proposal, command, state, context)
        case BlockWritten() as proposed:
            return (_approved_block(proposed, proposal, command, state, so_far),)
        case MemoryRestored(id=memory_id, reason=reason) if not _replaced(proposal.opened.changes):
            return rule(Restore(id=memory_id, reason=reason), state, context).changes
        case MemorySuperseded(id=memory_id, by=into, reason=reason, duplicate=True):
            return rule(Merge(id=memory_id, into=into, reason=reason), state, context).changes
        case MemorySuperseded(id=memory_id, by=by):
            check_replaceable(entry_of(state, memory_id), "supersedes")
            if not entry_of(state, by).latest.in_force:
                raise Conflict(f"id: the memory {by} has since been withdrawn")
    return proposal.opened.changes


def _replaced(changes: Iterable[Change]) -> set[str]:
    return {change.id for change in changes if isinstance(change, MemorySuperseded)}


@rule.register
def approve(command: Approve, state: State, context: DecisionContext) -> Decision:
    entries = [proposal for proposal in _named(state, command.id) if proposal.status != "approved"]
    group = state.proposals.groups.get(command.id, ())
    if not entries and any(proposal.status == "rejected" for proposal in group):
        raise Conflict(f"id: nothing in {command.id} is pending; approve a rejected one by its id")
    if command.text or command.rationale is not None:
        editable = MemoryAsserted | BlockWritten if command.rationale is None else MemoryAsserted
        if len(entries) != 1 or not any(isinstance(c, editable) for c in entries[0].opened.changes):
            raise InvalidRequest("text: only one waiting memory or block edit can be edited")
    changes: list[Change] = []
    for proposal in entries:
        if (action := proposal.opened.action) and action.expires_at <= context.now:
            raise Conflict(f"id: the action {proposal.opened.id} has expired")
        if action and proposal.status == "rejected":
            raise Conflict(f"id: the action {proposal.opened.id} was denied, which is final")
        try:
            carried_out = _carry_out(proposal, command, state, context, changes)
            if twice := _replaced(carried_out) & _replaced(changes):
                raise Conflict(f"id: two proposals in the group supersede {min(twice)}")
        except (Conflict, TooLarge) as error:
            mendable = isinstance(proposal.opened.changes[0], BlockWritten)
            remedy = "edit or reject" if mendable else "reject"
            raise Conflict(f"{error}; {remedy} the proposal {proposal.opened.id}") from None
        changes += [ProposalApproved(id=proposal.opened.id, reason=command.reason), *carried_out]
    return Decision(tuple(changes), command.id)


@rule.register
def reject(command: Reject, state: State, context: DecisionContext) -> Decision:
    entries = _named(state, command.id)
    if any(proposal.status == "approved" for proposal in entries):
        raise Conflict(f"id: the proposal {command.id} is already approved")
    pending = [proposal.opened.id for proposal in entries if proposal.status == "pending"]
    going = set(pending)
    pending += [
        proposal.opened.id
        for proposal in state.proposals.pending.values()
        for change in proposal.opened.changes
        if isinstance(change, LinkAdded)
        and proposal.opened.id not in going
        and going & {change.source, change.target}
    ]
    return Decision(
        tuple(ProposalRejected(id=id, reason=command.reason) for id in pending), command.id
    )
