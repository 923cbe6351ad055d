"""Finds the names that keep coming up, and links memories to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from memlane_consolidate.run.history import HistoryTurn
from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.words import EXTRACTIVE, names, opens_a_sentence, prose
from memlane_core.base.hashing import canonical_text, turn_key
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.memories import ENTITY_KINDS, names_of
from memlane_schemas.memories import Memory, Source
from memlane_schemas.operations import Operations

_RECURRING = 3
_ENTITIES_A_RUN = 200
_LOOK_BACKS_A_RUN = 50
_PAIRS_A_RUN = 200
_LINKS_A_RUN = 1_000
_NAMES_A_TURN = 8
_READ_CHARACTERS = 4_000
_LOWER_WORD = re.compile(r"\b[a-z]{2,}\b")
_BEFORE_A_PERSON = re.compile(
    r"\b(?:dr|mr|mrs|ms|prof|hey|hi|thanks|met|ask|asked|told|tell|called|emailed|friend|colleague"
    r"|coworker|boss|manager|mentor|neighbou?r|partner|wife|husband|sister|brother|mother|father"
    r"|mom|mum|dad|son|daughter|cousin|aunt|uncle|teacher|doctor)[.,]? $",
    re.IGNORECASE,
)
_AFTER_A_PERSON = re.compile(
    r" (?:said|says|told|asked|thinks|thought|wants|called|suggested|recommended|agreed|and I)\b"
)

Scoped = tuple[str | None, str]
"""A project, and a name in it."""


@dataclass
class NameMention:
    sources: dict[int, Source] = field(default_factory=dict)
    turns: int = 0
    within_a_sentence: int = 0
    as_a_person: int = 0


class NameMentions:
    """Only what users say counts: an assistant's prose is full of capitals."""

    def __init__(self) -> None:
        self.of: defaultdict[Scoped, NameMention] = defaultdict(NameMention)
        self.together: Counter[tuple[Scoped, Scoped]] = Counter()
        self._in_lower_case: Counter[str] = Counter()
        self._speakers: set[str | None] = set()

    def read(self, said: Sequence[HistoryTurn]) -> None:
        for turn in said:
            if turn.role == "user":
                self._speakers.add(turn.speaker)
                self._read(turn, prose(turn.text[:_READ_CHARACTERS]))

    def _read(self, turn: HistoryTurn, text: str) -> None:
        self._in_lower_case.update(_LOWER_WORD.findall(text))
        named: dict[Scoped, None] = {}
        for name, start in names(text):
            mention = self.of[scoped := (turn.project, name)]
            if scoped not in named:
                mention.turns += 1
                if len(mention.sources) < _RECURRING:
                    mention.sources[turn.key] = turn.source(name)
            named[scoped] = None
            mention.within_a_sentence += not opens_a_sentence(text, start)
            mention.as_a_person += bool(
                _BEFORE_A_PERSON.search(text, max(start - 12, 0), start)
                or _AFTER_A_PERSON.match(text, start + len(name))
            )
        if len(named) <= _NAMES_A_TURN:
            self.together.update(combinations(sorted(named), 2))

    def is_person(self, scoped: Scoped) -> bool:
        mention = self.of[scoped]
        return scoped[1] in self._speakers or 5 * mention.as_a_person >= mention.turns

    def likely(self) -> list[Scoped]:
        """Names rather than words that were capitalised by chance; the commonest first."""
        found = [
            scoped
            for scoped, mention in self.of.items()
            if (mention.within_a_sentence or mention.as_a_person)
            and mention.within_a_sentence + mention.as_a_person
            > self._in_lower_case[scoped[1].lower()]
        ]
        return sorted(found, key=lambda scoped: -self.of[scoped].turns)


