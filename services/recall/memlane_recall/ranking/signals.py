"""The ranking signals. Each gives one or more measures for every turn of a pool.

A signal's docstring says when a turn scores high on it, and `explain` shows its name.
`./run train ranker.fit` fits how they combine, and must be run again when one changes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats
from memlane_core.text.features import TextFlag
from memlane_core.text.terms import ASKED, PERSONAL
from memlane_recall.index.keywords import POSITIONS, rarity, rarity_in_space, saturated
from memlane_recall.index.pool import REACH
from memlane_recall.ranking import days
from memlane_recall.ranking.evidence import Evidence, shares, to_best
from memlane_recall.ranking.query_words import Intent

Measures = Sequence[np.ndarray | float]
_CLOSE_CEILING = 0.35
_AROUND = np.full(2 * REACH + 1, 1 / (2 * REACH + 1), np.float32)
# Past about 60 keywords, a longer turn is no likelier to be wanted.
_LONGEST = 4
_LAST_LATIN_LETTER = "\u02af"
_SITUATIONS = (Intent.ORIGIN, Intent.SEVERAL, Intent.OVERVIEW, Intent.PAST, Intent.TIME)


class SignalTable(NamedTuple):
    """A row for each measure, and the name of the signal that each belongs to."""

    names: list[str]
    values: Floats


def meaning(seen: Evidence) -> Measures:
    """The turn means what the query means."""
    found = seen.meaning
    return found.whole, found.opening, found.topic, found.cosine


def close_words(seen: Evidence) -> Measures:
    """The turn, or its neighbours, has a word of similar meaning for each word of the query."""
    pool, close, track = seen.pool, seen.close, seen.close_track
    return (
        seen.weights @ close,
        seen.weights @ np.minimum(close, _CLOSE_CEILING),
        close.min(axis=0, initial=1),
        pool.beside(seen.weights @ track, -1) * pool.after_question,
        *(pool.beside(seen.weights @ pool.within(track, *reach)) for reach in ((1, 0), (2, 1))),
    )


def keywords(seen: Evidence) -> Measures:
    """The turn has the query's words, ideally in a statement by the speaker about themselves."""
    flags = seen.found.detail

    def coverage_among(kept: np.ndarray) -> Floats:
        present = np.zeros_like(seen.present)
        present.reshape(-1)[seen.cells[kept]] = 1
        return np.asarray(seen.weights @ present[seen.lookup.topic])

    stated, personal = coverage_among(flags & ASKED == 0), coverage_among(flags & PERSONAL > 0)
    return seen.bm25, seen.coverage, stated, personal


def phrase(seen: Evidence) -> Measures:
    """The turn has the query's words side by side, as the query does."""
    found, size = seen.found, len(seen.pool)
    if not len(seen.cells):
        return (0,)
    positions = found.position
    spots = np.sort(seen.cells * POSITIONS + positions)
    following = (seen.cells + size) * POSITIONS + (positions + 1) % POSITIONS
    paired = np.zeros_like(seen.present)
    met = spots.take(spots.searchsorted(following), mode="clip") == following
    paired.reshape(-1)[seen.cells[met]] = 1
    pairs = max(len(seen.weights) - 1, 0)
    return ((seen.weights[:-1] + seen.weights[1:]) @ paired[:pairs] / 2,)


def utterance(seen: Evidence) -> Measures:
    """The turn is part of a burst of messages that match when read together."""
    pool = seen.pool
    return (
        pool.beside(seen.topic_track) - seen.meaning.topic,
        pool.beside(seen.weights @ seen.contained_track) - seen.coverage,
        pool.beside(seen.weights @ seen.close_track) - seen.weights @ seen.close,
        pool.into_utterance > 0,
    )


def reply(seen: Evidence) -> Measures:
    """The turn answers a question that matches."""
    pool = seen.pool
    topic, words = pool.beside(seen.topic_track, -1), pool.beside(seen.coverage_track, -1)
    together = pool.beside(seen.weights @ pool.within(seen.contained_track, 1, 0))
    asked = pool.after_question
    return topic, words, topic * asked, words * asked, together, asked


def response(seen: Evidence) -> Measures:
    """What is said next takes up the turn's subject, or reacts to it as news."""
    pool = seen.pool
    following = (
        seen.topic_track,
        seen.weights @ seen.contained_track,
        seen.weights @ seen.close_track,
    )
    return *(pool.beside(track, 1) for track in following), *pool.responses


