"""Looks up people and projects by name, and links memories to those that they name."""

from collections.abc import Container, Iterator

from memlane_consolidate.names import names
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base.hashing import canonical_text
from memlane_core.domain.partial_states import SLEEP
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.memories import ENTITY_KINDS, MemoryEntry, names_of
from memlane_schemas.memories import Memory
from memlane_schemas.operations import Operations

_LINKS_PER_RUN = 1_000
_LINK_WEIGHT = 0.6

Scoped = tuple[str | None, str]
"""A project, and a name in it."""


class EntityDirectory:
    """A space's entities by name, those that wait for review included."""

    def __init__(self, state: State, without: Container[MemoryEntry] = ()) -> None:
        self._ids: dict[Scoped, str | None] = {}
        self.labels: dict[str, str] = {}
        for proposal in state.proposals.entries.values():
            if proposal.memory and proposal.status != "approved":
                self._add(proposal.memory, usable=proposal.status == "pending")
        for entry in sorted(state.memories.in_order, key=lambda entry: entry.status == "active"):
            # A name that faded, or that sleep itself withdrew, may come back.
            lapsed = entry.status != "active" and entry.latest.stamp.author == SLEEP
            if entry.status != "archived" and not lapsed and entry not in without:
                self._add(entry.memory, usable=entry.status == "active")

    def _add(self, memory: Memory, *, usable: bool) -> None:
        for name in names_of(memory):
            self._ids[scope(memory.project), name] = memory.id if usable else None
            self.labels[memory.id] = memory.text

    def knows(self, project: str | None, name: str) -> bool:
        """Tell whether a name is known, even if the owner has withdrawn it."""
        return any((place, canonical_text(name)) in self._ids for place in (scope(project), None))

    def find(self, project: str | None, name: str) -> str | None:
        return self._ids.get((scope(project), canonical_text(name))) or self._ids.get(
            (None, canonical_text(name))
        )


async def link(writer: MemoryWriter, ends: LinkEnds, text: str) -> bool:
    if ends.source == ends.target or ends in writer.state.links.by_ends:
        return False
    what = "contradictions" if ends.relation == "contradicts" else "links"
    asked = ends._asdict() | {"weight": _LINK_WEIGHT}
    return (await writer.write(Operations.link, ("link", *ends), (what, text), **asked)).new


def _named_in(memory: Memory) -> Iterator[str]:
    for name, _ in names(memory.text):
        yield name
        if " " in name:  # such as a title, or the first word of the sentence
            yield name.partition(" ")[2]


async def link_mentions(writer: MemoryWriter) -> None:
    state = await writer.refresh()
    directory, added = EntityDirectory(state), 0
    if not directory.labels:
        return
    for entry in reversed(state.memories.in_order):
        memory = entry.memory
        if entry.status != "active" or memory.kind in ENTITY_KINDS:
            continue
        targets = dict.fromkeys(directory.find(memory.project, name) for name in _named_in(memory))
        for target in filter(None, targets):
            text = f"{directory.labels[target]} is named in: {memory.text}"
            added += await link(writer, LinkEnds(memory.id, target, "about"), text)
        if added >= _LINKS_PER_RUN:
            return
