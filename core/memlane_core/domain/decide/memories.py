"""Rules for remembering, correcting, withdrawing and restoring."""

from typing import Any

from memlane.errors import Conflict, InvalidRequest, NotFound
from memlane_core.base.hashing import canonical_text
from memlane_core.base.times import micros
from memlane_core.domain.decide.repeats import resumed, take_in, twin_of
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_schemas.base import Change
from memlane_schemas.memories import (
    Archive,
    Assertion,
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

_NEEDS = {"decision": "rationale", "incident": "cause", "runbook": "steps"}
_INHERITED = ("kind", "project", "key", "tags", "importance", "aliases", "topics")


def entry_of(state: State, memory_id: str, field: str = "id") -> MemoryEntry:
    if entry := state.memories.entries.get(memory_id):
        return entry
    if proposal := state.proposals.entries.get(memory_id):
        raise Conflict(f"{field}: {memory_id} is a proposal, and {proposal.status}")
    raise NotFound(f"{field}: there is no memory {memory_id}")


def check_sources(sources: tuple[Source, ...], state: State, context: DecisionContext) -> None:
    for number, source in enumerate(sources):
        if source.type == "turn" and not context.has_turn(source.thread or "", source.id or ""):
            raise NotFound(f"sources.{number}: the thread {source.thread} has no turn {source.id}")
        if source.type == "memory" and source.id not in state.proposals.pending:
            entry_of(state, source.id or "", f"sources.{number}")


def replaceable(state: State, memory_id: str, field: str) -> MemoryEntry:
    entry = entry_of(state, memory_id, field)
    if superseded := entry.status_changes[-1].superseded:
        raise Conflict(f"{field}: {memory_id} is already superseded by {superseded.by}")
    return entry


def _inherited(command: Remember, corrected: Memory) -> dict[str, Any]:
    """What a correction leaves unsaid stays as it was."""
    unsaid = [name for name in _INHERITED if name not in command.model_fields_set]
    if corrected.kind in _NEEDS and not getattr(command, _NEEDS[corrected.kind]):
        unsaid = [name for name in unsaid if name != "kind"]  # the old reasons may not hold
    fields = {name: getattr(corrected, name) for name in unsaid}
    fields |= {
        name: getattr(command, name) or getattr(corrected, name) for name in ("project", "key")
    }
    if command.valid_from is None:
        fields |= {"valid_from": corrected.valid_from}
        fields |= {"valid_to": command.valid_to or corrected.valid_to}
    return fields


def _assemble(command: Remember, state: State, context: DecisionContext) -> Memory:
    fields = {name: getattr(command, name) for name in Assertion.model_fields}
    if command.supersedes:
        corrected = replaceable(state, command.supersedes, "supersedes").memory
        if scope(command.project) not in (None, scope(corrected.project)):
            place = corrected.project or "the global scope"
            raise InvalidRequest(f"project: the memory that this supersedes is in {place}")
        fields |= _inherited(command, corrected)
    elif not command.valid_from and not (command.valid_to and command.valid_to <= context.now):
        fields["valid_from"] = context.now
    memory = Memory(**fields, id=context.fresh_id, author=context.author)
    if memory.kind in _NEEDS and not getattr(memory, needed := _NEEDS[memory.kind]):
        raise InvalidRequest(f"{needed}: needed for a memory of kind {memory.kind}")
    if memory.valid_from and memory.valid_to and memory.valid_to <= memory.valid_from:
        raise InvalidRequest("valid_to: must be later than valid_from")
    return memory


def _superseding(memory: Memory, by: str, state: State) -> tuple[Change, ...]:
    if not memory.supersedes:
        return ()
    old = state.memories.entries[memory.supersedes]
    later = memory.valid_from is not None and micros(memory.valid_from) > old.start
    since = memory.valid_from if later and old.status != "retracted" else None
    return (MemorySuperseded(id=memory.supersedes, by=by, since=since, reason=memory.rationale),)


def _same_correction(command: Remember, state: State) -> MemoryEntry | None:
    """When two agents make one correction, the second has nothing left to do."""
    old = state.memories.entries.get(command.supersedes or "")
    superseded = old.status_changes[-1].superseded if old else None
    new = state.memories.entries.get(superseded.by) if superseded else None
    same = (
        new
        and new.status == "active"
        and canonical_text(new.memory.text) == canonical_text(command.text)
    )
    return new if same else None


@rule.register
def remember(command: Remember, state: State, context: DecisionContext) -> Decision:
    check_sources(command.sources, state, context)
    if done := _same_correction(command, state):
        return Decision(result=done.memory.id)
    memory = _assemble(command, state, context)
    changes, holder = take_in(memory, state, dated=command.valid_from is not None)
    is_news = changes == (MemoryAsserted(memory=memory),)
    changes += _superseding(memory, holder, state)
    # Under review an agent's word is no evidence, and approval looks at the timeline afresh.
    if memory.key and (context.role == "owner" or state.configuration.policy == "auto"):
        if is_news:
            changes += resumed(memory, state)
        elif not (command.valid_from or command.valid_to or command.supersedes):
            changes += (MemoryRepeated(id=holder),)
    return Decision(changes, holder)


@rule.register
def retract(command: Retract, state: State, context: DecisionContext) -> Decision:
    if entry_of(state, command.id).status == "retracted":
        return Decision(result=command.id)
    return Decision((MemoryRetracted(id=command.id, reason=command.reason),), command.id)


@rule.register
def restore(command: Restore, state: State, context: DecisionContext) -> Decision:
    entry = entry_of(state, command.id)
    if entry.status == "active":
        return Decision(result=command.id)
    earlier = entry.status_changes[-2].superseded if entry.status == "retracted" else None
    if earlier and (by := state.memories.entries.get(earlier.by)) and by.status != "retracted":
        return Decision((earlier,), command.id)  # back to how it stood before the retraction
    changes: list[Change] = [MemoryRestored(id=command.id, reason=command.reason)]
    corrected = state.memories.entries.get(entry.memory.supersedes or "")
    if corrected and corrected.status == "active":  # a correction that was undone is redone
        changes += _superseding(entry.memory, command.id, state)
    if entry.status == "retracted" and (twin := twin_of(entry.memory, state, dated=True)):
        return Decision(result=twin.memory.id)  # it has been remembered again since
    # Undoing a correction withdraws the corrections, or both would hold.
    seen = {entry}
    while (superseded := entry.status_changes[-1].superseded) and not superseded.duplicate:
        corrector = state.memories.entries.get(superseded.by)
        if corrector is None or corrector in seen or corrector.status == "retracted":
            break
        seen.add(entry := corrector)
        changes.append(MemoryRetracted(id=superseded.by, reason=command.reason or "undone"))
    return Decision(tuple(changes), command.id)


@rule.register
def merge(command: Merge, state: State, context: DecisionContext) -> Decision:
    going, staying = replaceable(state, command.id, "id"), entry_of(state, command.into, "into")
    if going is staying or staying.status != "active":
        raise Conflict("into: must be another memory, and an active one")
    if scope(going.memory.project) != scope(staying.memory.project):
        raise InvalidRequest("into: the two memories are in different scopes")
    if going.memory.key not in (None, staying.memory.key):
        raise InvalidRequest("into: merging would take the memory off its key's timeline")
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
