"""How alike a query and its single words are to each turn of a pool."""

from typing import NamedTuple

import numpy as np

from memlane.arrays import Floats, Ints
from memlane.vectors import QueryVectors, quantise
from memlane_recall.question import Question
from memlane_recall.ranking.pool import Pool
from memlane_recall.wording import Word

# A small space says little about what is usual in it, so this many ordinary turns are imagined.
_IMAGINED_TURNS = 16
_USUAL_SPREAD = 0.09


class Meaning(NamedTuple):
    """All but `cosine` and `unusual` are in standard deviations; all are 0 without a vector."""

    cosine: Floats
    whole: Floats
    opening: Floats
    topic: Floats
    words: Floats
    unusual: Floats
    passages: Ints | None


def word_vectors(query: QueryVectors, words: list[Word]) -> Floats:
    """Each word as the model read it in this query. A word that it did not read has the whole's."""
    spans = np.array([(word.start, word.end) for word in words]).reshape(-1, 2)
    inside = (spans[:, :1] <= query.starts) & (query.starts < spans[:, 1:])
    counts = inside.sum(axis=1, dtype=np.float32)[:, None]
    read = inside.astype(np.float32) @ query.tokens / np.maximum(counts, 1)
    return np.where(counts > 0, read, query.pooled)


def _best_passages(pool: Pool, cosines: Floats) -> Ints:
    offsets, passages = pool.timeline.vectors.offsets.values, pool.first_passages
    counts = offsets[np.maximum(pool.slots, 0) + 1] - passages
    if not len(long := np.flatnonzero((counts > 1) & pool.warm)):
        return passages
    counts = counts[long]
    starts = counts.cumsum() - counts
    every = np.arange(counts.sum()) + (passages[long] - starts).repeat(counts)
    own = cosines[every]
    best = own == np.maximum.reduceat(own, starts).repeat(counts)
    passages = passages.copy()
    passages[long] = np.maximum.reduceat(every * best, starts)
    return passages


def measure(pool: Pool, question: Question, words: Floats, weights: Floats) -> Meaning:
    """Vectors are taken relative to the space's centre, which removes what all its turns share."""
    timeline, size = pool.timeline, len(pool)
    if question.vector is None or not (sampled := len(timeline.sample)):
        zeros = np.zeros((5 + len(weights), size), np.float32)
        return Meaning(zeros[0], zeros[1], zeros[2], zeros[3], zeros[5:], zeros[4], None)
    passages = _best_passages(pool, question.cosines)
    both = np.concatenate([passages, timeline.sample])
    asked = np.vstack(
        [timeline.centre, question.vector, quantise(np.vstack([weights @ words, words]))]
    )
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
    return Meaning(cosine, whole, whole + behind, standard[1], standard[2:], unusual, passages)
