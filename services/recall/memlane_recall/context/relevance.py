"""Ranks a space's statements by how much each should shape the answer to a request."""

from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Ints, best
from memlane_core.statements import details
from memlane_core.statements.labels import TOPICS, Purpose
from memlane_core.statements.network import sigmoid
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import Needs
from memlane_recall.index.drawn import passed_over
from memlane_recall.index.statements import Statements
from memlane_recall.ranking import days
from memlane_recall.ranking.candidates import timeline_of
from memlane_recall.ranking.speakers import named_speakers

# A first look adds up points, much as the network was trained to, and finds the finalists.
_COSINE, _TOPIC, _LEAST_TOPIC, _WORDS = 16.0, 2.0, 0.005, 3.0
_PERIOD, _OTHER_SPEAKER, _BULK, _PASSED_OVER = 4.0, 6.0, 2.0, 3.0
_FROM_NEIGHBOUR = 0.25
_FINALISTS = 48
_TELLING_WORDS, _TELLING_TOPICS = 0.3, 0.15


class Signals(NamedTuple):
    """What is measured of each finalist."""

    points: Floats | float
    rank: Floats | float
    topics: Floats | float
    words: Floats | float
    certainty: Floats | float
    change: Floats | float
    calls_for_topic: Floats | float
    base: Floats | float


# These add up to the log of the odds that a statement bears on the request.
# `./run train statements.fit_relevance` prints them.
_WEIGHTS = Signals(
    points=0.15,
    rank=-0.31,
    topics=0.69,
    words=1.51,
    certainty=0.49,
    change=0.43,
    calls_for_topic=-0.19,
    base=-0.43,
)


class Relevant(NamedTuple):
    number: int
    chance: float
    why: str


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


def _word_shares(known: Knowledge, used: set[int]) -> Floats:
    """For each row, the share of the request's words that its turn or memory has."""
    statements, space = known.statements, known.space
    sought = [term for term in known.question.terms if term not in used]
    rows, said = statements.row, statements.said
    shares = [space.turns.keywords.match(sought).coverage[rows[:said]]]
    if said < len(rows):
        shares.append(space.memories.keywords.match(sought).coverage[rows[said:]])
    return np.concatenate(shares)


def _with_neighbours(statements: Statements, points: Floats) -> Floats:
    """A fact is often told in two sentences, only one of which says what it is about."""
    adjacent, beside = statements.adjacent, points.copy()
    np.maximum(beside[1:], points[:-1], out=beside[1:], where=adjacent)
    np.maximum(beside[:-1], points[1:], out=beside[:-1], where=adjacent)
    return np.asarray(points + _FROM_NEIGHBOUR * (beside - points))


def measure(known: Knowledge, needs: Needs, most: int) -> tuple[Ints, Signals]:
    """Return the numbers of the likeliest statements, and their signals."""
    statements, held, probe = known.statements, known.space.vectors.sentences.details, needs.probe
    if not len(probe.vector):  # the embedder is away
        probe = probe._replace(vector=np.zeros_like(details.vectors(held.values[0])))
    topics, match, cosine = (
        each[statements.detail] for each in details.compare(held.values, probe)
    )
    points, used = _speakers_and_days(known)
    words, topics = _word_shares(known, used), np.log(topics + _LEAST_TOPIC)
    certainty = np.log(statements.certainty + 1e-3)
    own = _COSINE * cosine + match + _TOPIC * topics + _WORDS * words
    points += _with_neighbours(statements, own) + certainty - _BULK * statements.bulk
    points -= _PASSED_OVER * statements.derived(passed_over)
    found = best(np.where(known.visible, points, -np.inf), max(most, _FINALISTS), statements.at)
    return found, Signals(
        points=points[found],
        rank=np.log1p(np.arange(len(found), dtype=np.float32)),
        topics=topics[found],
        words=words[found],
        certainty=certainty[found],
        change=statements.change[found],
        calls_for_topic=float(probe.topics.max()),
        base=1.0,
    )


def _why(words: float, wanted: Floats, row: details.Rows) -> str:
    if words > _TELLING_WORDS:
        return "It was said with the request's words."
    shared = wanted * details.probabilities(row[details.TOPIC_COLUMNS])
    if shared.sum() > _TELLING_TOPICS:
        topic = TOPICS[int(shared.argmax())]
        return f"The request calls for what is known about {topic.replace('.', ': ')}."
    return "It is close in meaning to the request."


def rank_statements(known: Knowledge, needs: Needs, most: int) -> list[Relevant]:
    """Best first. Unlikely ones are given too, so that their absence can be explained."""
    if not known.visible.any():
        return []
    numbers, signals = measure(known, needs, most)
    chances = sigmoid(np.asarray(sum(map(np.multiply, _WEIGHTS, signals))))
    chances *= 1 - needs.purposes[Purpose.IMPERSONAL]
    whys = [""] * len(numbers)
    if known.question.explain:
        rows = zip(np.asarray(signals.words), known.statements.details(numbers), strict=True)
        whys = [_why(words, needs.probe.topics, row) for words, row in rows]
    found = map(Relevant, numbers.tolist(), chances.tolist(), whys)
    return sorted(found, key=lambda each: -each.chance)