def surroundings(seen: Evidence) -> Measures:
    """The exchange around the turn has all the query's words, and is on its topic."""
    pool, track = seen.pool, seen.contained_track
    reaches = ((2, 1), (REACH, REACH - 1))
    return (
        *(pool.beside(seen.weights @ pool.within(track, *reach)) for reach in reaches),
        pool.beside(np.correlate(seen.topic_track, _AROUND, "same")),
    )


def conversation(seen: Evidence) -> Measures:
    """The turn's sitting as a whole is about the topic."""
    lookup, pool, timeline = seen.lookup, seen.pool, seen.pool.timeline
    count, words = len(timeline.sitting_starts), len(seen.weights)
    end = lookup.word.searchsorted(words)
    cells = lookup.word[:end] * count + timeline.sitting[lookup.place[:end]]
    times = np.bincount(cells, lookup.times[:end], words * count).reshape(words, count)
    weights = rarity(np.count_nonzero(times, axis=1), count) * seen.stress
    own = pool.sitting[pool.sitting_starts]
    times = times[:, own]
    by_sitting = (
        to_best(weights @ saturated(times, timeline.sitting_damping[own])),
        seen.weights @ (times > 0),
        np.maximum.reduceat(seen.meaning.topic, pool.sitting_starts),
        np.add.reduceat(seen.meaning.topic, pool.sitting_starts) / pool.sitting_sizes,
    )
    return [*np.array(by_sitting, np.float32).take(pool.sitting_number, axis=1)]


def speaker(seen: Evidence) -> Measures:
    """The person whom the query is about said the turn, and not someone else or an assistant."""
    pool, by_named, aside = seen.pool, seen.by_named, seen.aside
    asides = (aside, aside * seen.meaning.topic, aside * (Intent.OVERVIEW in seen.asks))
    if not by_named:
        return 0, 0, *asides
    # In a sitting where that person does not speak, a turn that names them counts instead.
    taking_part = np.maximum.reduceat(by_named[0], pool.sitting_starts)[pool.sitting_number]
    subject = by_named[0] | (seen.present[seen.lookup.names][0] > 0) & ~taking_part
    return subject, np.logical_or.reduce([subject, *by_named]), *asides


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
    length = pool.log_length
    return (
        *pool.text_flags,
        np.minimum(length, _LONGEST),
        np.minimum(length, 3),
        seen.meaning.unusual,
        pool.echo,
        pool.warm,
    )


def statement(seen: Evidence) -> Measures:
    """The speaker tells something about their own life, ideally in a sentence that matches."""
    sentences = seen.pool.sentences
    return sentences.statement, sentences.change, *sentences.closest(seen.topic)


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
        float(seen.coverage.max()),
        float(seen.meaning.topic.max()),
        seen.pool.timeline.machine_share,
        len(seen.by_named) > 0,
        len(seen.by_named) > 1,
        *(intent in seen.asks for intent in _SITUATIONS),
    )


def identifier(seen: Evidence) -> Floats | float:
    """The turn has the query's error code, host name or path, letter for letter."""
    own = seen.lookup.identifiers
    if not (rarities := seen.lookup.rarity[own]).size:
        return 0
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
    return np.asarray(5 * (seen.coverage - 1) * seen.pool.has(TextFlag.FILLER))


def recency(seen: Evidence) -> Floats | float:
    """The turn is recent, and the query asks how things stand now."""
    return 1.5 * seen.pool.lateness if Intent.LATEST in seen.asks else 0


FITTED: tuple[Callable[[Evidence], Measures], ...] = (
    meaning,
    close_words,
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


def tabulate(given: list[tuple[str, np.ndarray | float]], turns: int) -> SignalTable:
    values = np.empty((len(given), turns), np.float32)
    for number, (_, row) in enumerate(given):
        values[number] = row
    return SignalTable([name for name, _ in given], values)


def measures(seen: Evidence) -> SignalTable:
    """Measure every signal, with the fitted ones first and the rules last."""
    given = [(signal.__name__, row) for signal in FITTED for row in signal(seen)]
    return tabulate(given + [(rule.__name__, rule(seen)) for rule in RULES], len(seen.pool))
