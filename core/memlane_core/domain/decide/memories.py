"""Rules for remembering, correcting, withdrawing and restoring."""

from itertools import takewhile
from typing import Any

from memlane.errors import Conflict, InvalidRequest, NotFound
from memlane_core.base.times import NEVER, micros
from memlane_core.domain import decay
from memlane_core.domain.decide import corrections
from memlane_core.domain.decide.repeats import resumed, take_in, twin_of
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.timelines import MemoryEntry
from memlane_core.text.equivalence import same_statement
from memlane_schemas.base import Change
from memlane_schemas.memories import (
    Archive,
    Assertion,
    Correct,
    MemoriesArchived,
    Memory,
    MemoryAsserted,
    MemoryPinned,
    MemoryRepeated,
    MemoryRestored,
    MemoryRetracted,
    MemorySuperseded,
    Merge,
    Pin,
    Remember,
    Restore,
    Retract,
    Source,
)


def entry_of(state: State, memory_id: str, field: str = "id") -> MemoryEntry:
    if entry := state.memories.entries.get(memory_id):
        return entry
    if proposal := state.proposals.entries.get(memory_id):
        raise Conflict(
            f"{field}: the id {memory_id} names a proposal ({proposal.status}), not a memory"
        )
    raise NotFound(f"{field}: there is no memory {memory_id}")


def check_sources(sources: tuple[Source, ...], state: State, context: DecisionContext) -> None:
    for number, source in enumerate(sources):
        if source.type == "turn" and not context.has_turn(source.thread or "", source.id or ""):
            raise NotFound(f"sources.{number}: the thread {source.thread} has no turn {source.id}")
        if source.type == "memory" and source.id not in state.proposals.pending:
            entry_of(state, source.id or "", f"sources.{number}")


def check_complete(memory: Memory) -> Memory:
    if (needed := corrections.NEEDED_BY_KIND.get(memory.kind)) and not getattr(memory, needed):
        raise InvalidRequest(f"{needed}: is required for a memory of kind {memory.kind}")
    if memory.valid_from and memory.valid_to and memory.valid_to <= memory.valid_from:
        raise InvalidRequest("valid_to: must be later than valid_from")
    return memory


def _new_memory(fields: dict[str, Any], context: DecisionContext) -> Memory:
    stated = {name: fields[name] for name in Assertion.model_fields}
    return check_complete(Memory(**stated, id=context.fresh_id, author=context.author))


def _replace(
    old: MemoryEntry,
    command: Remember | Correct,
    fields: dict[str, Any],
    state: State,
    context: DecisionContext,
) -> Decision:
    """Supersede the old memory by one with these fields, unless it has them already."""
    start, end = fields["valid_from"], fields["valid_to"]
    undated = old.undated and start == old.memory.valid_from
    if undated and start and end and end <= start:
        fields |= {"valid_from": None}  # It had already ended when it was recorded.
    memory = _new_memory(fields | {"supersedes": old.memory.id}, context)
    compared = Assertion.model_fields.keys() - {"supersedes"}
    unchanged = all(getattr(memory, name) == getattr(old.memory, name) for name in compared)
    if unchanged and old.latest.in_force and not old.archived:
        return Decision(result=old.memory.id)
    asserted = MemoryAsserted(
        memory=memory,
        undated=undated,
        sources_inherited=bool(memory.sources) and "sources" not in command.model_fields_set,
        by_owner=old.by_owner and same_statement(memory.text, old.memory.text),
    )
    if isinstance(command, Correct):
        wholly, reason = True, command.reason
    else:
        wholly, reason = not corrections.succeeds(command, old), memory.rationale
    return Decision(*corrections.supersede(old, asserted, state, wholly=wholly, reason=reason))


def _remember_instead(
    command: Remember, old: MemoryEntry, state: State, context: DecisionContext
) -> Decision:
    if scope(command.project) not in (None, scope(old.memory.project)):
        place = old.memory.project or "the global scope"
        raise InvalidRequest(f"project: the memory that this supersedes is in {place}")
    # When two agents make one correction, the second can only add to the first.
    made = state.memories.entries.get(old.latest.superseded.by) if old.latest.superseded else None
    if made and made.latest.in_force and same_statement(made.memory.text, command.text):
        old = made
    return _replace(
        old, command, dict(command) | corrections.inherited(command, old), state, context
    )


@rule.register
def remember(command: Remember, state: State, context: DecisionContext) -> Decision:
    check_sources(command.sources, state, context)
    if command.supersedes:
        old = entry_of(state, command.supersedes, "supersedes")
        return _remember_instead(command, old, state, context)
    undated = not command.valid_from and not (command.valid_to and command.valid_to <= context.now)
    memory = _new_memory(dict(command) | ({"valid_from": context.now} if undated else {}), context)
    asserted = MemoryAsserted(memory=memory, undated=undated)
    changes, holder = take_in(asserted, state, dated=command.valid_from is not None)
    # Under review an agent's word is no evidence, and approval looks at the timeline afresh.
    if memory.key and (context.role == "owner" or state.configuration.policy == "auto"):
        if changes == (asserted,):
            changes += resumed(memory, state)
        elif not (command.valid_from or command.valid_to):
            changes += (MemoryRepeated(id=holder),)
    if context.role == "owner" and (known := state.memories.entries.get(holder)):
        changes += keep_from_fading(known)
    return Decision(changes, holder)


