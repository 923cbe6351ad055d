"""Single words as the model read them in their sentence.

A text's one vector blurs its details. Its words are kept too, as codes of 256 bits: the fewer
bits two codes differ in, the closer the words are in meaning.
"""

from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

from memlane_core.base.arrays import Floats, Ints
from memlane_core.text.terms import RUN, fold, terms_of

Codes = NDArray[np.uint64]
BITS = 256
LANES = BITS // 64
NO_CODES: Codes = np.empty((0, LANES), np.uint64)
MOST_WORDS = 32
_SIMILARITY = np.linspace(1, -1, BITS + 1, dtype=np.float32)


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


def closest(asked: Codes, held: Codes, starts: Ints) -> Floats:
    """Return the similarity, from -1 to 1, of each asked word to each text's closest word.

    Each text's codes begin at its `starts` in `held`.
    """
    packed = numkong.hammings_pack(held.view(np.uint8))
    differing = np.asarray(numkong.hammings_packed(asked.view(np.uint8), packed))
    return np.asarray(_SIMILARITY.take(np.minimum.reduceat(differing, starts, axis=1)))
