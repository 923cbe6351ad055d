"""An inverted index that loads in bulk and grows a document at a time."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from memlane.arrays import Floats, Growing, Ints

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.6


class Matches(NamedTuple):
    """For each document: BM25, and the share of the query's weight that it contains."""

    bm25: Floats
    coverage: Floats


class Keywords:
    """Sorted runs of `term << 32 | document`, one number for each occurrence."""

    def __init__(self) -> None:
        self.lengths = Growing(np.int32)
        self._total_length = 0
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def nbytes(self) -> int:
        return self.lengths.nbytes + sum(run.nbytes for run in self._runs)

    def extend(self, terms: pa.Array) -> None:
        lengths = terms.value_lengths().to_numpy()
        first = len(self.lengths)
        run = terms.flatten().to_numpy().astype(np.uint64) << np.uint64(32)
        run |= np.arange(first, first + len(lengths), dtype=np.uint64).repeat(lengths)
        self.lengths.extend(lengths)
        self._total_length += len(run)
        # Each run is over twice the next, so there are few however the documents arrived.
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        self._runs.append(run)

    def postings(self, term: int) -> tuple[Ints, Ints]:
        """The documents that contain a term, in order, and how often."""
        low = term << 32
        bounds = np.array([low, low | 0xFFFFFFFF], np.uint64)
        found = [run[slice(*run.searchsorted(bounds))] for run in self._runs]
        documents = np.concatenate([bounds[:0], *found]).astype(np.uint32).astype(np.int64)
        starts = np.flatnonzero(np.diff(documents, prepend=-1))
        return documents[starts], np.diff(starts, append=len(documents))

    def match(self, terms: list[int]) -> Matches:
        count = len(self.lengths)
        bm25, coverage = np.zeros((2, count), np.float32)
        whole = 0.0
        for term in dict.fromkeys(terms):
            documents, times = self.postings(term)
            rarity = float(np.log(1 + (count - len(documents) + 0.5) / (len(documents) + 0.5)))
            relative = self.lengths.values[documents] * (count / max(self._total_length, 1))
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative)
            bm25[documents] += rarity * times * (_SATURATION + 1) / (times + damping)
            coverage[documents] += rarity
            whole += rarity
        return Matches(bm25, coverage / np.float32(whole or 1))
