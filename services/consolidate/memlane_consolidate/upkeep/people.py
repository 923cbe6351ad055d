"""Keeps a memory of each person and pet that the owner's own statements name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memlane.errors import Unavailable
from memlane_consolidate.names import EXTRACTIVE
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_consolidate.upkeep.entities import EntityDirectory, Scoped
from memlane_consolidate.upkeep.relations import SURE, PersonMention, relation_of
from memlane_core.base.hashing import canonical_text, turn_key
from memlane_core.domain.partial_states import SLEEP
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import ENTITY_KINDS, MemoryEntry
from memlane_core.statements.people import (
    Relation,
    avoided_words,
    is_common,
    people_in,
)
from memlane_core.text.terms import RUN, fold
from memlane_schemas.memories import Source
from memlane_schemas.operations import Operations
from memlane_schemas.profile import Profile, ProfileEntry

FROM_STATEMENTS = "from-statements"
"""The tag that tells these people from those whom a language model found."""

_RECURRING = 3
_CITED = 3
# The reply holds each statement twice, and has to fit in one message.
_PROFILE_TOKENS = 60_000
_WAIT_SECONDS = 20


class Acquaintance(NamedTuple):
    name: str
    relation: Relation | None
    cited: list[ProfileEntry]
    """The first is the latest statement that tells the relation."""

    @property
    def text(self) -> str:
        if self.relation in (None, "other"):
            return self.name
        return f"{self.name} ({self.relation}, as of {self.cited[0].at:%B %Y})"

    @property
    def sources(self) -> list[Source]:
        return [Source(type="turn", thread=s.thread, id=s.id, quote=s.text) for s in self.cited]


def _by_name(mentions: Iterable[PersonMention]) -> Iterator[list[PersonMention]]:
    """Group the mentions by person, oldest first.

    A first name joins the full name that starts with it, if there is only one such name.
    """
    named, full_names = defaultdict(list), defaultdict(list)
    for mention in mentions:
        named[fold(mention.person.name)].append(mention)
    for name in named:
        if " " in name:
            full_names[name.partition(" ")[0]].append(name)
    for first, full in full_names.items():
        if len(full) == 1:
            named[full[0]] += named.pop(first, [])
    return (sorted(own, key=lambda mention: mention.statement.at) for own in named.values())


def _acquaintance(
    mentions: list[PersonMention], changes: list[ProfileEntry]
) -> Acquaintance | None:
    telling = relation_of(mentions, changes)
    sure = [
        each.statement
        for each in mentions
        if each.person.confidence > SURE and not each.is_doubtful
    ]
    if not telling and len({(each.thread, each.id) for each in sure}) < _RECURRING:
        return None
    name = max((each.person.name for each in mentions), key=lambda n: (len(n), n.istitle()))
    cited = dict.fromkeys([telling.latest.statement, *sure] if telling else sure)
    return Acquaintance(
        name.title() if name.islower() else name,
        telling.relation if telling else None,
        list(cited)[:_CITED],
    )


def find_people(profile: Profile, projects: dict[int, str | None]) -> dict[Scoped, Acquaintance]:
    """`projects` gives the project of each statement's turn, by the turn's key."""
    # The text leaves out the names that the owner asked not to hear, though the entries have them.
    mentionable = set(RUN.findall(fold(profile.text)))
    statements = [entry for facet in profile.facets for entry in facet.entries]
    for statement in statements:
        mentionable -= set(map(fold, avoided_words(statement.text, (), SURE)))
    mentions: defaultdict[str | None, list[PersonMention]] = defaultdict(list)
    for statement in statements:
        if statement.thread and (key := turn_key(statement.thread, statement.id)) in projects:
            named = people_in(statement.text)
            for person in named:
                allowed = mentionable.issuperset(RUN.findall(fold(person.name)))
                if allowed and not is_common(person.name):
                    mentions[projects[key]].append(
                        PersonMention(person, statement, is_alone=len(named) == 1)
                    )
    changes = [statement for statement in statements if statement.change]
    return {
        (project, found.name): found
        for project in mentions
        for own in _by_name(mentions[project])
        if (found := _acquaintance(own, changes))
    }


def _kept_by_sleep(state: State) -> Iterator[MemoryEntry]:
    """Yield what sleep wrote without a model, and nobody has since changed, pinned or linked.

    That includes the topics and names of 0.2.0. Those names cite three turns, where a name that a
    model found cites one.
    """
    for entry in state.memories.in_order:
        memory = entry.memory
        if entry.status == "active" and memory.author == SLEEP and EXTRACTIVE in memory.tags:
            by_model = len(memory.sources) == 1 and FROM_STATEMENTS not in memory.tags
            links = (state.links.by_ends[ends] for ends in state.links.around.get(memory.id, ()))
            stamps = [*(each.stamp for each in entry.history[1:]), *(link.added for link in links)]
            adopted = entry.pinned or any(stamp.author != SLEEP for stamp in stamps)
            if not adopted and not (by_model and memory.kind in ENTITY_KINDS):
                yield entry


async def _write(writer: MemoryWriter, project: str | None, found: Acquaintance) -> None:
    earlier = writer.state.memories.by_name.get(canonical_text(found.name), ())
    await writer.write(
        Operations.remember,
        ("person", project, found.text, len(earlier), found.cited[0].thread, found.cited[0].id),
        ("entities", found.text),
        text=found.text,
        kind="person",
        project=project,
        aliases=[n for n in dict.fromkeys([found.name, found.name.split()[0]]) if n != found.text],
        tags=[EXTRACTIVE, FROM_STATEMENTS],
        importance=0.3,
        sources=found.sources,
    )


async def _read_profile(writer: MemoryWriter) -> Profile | None:
    try:
        profile = await writer.owner.profile(budget=_PROFILE_TOKENS, wait=_WAIT_SECONDS)
    except Unavailable:
        profile = None
    if profile and profile.complete:
        return profile
    writer.problems.append("people wait for recall, which has not read every turn")
    return None


async def update_people(writer: MemoryWriter, history: TurnHistory) -> None:
    """Add the people who are missing, and withdraw whatever the statements no longer bear out."""
    writer.progress("Finding people")
    if not (profile := await _read_profile(writer)):
        return
    entries = [entry for facet in profile.facets for entry in facet.entries if entry.thread]
    projects = history.projects_of([turn_key(entry.thread or "", entry.id) for entry in entries])
    state, quotes = await writer.refresh(), {(each.id, each.text) for each in entries}
    wanted = find_people(profile, projects)
    texts = {(scope(project), found.text) for (project, _), found in wanted.items()}
    # A correction would not do, because retracting it later would bring back what it corrected.
    outdated = {
        entry: None
        for entry in _kept_by_sleep(state)
        if (scope(entry.memory.project), entry.memory.text) not in texts
        or not quotes.issuperset((source.id, source.quote) for source in entry.memory.sources)
    }
    directory = EntityDirectory(state, without=outdated)
    for entry in outdated:
        await writer.write(
            Operations.retract,
            ("unfounded", entry.memory.id),
            ("retracted", entry.memory.text),
            id=entry.memory.id,
            reason="Sleep keeps people only as your own statements now describe them.",
        )
    for (project, name), found in wanted.items():
        if not directory.knows(project, name) and not (project and (None, name) in wanted):
            await _write(writer, project, found)
    await writer.refresh()
