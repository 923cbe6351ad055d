"""The passages of some turns, measured against what is usual in their space."""

from typing import NamedTuple

import numkong
import numpy as np

from memlane_core.base.arrays import Floats, Ints, ranges
from memlane_core.index.vectors import Vector, inverse_norm
from memlane_recall.index.timeline import Timeline

# A small space says little about what is usual in it, so this many ordinary turns are imagined.
_IMAGINED_TURNS = 16
_USUAL_SPREAD = 0.09


class Standardised(NamedTuple):
    """Cosines in standard deviations from the usual one, and the two numbers that convert them."""

    values: Floats
    usual: float
    scale: float


class PoolPassages:
    """Vectors are taken relative to the space's centre, which removes what all its turns share.

    Arrays have a value for each of `rows`: the turns' passages in order, then the space's sample.
    A turn without a vector is given another's passage, and counts as having a cosine of 0.
    """

    def __init__(self, timeline: Timeline, vector_ids: Ints) -> None:
        vectors, self._sampled = timeline.vectors, len(timeline.sample)
        warm, offsets = vector_ids >= 0, vectors.offsets.values
        ids = np.where(warm, vector_ids, timeline.vector_ids.max())
        self.first = offsets[ids]
        self._counts = np.where(warm, offsets[ids + 1] - self.first, 1)
        own, self.starts = ranges(self.first, self._counts)
        self._own, self.rows = len(own), np.concatenate([own, timeline.sample])
        self.known = np.ones(len(self.rows), np.float32)
        self.known[self.starts] = warm
        self._packed = numkong.dots_pack(vectors.matrix.values.take(self.rows, 0), dtype="int8")
        self._inverse_norms = vectors.inverse_norms.values[self.rows]

        central = self.cosines(timeline.centre)
        trust = self._sampled / (self._sampled + _IMAGINED_TURNS)
        self._averaging = np.full(self._sampled, trust / self._sampled, np.float32)
        pull = float(central[self._own :] @ self._averaging)
        self.shared = pull * (central - pull)
        """The part of a cosine with any whole text that comes from being near the centre."""
        self.unusual = (pull / trust - central) * self.known
        squares = np.maximum(1 + pull * pull - 2 * pull * central, 1e-3)
        self._nearness = self.known / np.sqrt(squares)

    def cosines(self, query: Vector) -> Floats:
        dots = np.asarray(numkong.dots_packed(query[None], self._packed))
        cosines: Floats = dots[0].astype(np.float32)
        cosines *= self._inverse_norms
        cosines *= inverse_norm(query)
        return cosines

    def standardised(self, cosines: Floats, shared: Floats | None = None) -> Standardised:
        usual = float(cosines[self._own :] @ self._averaging)
        centred = cosines - usual if shared is None else cosines - shared - usual
        centred *= self._nearness
        sample = centred[self._own :]
        squares = float(sample @ sample) + _IMAGINED_TURNS * _USUAL_SPREAD**2
        scale = ((self._sampled + _IMAGINED_TURNS) / squares) ** 0.5
        centred *= scale
        return Standardised(centred, usual, scale)

    def best(self, cosines: Floats) -> Ints | slice:
        """Return the place in `rows` of each turn's passage with the highest cosine."""
        if self._own == len(self.starts):
            return slice(self._own)
        own = cosines[: self._own]
        highest = own == np.maximum.reduceat(own, self.starts).repeat(self._counts)
        return np.asarray(np.maximum.reduceat(np.arange(self._own) * highest, self.starts))
