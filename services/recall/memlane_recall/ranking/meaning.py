"""How alike a query and its single words are to each turn of a pool."""

from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats, Ints, ranges
from memlane_core.index.vectors import QueryVectors, quantise
from memlane_core.index.word_vectors import codes, word_vectors
from memlane_recall.index.pool import CandidatePool
from memlane_recall.ranking.query import Question
from memlane_recall.ranking.query_words import QueryWord

# A small space says little about what is usual in it, so this many ordinary turns are imagined.
_IMAGINED_TURNS = 16
_USUAL_SPREAD = 0.09
# Turns without word codes are given these typical similarities.
_SAME_WORD = 0.6
_OTHER_WORD = 0.15


class Meaning(NamedTuple):
    """Similarities for each turn.

    All but `cosine` and `unusual` are in standard deviations, and all are 0 without a vector.
    """

    cosine: Floats
    whole: Floats
    opening: Floats
    topic: Floats
    unusual: Floats
    passages: Ints | None


def query_words(query: QueryVectors, words: list[QueryWord]) -> Floats:
    """Return a vector for each word.

    One that the model did not read gets that of the whole query.
    """
    read = word_vectors(query.tokens, query.starts, [(word.start, word.end) for word in words])
    return np.where(read.any(axis=1, keepdims=True), read, query.pooled)


def closest_words(pool: CandidatePool, words: Floats, present: Floats) -> Floats:
    """Return, for each word of the query, the similarity of each turn's closest word."""
    close = np.float32(_OTHER_WORD) + np.float32(_SAME_WORD - _OTHER_WORD) * present
    if words.size and pool.words:
        turns, held = pool.words
        # Only some of a long turn's words have codes.
        close[:, turns] = np.maximum(held.closest(codes(words)), present[:, turns] / 2)
    return close


def _best_passages(pool: CandidatePool, cosines: Floats) -> Ints:
    offsets, passages = pool.timeline.vectors.offsets.values, pool.first_passages
    counts = offsets[np.maximum(pool.vector_ids, 0) + 1] - passages
    if not len(long := np.flatnonzero((counts > 1) & pool.warm)):
        return passages
    counts = counts[long]
    every, starts = ranges(passages[long], counts)
    own = cosines[every]
    best = own == np.maximum.reduceat(own, starts).repeat(counts)
    passages = passages.copy()
    passages[long] = np.maximum.reduceat(every * best, starts)
    return passages


def measure(pool: CandidatePool, question: Question, topic: Floats) -> Meaning:
    """Vectors are taken relative to the space's centre, which removes what all its turns share.

    `topic` is the query without names, dates and framing, and with its rare words stressed.
    """
    timeline, size = pool.timeline, len(pool)
    if question.vector is None or not (sampled := len(timeline.sample)):
        zeros = np.zeros(size, np.float32)
        return Meaning(zeros, zeros, zeros, zeros, zeros, None)
    passages = _best_passages(pool, question.cosines)
    both = np.concatenate([passages, timeline.sample])
    asked = np.array([timeline.centre, question.vector, quantise(topic)])
    cosines = timeline.vectors.among(asked, both)
    cosine = cosines[1, :size] * pool.warm

    trust = sampled / (sampled + _IMAGINED_TURNS)
    usual = cosines[:, size:].sum(axis=1, keepdims=True) * np.float32(1 / sampled)
    central, pull = cosines[0], trust * float(usual[0, 0])
    distance = np.sqrt(np.maximum(1 + pull * pull - 2 * pull * central, 1e-3))
    centred = cosines[1:] - trust * usual[1:]
    centred[0] -= pull * (central - pull)
    centred /= distance
    squares = np.einsum("ij,ij->i", centred[:, size:], centred[:, size:])
    variance = (squares + _IMAGINED_TURNS * _USUAL_SPREAD**2) / (sampled + _IMAGINED_TURNS)
    scale = 1 / np.sqrt(variance)[:, None]
    standard = centred[:, :size] * scale * pool.warm
    behind = (question.cosines[pool.first_passages] - cosine) * scale[0] * pool.warm
    unusual = (usual[0, 0] - central[:size]) * pool.warm
    whole = standard[0]
    return Meaning(cosine, whole, whole + behind, standard[1], unusual, passages)
