"""The ranking signals. Each gives one or more measures for every turn of a pool.

A signal's docstring says when a turn scores high on it, and `explain` shows its name.
`./run train ranker.fit` fits how they combine, and must be run again when one changes.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats
from memlane_core.text.features import TextFlag
from memlane_core.text.terms import ASKED, PERSONAL
from memlane_recall.index.keywords import POSITIONS, rarity, rarity_in_space, saturated
from memlane_recall.index.pool import REACH, widened
from memlane_recall.ranking import days
from memlane_recall.ranking.evidence import Evidence, highest, shares, to_best
from memlane_recall.ranking.query_words import Intent

Measures = Sequence[np.ndarray | float]
_AROUND = np.full(2 * REACH + 1, 1 / (2 * REACH + 1), np.float32)
# This is more than the terms of any lookup.
_WORD_SLOTS = 256
_LAST_LATIN_LETTER = "\u02af"
_SITUATIONS = (Intent.ORIGIN, Intent.SEVERAL, Intent.OVERVIEW, Intent.PAST, Intent.TIME)


class SignalTable(NamedTuple):
    """Each signal's measures, and all of them as the rows of one array."""

    signals: dict[str, Measures]
    values: Floats

    @property
    def names(self) -> list[str]:
        """The name of each row's signal."""
        return [name for name, own in self.signals.items() for _ in own]


def meaning(seen: Evidence) -> Measures:
    """The turn means what the query means."""
    found = seen.meaning
    return found.whole, found.opening, found.topic, found.cosine


def keywords(seen: Evidence) -> Measures:
    """The turn has the query's words, ideally in a statement by the speaker about themselves."""
    flags = seen.found.detail

    def coverage_among(kept: np.ndarray) -> Floats:
        present = np.zeros(seen.present.shape, np.float32)
        present.ravel()[seen.cells[kept]] = 1
        return np.asarray(seen.weights @ present[seen.lookup.topic])

    stated, personal = coverage_among(flags & ASKED == 0), coverage_among(flags & PERSONAL > 0)
    return seen.bm25, seen.coverage, stated, personal


def phrase(seen: Evidence) -> Measures:
    """The turn has the query's words side by side, as the query does."""
    found, pairs = seen.found, len(seen.weights) - 1
    if pairs < 1 or not len(seen.cells):
        return (0,)
    # Counted from where the query would start, words in the query's order have equal positions.
    starts = (found.position - found.word) & POSITIONS - 1
    spots = (starts * len(seen.pool) + found.document) * _WORD_SLOTS + found.word
    order = spots.argsort()
    spots = spots[order]
    paired = np.zeros(seen.present.shape, np.float32)
    paired.ravel()[seen.cells[order[:-1][spots[1:] - spots[:-1] == 1]]] = 1
    return ((seen.weights[:-1] + seen.weights[1:]) / 2 @ paired[:pairs],)


def utterance(seen: Evidence) -> Measures:
    """The turn is part of a burst of messages that match when read together."""
    pool = seen.pool
    return (
        pool.beside(seen.topic_track) - seen.meaning.topic,
        pool.beside(seen.utterance_words) - seen.coverage,
        pool.into_utterance > 0,
    )


def reply(seen: Evidence) -> Measures:
    """The turn answers a question that matches."""
    pool = seen.pool
    topic, words = pool.beside(seen.topic_track, -1), pool.beside(seen.coverage_track, -1)
    together = pool.beside(seen.weights @ seen.exchange_words) - seen.coverage
    asked = pool.after_question
    return topic, words, topic * asked, words * asked, together, asked


def response(seen: Evidence) -> Measures:
    """What is said next takes up the turn's subject, or reacts to it as news."""
    pool = seen.pool
    return pool.beside(seen.topic_track, 1), pool.beside(seen.utterance_words, 1), *pool.responses


