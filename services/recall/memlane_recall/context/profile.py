"""The `profile` operation: everything that is known of the user, by facet."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import orjson

from memlane import marker
from memlane_core.base.hashing import canonical_text
from memlane_core.base.times import from_micros
from memlane_core.statements import details
from memlane_core.statements.labels import FACETS, TOPICS
from memlane_core.text.quoting import for_prompt
from memlane_core.text.sentences import LONGEST
from memlane_core.text.tokens import count_tokens
from memlane_recall.context.budget import Budget, cost
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import day, outdated_note, today_line
from memlane_recall.context.overview import by_importance
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.statements import LIKELY, Statements
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.query import Ranked, prepare_question
from memlane_recall.ranking.scorer import TwoStageScorer
from memlane_recall.search.hits import turn_hit
from memlane_schemas.profile import Facet, GetProfile, ProfileEntry
from memlane_schemas.recall import Asking, GetContext

_OTHER = "other"
_HEADING = "What is known about the user, oldest first under each heading:"
_IN_FACET = np.array([[topic.startswith(f"{facet}.") for facet in FACETS] for topic in TOPICS])
_FROM_NEIGHBOUR = 0.15
# Below this chance a facet is more often wrong than right.
_LEAST_CHANCE = 0.3
_MOST_ENTRIES = 2_000
# This covers the opening lines, the facets' names and the reply's other fields.
_FRAME_BYTES = 2_000


class Described(NamedTuple):
    text: str
    facets: tuple[Facet, ...]
    omitted: int


def _topics(statements: Statements) -> list[str]:
    """Name each row's topic. One that cannot stand alone is about what was said before it."""
    if not len(statements):
        return []
    held = statements.sources.vectors.sentences.details.values
    own = details.probabilities(held[statements.detail, details.TOPIC_COLUMNS])
    chances, adjacent = own.copy(), statements.adjacent[:, None]
    chances[1:] += (_FROM_NEIGHBOUR + statements.leans[1:, None]) * adjacent * own[:-1]
    chances[:-1] += _FROM_NEIGHBOUR * adjacent * own[1:]
    facets = chances @ _IN_FACET
    best = (chances * _IN_FACET.T[facets.argmax(axis=1)]).argmax(axis=1)
    sure = facets.max(axis=1) > _LEAST_CHANCE
    return [TOPICS[topic] if is_sure else _OTHER for topic, is_sure in zip(best, sure, strict=True)]


def _entry(known: Knowledge, number: int, topic: str) -> tuple[ProfileEntry, str]:
    """Return the entry, and its text as a model may read it."""
    statements, space = known.statements, known.space
    row, text = statements.row.item(number), statements.text(number)
    about = {"text": text, "topic": topic, "change": statements.change[number] > LIKELY}
    if number >= statements.said:
        memory, at = (
            space.state.memories.in_order[row].memory,
            from_micros(statements.at.item(number)),
        )
        return ProfileEntry(type="memory", id=memory.id, thread=None, at=at, **about), text
    hit = turn_hit(space, Ranked(row, 0, {}), known.question, excerpt=False)
    assert hit.at
    entry = ProfileEntry(type="turn", id=hit.id, thread=hit.thread, at=hit.at, **about)
    return entry, text + outdated_note(known.about_passage(hit, text))


def _other_memories(known: Knowledge) -> Iterator[tuple[ProfileEntry, str]]:
    """Yield the short facts and preferences that belong to no facet."""
    statements, index = known.statements, known.space.memories
    wanted = known.memories & (index.kind.equals("fact") | index.kind.equals("preference"))
    wanted &= ~index.said_by_another()
    wanted[statements.row[statements.said :][known.own[statements.said :]]] = False
    for row in np.flatnonzero(wanted)[::-1].tolist():
        held = known.space.state.memories.in_order[row]
        memory, at = held.memory, held.memory.valid_from or held.recorded.at
        if len(memory.text) <= LONGEST:
            about = {"text": memory.text, "topic": _OTHER, "change": False}
            yield (
                ProfileEntry(type="memory", id=memory.id, thread=None, at=at, **about),
                memory.text,
            )


def _entries(known: Knowledge, *, hidden: bool) -> Iterator[tuple[ProfileEntry, str]]:
    """Yield the most important first, but never before what may have replaced it."""
    statements = known.statements
    among = statements.visible(known.turns, known.memories, hidden=True) if hidden else known.own
    waiting = among.copy()
    if known.space.state.memories.by_source_turn:  # A memory would only repeat its statement.
        given = np.flatnonzero(among[: statements.said]).tolist()
        drawn = [row for number in given for row in known.drawn_from(number)]
        waiting[statements.said :] &= ~np.isin(statements.row[statements.said :], drawn)
    for number in by_importance(statements, among):
        for each in (*known.successors(number), number):
            if waiting[each] and (hidden or not known.is_withheld(each)):
                waiting[each] = False
                yield _entry(known, each, statements.derived(_topics)[each])
    if not hidden:
        yield from (pair for pair in _other_memories(known) if not known.avoided.is_in(pair[1]))


def describe(space: SpaceIndex, asked: GetProfile, rounds: TwoStageScorer, room: int) -> Described:
    """The entries and the text together take at most `room` bytes as JSON."""
    scope = asked.model_dump(include=set(Asking.model_fields))
    question = prepare_question(GetContext(query="", **scope), None, space, rounds)
    turns = space.turns.allowed(TurnFilter(asked.project)) & space.state.configuration.recall_turns
    known = Knowledge(space, question, turns)
    opening = [today_line(from_micros(question.now), question.zone), _HEADING]
    budget = Budget(asked.budget - count_tokens(marker.wrap("\n".join(opening))))
    facets: defaultdict[str, list[tuple[ProfileEntry, str]]] = defaultdict(list)
    seen: set[tuple[str, str]] = set()
    full, room = False, room - _FRAME_BYTES
    for entry, text in _entries(known, hidden=asked.hidden):
        facet, said_on = entry.topic.partition(".")[0], day(entry.at, question.zone)
        if (key := (said_on, canonical_text(entry.text))) in seen:
            continue
        line = f"{said_on}: {for_prompt(known.avoided.without_names(text))}"
        needed = cost(line) + (0 if facet in facets else cost(f"[{facet}]"))
        room -= len(entry.model_dump_json().encode()) + len(orjson.dumps(line)) + 1
        if full := len(seen) == _MOST_ENTRIES or room < 0 or not budget.spend(needed):
            break
        seen.add(key)
        facets[facet].append((entry, line))
    ordered = {
        name: sorted(facets[name], key=lambda pair: pair[0].at)
        for name in (*FACETS, _OTHER)
        if name in facets
    }
    lines = [
        line for name, own in ordered.items() for line in (f"[{name}]", *(each for _, each in own))
    ]
    return Described(
        marker.wrap("\n".join(opening + lines)) if lines else "",
        tuple(Facet(name=name, entries=tuple(e for e, _ in own)) for name, own in ordered.items()),
        max(int(known.own.sum()) - len(seen), 1) if full else 0,
    )
