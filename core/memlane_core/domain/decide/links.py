"""Rules for links and reports of use."""

from memlane.errors import Conflict, InvalidRequest, NotFound
from memlane_core.base.hashing import canonical_text
from memlane_core.domain.decide.memories import entry_of
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.projects import in_scope
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_schemas.links import (
    Edge,
    Link,
    LinkAdded,
    LinkRemoved,
    MemoriesUsed,
    ReportUse,
    Unlink,
)


def resolve(state: State, name: str, field: str, project: str | None = None) -> str:
    """Return the id of the memory or proposal with this id, or of the one entity with this name."""
    proposal = state.proposals.pending.get(name)
    if name in state.memories.entries or (proposal and proposal.memory):
        return name
    ids = [
        entry.memory.id
        for entry in state.memories.by_name.get(canonical_text(name), ())
        if entry.status == "active" and in_scope(entry.memory.project, project)
    ]
    if not ids:
        raise NotFound(f"{field}: there is no memory or entity {name}")
    if len(ids) > 1:
        raise Conflict(f"{field}: the name {name} could be any of {', '.join(ids[:10])}")
    return ids[0]


def _ends(edge: Edge, state: State) -> LinkEnds:
    source, target = resolve(state, edge.source, "source"), resolve(state, edge.target, "target")
    if source == target:
        raise InvalidRequest("target: a memory cannot be linked to itself")
    return LinkEnds(source, target, edge.relation)


@rule.register
def link(command: Link, state: State, context: DecisionContext) -> Decision:
    ends = _ends(command, state)
    link_state = state.links.by_ends.get(ends)
    if link_state and (
        "weight" not in command.model_fields_set or link_state.weight == command.weight
    ):
        return Decision()
    return Decision((LinkAdded(**ends._asdict(), weight=command.weight),))


@rule.register
def unlink(command: Unlink, state: State, context: DecisionContext) -> Decision:
    ends = _ends(command, state)
    if ends not in state.links.by_ends:
        raise NotFound(f"relation: no {ends.relation} link goes from the source to the target")
    return Decision((LinkRemoved(**ends._asdict()),))


@rule.register
def report_use(command: ReportUse, state: State, context: DecisionContext) -> Decision:
    ids = tuple(entry_of(state, used, "ids").memory.id for used in dict.fromkeys(command.ids))
    return Decision((MemoriesUsed(ids=ids),))
