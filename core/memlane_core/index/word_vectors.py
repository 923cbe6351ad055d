"""Single words as the model read them in their sentence.

A text's one vector blurs its details. Its words are kept too, as codes of 256 bits: the fewer
bits two codes differ in, the closer the words are in meaning.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memlane_core.base.arrays import Floats, Ints
from memlane_core.text.terms import RUN, fold, terms_of

Codes = NDArray[np.uint64]
BITS = 256
LANES = BITS // 64
NO_CODES: Codes = np.empty((0, LANES), np.uint64)
MOST_WORDS = 32


def word_vectors(tokens: Floats, starts: Ints, spans: Sequence[tuple[int, int]]) -> Floats:
    """Return the mean of the tokens that start in each span, or zeros where none does."""
    bounds = np.array(spans, np.int64).reshape(-1, 2)
    inside = ((bounds[:, :1] <= starts) & (starts < bounds[:, 1:])).astype(np.float32)
    return np.asarray(inside @ tokens / np.maximum(inside.sum(axis=1, keepdims=True), 1))


def codes(vectors: Floats) -> Codes:
    """Fold each vector into `BITS` dimensions, and keep the signs."""
    wrapped = np.zeros((len(vectors), BITS), np.float32)
    for start in range(0, vectors.shape[1], BITS):
        part = vectors[:, start : start + BITS]
        wrapped[:, : part.shape[1]] += part
    return np.packbits(wrapped > 0, axis=1).view(np.uint64)


def word_codes(passage: str, tokens: Floats, starts: Ints) -> Codes:
    """Return the codes of a passage's distinct keywords.

    Of many, those with the longest vectors are kept.
    """
    spans: dict[str, tuple[int, int]] = {}
    for run in RUN.finditer(passage):
        if terms_of(folded := fold(run[0])):
            spans.setdefault(folded, run.span())
    vectors = word_vectors(tokens, starts, [*spans.values()])
    if len(vectors) > MOST_WORDS:
        stress = np.einsum("ij,ij->i", vectors, vectors)
        vectors = vectors[np.argsort(-stress, kind="stable")[:MOST_WORDS]]
    return codes(vectors)


class PackedWords:
    """The word codes of several texts, laid out for comparison.

    Each text's codes begin at its `starts`.
    """

    def __init__(self, held: Codes, starts: Ints) -> None:
        self._lanes = np.ascontiguousarray(held.T)
        self._starts = starts

    def closest(self, asked: Codes) -> Floats:
        """Return the similarity, from -1 to 1, of each asked word to each text's closest word."""
        # A byte overflows only if all 256 bits differ, which no two words of a model do.
        differing = np.zeros((len(asked), self._lanes.shape[1]), np.uint8)
        for own, held in zip(asked.T, self._lanes, strict=True):
            differing += np.bitwise_count(own[:, None] ^ held)
        fewest = np.minimum.reduceat(differing, self._starts, axis=1)
        return np.asarray(1 - fewest.astype(np.float32) * np.float32(2 / BITS))