def surroundings(seen: Evidence) -> Measures:
    """The exchange around the turn has the words that the turn lacks, and is on the topic."""
    pool, near = seen.pool, widened(seen.exchange_words, 1, 1)
    return (
        pool.beside(seen.weights @ near) - seen.coverage,
        pool.beside(seen.weights @ widened(near, 2, 2)) - seen.coverage,
        pool.beside(np.correlate(seen.topic_track, _AROUND, "same")),
    )


def conversation(seen: Evidence) -> Measures:
    """The turn's sitting as a whole is about the topic."""
    found, pool, timeline = seen.lookup.found, seen.pool, seen.pool.timeline
    count, words = len(timeline.sitting_starts), len(seen.weights)
    cells = found.word * count + timeline.sitting.take(found.document)
    counts = np.bincount(cells, minlength=words * count)[: words * count]
    times = counts.astype(np.float32).reshape(words, count)
    weights = rarity(np.minimum(times, 1).sum(axis=1), count) * seen.stress
    by_words = to_best(weights @ saturated(times, timeline.sitting_damping))
    by_meaning = np.add.reduceat(seen.meaning.topic, pool.sitting_starts) / pool.sitting_sizes
    return by_words.take(pool.sitting), by_meaning.take(pool.sitting_number)


def speaker(seen: Evidence) -> Measures:
    """The person whom the query is about said the turn, and not someone else or an assistant."""
    pool, by_named, aside = seen.pool, seen.by_named, seen.aside
    asides = (aside, aside * seen.meaning.topic, aside if Intent.OVERVIEW in seen.asks else 0)
    if not by_named:
        return 0, 0, *asides
    subject = by_named[0]
    taking_part = np.logical_or.reduceat(subject, pool.sitting_starts)
    if np.count_nonzero(taking_part) < len(taking_part):
        # In a sitting where that person does not speak, a turn that names them counts instead.
        named = seen.present[seen.lookup.names.start] > 0
        subject = subject | named & ~taking_part[pool.sitting_number]
    return subject, reduce(np.logical_or, by_named[1:], subject), *asides


def period(seen: Evidence) -> Measures:
    """The turn was said on or near the days that the query names, or it names them itself."""
    if not seen.spans:
        return 0, 0, 0, 0, 0
    pool, turns, lookup = seen.pool, seen.pool.timeline.turns, seen.lookup
    after, before = (days.said_near(seen.spans, pool.said_at, after=way) for way in (True, False))
    about = turns.about_first.values[pool.rows], turns.about_last.values[pool.rows]
    return (
        np.maximum(seen.during, after),
        np.maximum(seen.during, before),
        after * pool.has(TextFlag.TIMED),
        days.spoken_of(seen.spans, *about),
        shares(lookup.rarity[lookup.dates]) @ seen.present[lookup.dates],
    )


def answer_kind(seen: Evidence) -> Measures:
    """The turn has the kind of thing asked for: a time, a name or a number."""
    fitting = (
        (Intent.TIME, TextFlag.TIMED),
        (Intent.NAME, TextFlag.NAMES),
        (Intent.NUMBER, TextFlag.NUMBER),
    )
    return [seen.pool.has(flag) if ask in seen.asks else 0 for ask, flag in fitting]


def substance(seen: Evidence) -> Measures:
    """The turn tells something of its own, and is not a reaction, a question or an echo."""
    pool = seen.pool
    return *pool.text_flags, *pool.lengths, seen.meaning.unusual, pool.echo, pool.warm


def statement(seen: Evidence) -> Measures:
    """The speaker tells something about their own life."""
    return seen.pool.sentences.statement, seen.pool.sentences.change


def instruction(seen: Evidence) -> Measures:
    """The query asks for help, and the turn gives a standing instruction or a liking."""
    if Intent.PAST in seen.asks or seen.by_named:
        return (0,) * 6
    pool = seen.pool
    order, liking = (
        pool.has(flag) * pool.by_person for flag in (TextFlag.STANDING_ORDER, TextFlag.LIKING)
    )
    on_topic = np.maximum(seen.meaning.topic, 0)
    told = pool.sentences
    return order, order * on_topic, liking, liking * on_topic, told.answer_style, told.statement