def keep_from_fading(known: MemoryEntry) -> tuple[Change, ...]:
    """Pin an agent's memory that the owner has now said too, so that it does not fade."""
    return (MemoryPinned(id=known.memory.id, pinned=True),) if decay.fades(known) else ()


@rule.register
def correct(command: Correct, state: State, context: DecisionContext) -> Decision:
    old = entry_of(state, command.id)
    corrections.check_replaceable(old, "id")
    following = None if command.valid_from else state.memories.end(old)[1]
    if following and command.valid_to and micros(command.valid_to) > following.start:
        raise Conflict(
            f"valid_to: the memory {following.memory.id} takes over before then; "
            "correct its valid_from"
        )
    given = {name: getattr(command, name) for name in command.model_fields_set}
    cleared = {name: Assertion.model_fields[name].default for name in command.clear}
    return _replace(old, command, dict(old.memory) | given | cleared, state, context)


@rule.register
def retract(command: Retract, state: State, context: DecisionContext) -> Decision:
    if entry_of(state, command.id).retracted:
        return Decision(result=command.id)
    return Decision((MemoryRetracted(id=command.id, reason=command.reason),), command.id)


def _later_versions(entry: MemoryEntry, state: State) -> list[MemoryEntry]:
    """Find a memory's corrections, their corrections, and what those were merged into."""
    found = {entry: None}
    waiting = [change for change in entry.superseded if not change.duplicate]
    while waiting:
        later = state.memories.entries.get((change := waiting.pop()).by)
        if later and later not in found and not change.since:
            found[later] = None
            waiting += later.superseded
    return list(found)[1:]


def _check_nothing_in_the_way(entry: MemoryEntry, going: list[MemoryEntry], state: State) -> None:
    name = entry.memory.id
    twin = twin_of(entry.memory, state, dated=True) if entry.retracted else None
    if twin and twin.order > entry.order:
        raise Conflict(
            f"id: the memory {name} has since been remembered again, as {twin.memory.id}"
        )
    if state.memories.fills_a_gap(entry, without=going):
        return
    started = state.memories.started_by(entry.timeline, entry.start)
    for rival in takewhile(lambda e: e.place(e.latest) > entry.place(entry.latest), started):
        if rival not in going and not state.memories.leads_to(rival.memory.id, entry):
            raise Conflict(
                f"id: the memory {rival.memory.id} holds in the place of {name}; retract it first"
            )


@rule.register
def restore(command: Restore, state: State, context: DecisionContext) -> Decision:
    entry, memories = entry_of(state, command.id), state.memories
    withdrawn = entry.archived or not entry.latest.in_force
    if not withdrawn and all(map(memories.can_retract, entry.superseded)):
        end, following = memories.end(entry)
        if entry.status == "active" and end > max(micros(context.now), entry.start):
            return Decision(result=command.id)
        remedy = f"retract {following.memory.id}" if following else "correct its valid_to"
        raise Conflict(
            f"id: the memory {command.id} has an end but was not withdrawn; to go on, {remedy}"
        )
    versions = _later_versions(entry, state)
    restored = MemoryRestored(id=command.id, reason=command.reason)
    if entry.retracted and any(version.latest.in_force for version in versions):
        return Decision((restored,), command.id)  # It was corrected before it was retracted.
    _check_nothing_in_the_way(entry, versions, state)
    undone = (
        MemoryRetracted(id=version.memory.id, reason=command.reason or "undone")
        for version in versions
        if not version.retracted and not any(each.duplicate for each in version.superseded)
    )
    return Decision((restored, *undone), command.id)


@rule.register
def merge(command: Merge, state: State, context: DecisionContext) -> Decision:
    going, staying = entry_of(state, command.id), entry_of(state, command.into, "into")
    corrections.check_replaceable(going, "id")
    if going is staying or staying.status != "active":
        raise Conflict("into: must be another memory, and an active one")
    if scope(going.memory.project) != scope(staying.memory.project):
        raise InvalidRequest("into: the two memories are in different scopes")
    others = (e for e in state.memories.started_by(going.timeline, NEVER) if e is not going)
    if going.timeline != staying.timeline and (going.memory.key or any(others)):
        raise InvalidRequest("into: merging would take the memory off its timeline")
    merged = MemorySuperseded(id=command.id, by=command.into, duplicate=True, reason=command.reason)
    return Decision((merged,), command.id)


@rule.register
def pin(command: Pin, state: State, context: DecisionContext) -> Decision:
    if entry_of(state, command.id).pinned == command.pinned:
        return Decision(result=command.id)
    return Decision((MemoryPinned(id=command.id, pinned=command.pinned),), command.id)


@rule.register
def archive(command: Archive, state: State, context: DecisionContext) -> Decision:
    entries = (entry_of(state, memory_id, "ids") for memory_id in dict.fromkeys(command.ids))
    ids = tuple(e.memory.id for e in entries if e.status == "active" and not e.pinned)
    return Decision((MemoriesArchived(ids=ids),) if ids else ())
