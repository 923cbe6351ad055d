"""An inverted index that loads in bulk and grows a document at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from memlane_core.base.arrays import Floats, GrowableArray, Ints, changes
from memlane_core.text.terms import FLAGS

# An occurrence is one number: term (30 bits), document (26), position (6, wrapping), flags (2).
POSITIONS = 64
_DOCUMENTS = 1 << 26
_IMAGINED_DOCUMENTS = 20
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.6
_NOTHING = np.empty(0, np.uint64)


class Occurrences(NamedTuple):
    """Occurrences sorted by word, document and position.

    `word` is an index into the terms asked for.
    """

    word: Ints
    document: NDArray[np.signedinteger]
    detail: Ints

    @property
    def position(self) -> Ints:
        return self.detail >> 2 & POSITIONS - 1

    def where(self, kept: NDArray[np.bool_] | Ints) -> "Occurrences":
        return Occurrences(self.word[kept], self.document[kept], self.detail[kept])

    def postings(self) -> tuple[Ints, NDArray[np.signedinteger], Ints]:
        """Return each distinct pair of word and document, and how often it occurs."""
        starts = np.flatnonzero(changes(self.word, self.document))
        times = np.append(starts[1:], len(self.word)) - starts
        return self.word[starts], self.document[starts], times


class Matches(NamedTuple):
    """For each document: BM25, and the share of the query's weight that it contains."""

    bm25: Floats
    coverage: Floats


def rarity(containing: np.ndarray, count: int) -> Floats:
    return np.asarray(np.log((count + 1) / (containing + 0.5)), np.float32)


def rarity_in_space(containing: np.ndarray, count: int) -> Floats:
    """Compute inverse document frequency as if the space were a little larger.

    Among three documents no word would be rare.
    """
    return rarity(np.maximum(containing, 1), count + _IMAGINED_DOCUMENTS)


def damping(lengths: np.ndarray, usual: float) -> Floats:
    scale = np.float32(_SATURATION * _LENGTH_WEIGHT / max(usual, 1))
    return lengths.astype(np.float32) * scale + np.float32(_SATURATION * (1 - _LENGTH_WEIGHT))


def saturated(times: np.ndarray, damped: Floats) -> Floats:
    """Compute BM25's term weight. One occurrence in a document of usual length gives 1."""
    times = times.astype(np.float32, copy=False)
    return np.asarray(times * (_SATURATION + 1) / (times + damped))


class Keywords:
    """The inverted index, stored as a few sorted runs of occurrences."""

    def __init__(self) -> None:
        self.lengths = GrowableArray(np.int32)
        self._total_length = 0
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def nbytes(self) -> int:
        return self.lengths.nbytes + sum(run.nbytes for run in self._runs)

    def extend(self, terms: pa.Array) -> None:
        lengths = terms.value_lengths().to_numpy()
        stored = terms.flatten().to_numpy().astype(np.int64)
        documents = np.arange(len(self.lengths), len(self.lengths) + len(lengths))
        positions = np.arange(len(stored)) - (lengths.cumsum() - lengths).repeat(lengths)
        packed = (stored & ~FLAGS) << 32 | (documents << 8).repeat(lengths)
        packed |= (positions & POSITIONS - 1) << 2 | stored & FLAGS
        run = packed.view(np.uint64)
        self.lengths.extend(lengths)
        self._total_length += len(run)
        # Each run is kept over twice as long as the next, so there are few however the documents
        # arrived.
        merged = [run]
        while self._runs and len(self._runs[-1]) <= 2 * sum(map(len, merged)):
            merged.append(self._runs.pop())
        self._runs.append(np.concatenate(merged))
        self._runs[-1].sort()

    def _ranges(self, terms: Sequence[int]) -> list[list[list[int]]]:
        """Return where each term's occurrences start and end in each run."""
        bounds = np.array([(term << 32, term << 32 | (1 << 34) - 1) for term in terms], np.uint64)
        return [run.searchsorted(bounds).tolist() for run in self._runs]

    def counts(self, terms: Sequence[int]) -> list[int]:
        ranges = self._ranges(terms)
        return [sum(of[n][1] - of[n][0] for of in ranges) for n in range(len(terms))]

    def find(self, terms: Sequence[int]) -> Occurrences:
        ranges = self._ranges(terms)
        pieces = [
            run[of[n][0] : of[n][1]]
            for n in range(len(terms))
            for run, of in zip(self._runs, ranges, strict=True)
        ]
        found = np.concatenate([_NOTHING, *pieces]).view(np.int64)
        owners = np.array([n for n in range(len(terms)) for _ in self._runs], np.int64)
        words = owners.repeat([*map(len, pieces)])
        return Occurrences(words, found >> 8 & _DOCUMENTS - 1, found)

    def match(self, terms: list[int]) -> Matches:
        count, distinct = len(self.lengths), list(dict.fromkeys(terms))
        words, documents, times = self.find(distinct).postings()
        weights = rarity_in_space(np.bincount(words, minlength=len(distinct)), count)
        damped = damping(self.lengths.values[documents], self._total_length / max(count, 1))
        bm25 = np.bincount(documents, weights[words] * saturated(times, damped), count)
        coverage = np.bincount(documents, weights[words], count) / (weights.sum() or 1)
        return Matches(bm25.astype(np.float32), coverage.astype(np.float32))
