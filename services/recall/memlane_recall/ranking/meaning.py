"""How alike a query and its single words are to the turns of a pool."""

from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Ints, ranges
from memlane_core.index import word_vectors
from memlane_core.index.vectors import QueryVectors, Vector, quantise
from memlane_recall.index.pool import CandidatePool
from memlane_recall.ranking.query import Question
from memlane_recall.ranking.query_words import QueryWord

# Turns without word codes are given these typical similarities.
_SAME_WORD = 0.6
_OTHER_WORD = 0.15


class Topic(NamedTuple):
    """The query without names, dates and framing, and with its rare words stressed."""

    vector: Vector
    usual: float
    """Its cosine with a usual turn."""
    scale: float
    """What turns a difference from that into standard deviations."""


class Meaning(NamedTuple):
    """Similarities for each turn.

    All but `cosine` and `unusual` are in standard deviations, and all are 0 without a vector.
    """

    cosine: Floats
    whole: Floats
    opening: Floats
    topic: Floats
    unusual: Floats
    passages: Ints | None = None
    sought: Topic | None = None


def query_words(query: QueryVectors, words: list[QueryWord]) -> Floats:
    """Return a vector for each word. One that the model did not read gets the whole query's."""
    spans = [(word.start, word.end) for word in words]
    read = word_vectors.word_vectors(query.tokens, query.starts, spans)
    if np.count_nonzero(read[:, 0]) < len(read):
        read[~read.any(axis=1)] = query.pooled
    return read


def closest_words(pool: CandidatePool, turns: Ints, words: Floats, present: Floats) -> Floats:
    """Return, for each word of the query, the similarity of the closest word of some turns.

    `present` tells which of those turns have the word itself.
    """
    firsts, counts = (column[turns] for column in pool.words)
    coded = np.count_nonzero(counts) if words.size else 0
    if coded:
        rows, starts = ranges(firsts, np.maximum(counts, 1))
        held = pool.timeline.vectors.words.values.take(rows, axis=0, mode="clip")
        # Only some of a long turn's words have codes.
        close = np.maximum(
            word_vectors.closest(word_vectors.codes(words), held, starts), present / 2
        )
        if coded == len(turns):
            return np.asarray(close)
    guessed = _OTHER_WORD + (_SAME_WORD - _OTHER_WORD) * present
    return np.where(counts > 0, close, guessed) if coded else guessed


def measure(pool: CandidatePool, question: Question, topic: Floats) -> Meaning:
    if question.vector is None or not len(pool.timeline.sample):
        zeros = np.zeros(len(pool), np.float32)
        return Meaning(zeros, zeros, zeros, zeros, zeros)
    passages, sought = pool.passages, quantise(topic)
    cosines = question.cosines.take(passages.rows)
    cosines *= passages.known
    best = passages.best(cosines)
    whole = passages.standardised(cosines, passages.shared)
    on_topic = passages.standardised(passages.cosines(sought))
    cosine, standard = cosines[best], whole.values[best]
    opening = standard if isinstance(best, slice) else whole.values[passages.starts]
    return Meaning(
        cosine,
        standard,
        opening,
        on_topic.values[best],
        passages.unusual[best],
        passages.rows[best],
        Topic(sought, on_topic.usual, on_topic.scale),
    )