def opening(seen: Evidence) -> Measures:
    """The turn comes early in its sitting, or early in the space if the query asks how something
    began.
    """
    pool = seen.pool
    return *pool.earliness, pool.lateness if Intent.ORIGIN in seen.asks else 0


def situation(seen: Evidence) -> Measures:
    """These measures are the same for every turn.

    They only change how much the other signals count.
    """
    return (
        1 / max(len(seen.weights), 1),
        seen.best_coverage,
        highest(seen.meaning.topic),
        seen.pool.timeline.machine_share,
        len(seen.by_named) > 0,
        len(seen.by_named) > 1,
        *map(seen.asks.__contains__, _SITUATIONS),
    )


def identifier(seen: Evidence) -> Floats | float:
    """The turn has the query's error code, host name or path, letter for letter."""
    own = seen.lookup.identifiers
    if own.start == own.stop:
        return 0
    rarities = seen.lookup.rarity[own]
    weights = shares(rarities) * rarities / rarity_in_space(np.ones(1), len(seen.pool.timeline))
    return np.asarray(8 * weights @ seen.present[own])


def spelling(seen: Evidence) -> Floats | float:
    """The query is bare keywords, or in another language, and the turn has those very words.

    To an English model, all the words of another script look alike.
    """
    exact = [seen.bare or word.folded[0] > _LAST_LATIN_LETTER for word in seen.lookup.words]
    return np.square((seen.weights * exact) @ seen.contained) * 8 if any(exact) else 0


def title(seen: Evidence) -> Floats | float:
    """The turn opens a thread whose title has the query's words."""
    if not seen.lookup.in_titles:
        return 0
    found, titled = seen.in_pool(seen.lookup.in_titles), np.zeros_like(seen.present)
    titled[found.word, found.document] = 1
    return np.asarray(5 * seen.weights @ titled[seen.lookup.topic])


def asked_of_assistant(seen: Evidence) -> Floats | float:
    """The query asks what the assistant said, and the turn is the assistant's, ideally in reply to
    a match.
    """
    if Intent.ASSISTANT not in seen.asks:
        return 0
    pool, role = seen.pool, seen.pool.timeline.turns.role
    # An answer seldom repeats the words of the request.
    match = np.maximum(pool.beside(seen.coverage_track), pool.beside(seen.coverage_track, -1))
    return np.asarray(
        (2.5 + 4 * match) * (role.codes.values[pool.rows] == role.code_of["assistant"])
    )


def said_then(seen: Evidence) -> Floats | float:
    """The turn was said on exactly the days named."""
    return 1.5 * seen.during if seen.spans else 0


def filler(seen: Evidence) -> Floats:
    """The turn only says "hmm" or "lol", so it loses points whatever stands around it."""
    return (5 * seen.coverage - 5) * seen.pool.has(TextFlag.FILLER)


def recency(seen: Evidence) -> Floats | float:
    """The turn is recent, and the query asks how things stand now."""
    return 1.5 * seen.pool.lateness if Intent.LATEST in seen.asks else 0


FITTED: tuple[Callable[[Evidence], Measures], ...] = (
    meaning,
    keywords,
    phrase,
    utterance,
    reply,
    response,
    surroundings,
    conversation,
    speaker,
    period,
    answer_kind,
    substance,
    statement,
    instruction,
    opening,
    situation,
)
# Labelled conversations hold too few such questions to fit these. They are in points of the score.
RULES = (identifier, spelling, title, asked_of_assistant, said_then, filler, recency)


def tabulate(given: dict[str, Measures], turns: int) -> SignalTable:
    rows = [row for own in given.values() for row in own]
    values = np.empty((len(rows), turns), np.float32)
    for number, row in enumerate(rows):
        values[number] = row
    return SignalTable(given, values)


def measures(seen: Evidence) -> SignalTable:
    """Measure every signal, with the fitted ones first and the rules last."""
    given = {signal.__name__: signal(seen) for signal in FITTED}
    return tabulate(given | {rule.__name__: [rule(seen)] for rule in RULES}, len(seen.pool))