class EntityDirectory:
    """A space's entities by name, those that wait for review included."""

    def __init__(self, state: State) -> None:
        self._ids: dict[Scoped, str | None] = {}
        self.labels: dict[str, str] = {}
        for proposal in state.proposals.entries.values():
            if proposal.memory and proposal.status != "approved":
                self._add(proposal.memory, usable=proposal.status == "pending")
        for entry in sorted(state.memories.in_order, key=lambda entry: entry.status == "active"):
            if entry.status != "archived":  # named again, it is restored
                self._add(entry.memory, usable=entry.status == "active")

    def _add(self, memory: Memory, *, usable: bool) -> None:
        for name in names_of(memory):
            self._ids[scope(memory.project), name] = memory.id if usable else None
            self.labels[memory.id] = memory.text

    def knows(self, project: str | None, name: str) -> bool:
        """Also of a name that the owner withdrew."""
        return any((place, canonical_text(name)) in self._ids for place in (scope(project), None))

    def find(self, project: str | None, name: str) -> str | None:
        return self._ids.get((scope(project), canonical_text(name))) or self._ids.get(
            (None, canonical_text(name))
        )


async def _add_earlier(writer: MemoryWriter, scoped: Scoped, mention: NameMention) -> None:
    """A name may come up only once between two sleeps, and still be a recurring one."""
    project, name = scoped
    found = await writer.owner.recall(name, types=("turn",), project=project, limit=20)
    for hit in found.hits:
        mentioned = any(name == other for other, _ in names(hit.text[:_READ_CHARACTERS]))
        if mentioned and hit.thread and hit.role == "user" and scope(hit.project) == scope(project):
            source = Source(type="turn", thread=hit.thread, id=hit.id, quote=name)
            mention.sources[turn_key(hit.thread, hit.id)] = source


async def add_entity(
    writer: MemoryWriter, scoped: Scoped, sources: list[Source], *, person: bool
) -> str | None:
    project, name = scoped
    written = await writer.write(
        Operations.remember,
        ("entity", name, sources[0].thread, sources[0].id),
        ("entities", name),
        text=name,
        kind="person" if person else "project",
        project=project,
        tags=[EXTRACTIVE],
        importance=0.3,
        sources=sources,
    )
    return written.id


async def introduce(writer: MemoryWriter, mentions: NameMentions, *, look_back: bool) -> None:
    directory, likely = EntityDirectory(writer.state), mentions.likely()
    ids = {scoped: directory.find(*scoped) for scoped in likely}
    unknown = [scoped for scoped in likely if not directory.knows(*scoped)][:_ENTITIES_A_RUN]
    for number, scoped in enumerate(unknown):
        writer.progress("Finding people and projects", number, len(unknown))
        mention = mentions.of[scoped]
        if mention.turns < _RECURRING and look_back and number < _LOOK_BACKS_A_RUN:
            await _add_earlier(writer, scoped, mention)
        if len(mention.sources) >= _RECURRING:
            sources, person = [*mention.sources.values()][:_RECURRING], mentions.is_person(scoped)
            ids[scoped] = await add_entity(writer, scoped, sources, person=person)
    pairs = [pair for pair, count in mentions.together.most_common() if count > 1]
    for one, other in [pair for pair in pairs if all(map(ids.get, pair))][:_PAIRS_A_RUN]:
        ends = LinkEnds(ids[one] or "", ids[other] or "", "mentioned_with")
        await link(writer, ends, f"{one[1]} is mentioned with {other[1]}", weight=0.4)


async def link(writer: MemoryWriter, ends: LinkEnds, text: str, weight: float = 0.6) -> bool:
    if ends.source == ends.target or ends in writer.state.links.by_ends:
        return False
    what = "contradictions" if ends.relation == "contradicts" else "links"
    asked = ends._asdict() | {"weight": weight}
    return (await writer.write(Operations.link, ("link", *ends), (what, text), **asked)).new


def _named_in(memory: Memory) -> Iterator[str]:
    # A summary's lines start with who spoke, which does not make it about them.
    quotes = (source.quote or "" for source in memory.sources)
    for name, _ in names("\n".join(quotes) if EXTRACTIVE in memory.tags else memory.text):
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
        if added >= _LINKS_A_RUN:
            return
