"""Ranks a space's statements by how much each should shape the answer to a request."""

from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Mask, best
from memlane_core.base.times import DAY
from memlane_core.statements import details
from memlane_core.statements.labels import IMPORTANCE, TOPICS, Purpose
from memlane_core.text.terms import terms
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import Needs
from memlane_recall.index.statements import Statements
from memlane_recall.ranking import days
from memlane_recall.ranking.candidates import timeline_of
from memlane_recall.ranking.speakers import named_speakers

# Points for each signal. They were set by hand, on the lives in bench/data.
_COSINE, _MATCH, _TOPIC, _LEAST_TOPIC = 10.0, 0.7, 1.8, 0.01
_OWN_WORDS, _TURN_WORDS, _PERIOD, _OTHER_SPEAKER = 2.0, 1.0, 3.0, 4.0
_CERTAINTY, _IMPORTANCE, _CHANGE, _BULK = 1.0, 1.0, 0.5, 2.5
_BASE, _IMPERSONAL = 6.5, 14.0
# Where the request clearly calls for a topic, mere likeness counts for this much less.
_TOPIC_OVER_COSINE = 0.5
_FROM_NEIGHBOUR = 0.35
_MOST_BEHIND_BEST = 11.0
_TELLING_WORDS, _TELLING_TOPICS = 0.3, 0.15
_FINALISTS = 48


class Relevant(NamedTuple):
    number: int
    points: float
    """Above zero, it is worth telling."""
    why: str


def _of_sources(known: Knowledge, turns: Floats, memories: Floats) -> Floats:
    rows, said = known.statements.row, known.statements.said
    return np.concatenate([turns[rows[:said]], memories[rows[said:]]])


def _speakers_and_days(known: Knowledge) -> tuple[Floats, set[int]]:
    """Return the points for who spoke and when, and the query's terms that those have used up."""
    statements, wording = known.statements, known.question.wording
    points = np.zeros(len(statements), np.float32)
    used = {word.term for word in wording.words if word.dated}
    if not known.turns.any() or not (wording.periods or statements.speaker.any()):
        return points, used
    timeline, _ = timeline_of(known.space, known.turns)
    if wording.periods:
        spans = days.spans(wording.periods, known.question.zone, timeline)
        points += _PERIOD * days.said_during(spans, statements.at)
    named = named_speakers(timeline, wording.words)
    wanted = [code * (not statements.owners[code]) for each in named for code in each.speakers]
    points -= _OTHER_SPEAKER * ~np.isin(statements.speaker, wanted or [0])
    return points, used | {each.word.term for each in named}


def _priors(statements: Statements) -> Floats:
    """Return the points that each statement has whatever is asked."""
    held = statements.sources.vectors.sentences.details.values
    topics = held[statements.detail, details.TOPIC_COLUMNS]
    return np.asarray(
        _CERTAINTY * np.log(statements.certainty + 1e-3)
        + _IMPORTANCE * (details.probabilities(topics) @ IMPORTANCE).clip(max=1)
        + _CHANGE * statements.change
        - _BULK * (statements.bulk - 1)
    )


def _adjacent(statements: Statements) -> Mask:
    """For each row but the last, whether the next was said in the same conversation."""
    said = statements.row[: statements.said]
    thread, at = statements.sources.turns.thread.codes.values[said], statements.at[: len(said)]
    adjacent = np.zeros(max(len(statements) - 1, 0), bool)
    adjacent[: max(len(said) - 1, 0)] = (np.diff(thread) == 0) & (abs(np.diff(at)) < DAY // 2)
    return adjacent


def _with_neighbours(statements: Statements, points: Floats) -> Floats:
    """A fact is often told in two sentences, only one of which says what it is about."""
    adjacent, beside = statements.derived(_adjacent), points.copy()
    np.maximum(beside[1:], points[:-1], out=beside[1:], where=adjacent)
    np.maximum(beside[:-1], points[1:], out=beside[:-1], where=adjacent)
    return np.asarray(points + _FROM_NEIGHBOUR * (beside - points))


def _why(words: float, topics: float, wanted: Floats, row: details.Rows) -> str:
    if words > _TELLING_WORDS:
        return "It has the request's words."
    if topics > _TELLING_TOPICS:
        topic = TOPICS[int(np.argmax(wanted * row[details.TOPIC_COLUMNS]))]
        return f"The request calls for what is known about {topic.replace('.', ': ')}."
    return "It is close in meaning to the request."


def rank_statements(known: Knowledge, needs: Needs, most: int) -> list[Relevant]:
    """Best first. Those with no points are given too, so that their absence can be explained."""
    statements, space, question = known.statements, known.space, known.question
    if not known.visible.any():
        return []
    held, probe = space.vectors.sentences.details.values, needs.probe
    if not len(probe.vector):  # the embedder is away
        probe = probe._replace(vector=np.zeros_like(details.vectors(held[0])))
    alike = details.Likeness(*(each[statements.detail] for each in details.compare(held, probe)))
    points, used = _speakers_and_days(known)
    sought = [term for term in dict.fromkeys(question.terms) if term not in used]
    matches = (part.keywords.match(sought).coverage for part in (space.turns, space.memories))
    coverage = _of_sources(known, *matches)
    points += _with_neighbours(
        statements,
        _COSINE * (1 - _TOPIC_OVER_COSINE * probe.topics.max()) * alike.cosine
        + _MATCH * alike.match
        + _TOPIC * np.log(alike.topics + _LEAST_TOPIC)
        + _TURN_WORDS * coverage,
    )
    points += statements.derived(_priors) - _IMPERSONAL * needs.purposes[Purpose.IMPERSONAL] + _BASE
    finalists = best(np.where(known.visible, points, -np.inf), max(most, _FINALISTS), statements.at)

    worth, found = known.worth_of(sought), []
    for number in finalists.tolist():
        said = set(terms(statements.text(number))) if coverage[number] else ()
        words = sum(worth.get(term, 0) for term in said)
        why = ""
        if question.explain:
            why = _why(words, alike.topics[number], probe.topics, statements.details(number))
        found.append(Relevant(number, float(points[number]) + _OWN_WORDS * words, why))
    found.sort(key=lambda each: -each.points)
    bar = max(found[0].points - _MOST_BEHIND_BEST, 0)
    return [each._replace(points=each.points - bar) for each in found]
