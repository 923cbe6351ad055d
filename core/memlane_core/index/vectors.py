"""Vectors as they are stored, announced and searched: int8, one for each passage of a text."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numkong
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from memlane_core.base.arrays import Floats, GrowableArray, HashIndex, Ints
from memlane_core.index.sentence_rows import Sentences, SentenceSet, to_columns
from memlane_core.index.word_vectors import LANES, NO_CODES, Codes

Vector = NDArray[np.int8]
_TELLING_TEXTS = 256
_SPARE = 1.25
COLD = 0x5C01D5C01D5C01D5
"""A cold turn keeps what was found in its sentences, under its digest XOR this number."""


class QueryVectors(NamedTuple):
    """A query's vector and, where the model gives them, its tokens' with where each starts."""

    pooled: Floats
    tokens: Floats
    starts: Ints


class Embedded(NamedTuple):
    """A text's passages, as ranges of characters, a vector for each, and the first one's words."""

    spans: list[tuple[int, int]]
    vectors: Vector
    words: Codes = NO_CODES
    sentences: Sentences = Sentences()
    opening: QueryVectors | None = None
    """The first passage's token vectors, which are not stored."""


def quantise(vectors: Floats) -> Vector:
    """Use the whole range for each vector. Only direction matters, so the scale is dropped."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-12)
    return np.asarray(np.rint(vectors * (127 / largest)), np.int8)


def to_batch(digests: Sequence[int], texts: Sequence[Embedded]) -> pa.RecordBatch:
    """Make one row for each text, so that its passages are stored together or not at all."""
    matrix = np.concatenate([text.vectors for text in texts])
    spans = np.array([span for text in texts for span in text.spans], np.int32)
    offsets = pa.array(np.cumsum([0, *(len(text.spans) for text in texts)]), pa.int32())
    vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    words = np.concatenate([text.words for text in texts]).ravel()
    word_offsets = pa.array(np.cumsum([0, *(text.words.size for text in texts)]), pa.int32())
    return pa.record_batch(
        {
            "digest": pa.array(digests, pa.int64()),
            "starts": pa.ListArray.from_arrays(offsets, spans[:, 0]),
            "ends": pa.ListArray.from_arrays(offsets, spans[:, 1]),
            "vectors": pa.ListArray.from_arrays(offsets, vectors),
            "words": pa.ListArray.from_arrays(word_offsets, words),
            **to_columns([text.sentences for text in texts]),
        }
    )


def cooled(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Return the rows without their passages, as they are kept for cold turns."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns["digest"] = pa.array(batch["digest"].to_numpy() ^ COLD)
    for name in ("starts", "ends", "vectors", "words"):
        columns[name] = pa.array([[]] * len(batch), batch[name].type)
    return pa.record_batch(columns)


def to_bytes(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return bytes(sink.getvalue())


def from_bytes(data: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(data).read_next_batch()


def _inverse_norms(matrix: Vector) -> Floats:
    squares = np.asarray(numkong.dot(matrix, matrix)) if len(matrix) else np.empty(0)
    return np.asarray(1 / np.sqrt(np.maximum(squares, 1)), np.float32)


def inverse_norm(vector: Vector) -> float:
    return 1 / math.sqrt(cast(float, numkong.dot(vector, vector)) or 1)


class VectorSet:
    """Searches vectors exactly. Dot products are integers, so every replica gets the same scores.

    Each text has a vector id. Its passages are the rows `offsets[id]` to `offsets[id + 1]`.
    """

    def __init__(self) -> None:
        self._ids = HashIndex()
        self.digests = GrowableArray(np.int64)
        self.offsets = GrowableArray(np.int64)
        self.offsets.extend([0])
        self.spans = GrowableArray(np.int32, 2)
        self.inverse_norms = GrowableArray(np.float32)
        self.matrix = GrowableArray(np.int8, 0)
        self.words = GrowableArray(np.uint64, LANES)
        self.word_offsets = GrowableArray(np.int64)
        self.word_offsets.extend([0])
        self.sentences = SentenceSet()
        self._has_one_passage_each = True

    def __len__(self) -> int:
        return len(self.digests)

    @property
    def nbytes(self) -> int:
        parts = (
            self._ids,
            self.digests,
            self.offsets,
            self.spans,
            self.inverse_norms,
            self.matrix,
            self.words,
            self.word_offsets,
            self.sentences,
        )
        return sum(part.nbytes for part in parts)

    def vector_ids(self, digests: Ints) -> Ints:
        return self._ids.get_many(digests)

    def add(self, batch: pa.RecordBatch, *, expected: int = 0) -> None:
        """Add texts. Room for the `expected` total is reserved at once, to avoid copying as they
        come.
        """
        digests = batch["digest"].to_numpy()
        _, firsts = np.unique(digests, return_index=True)
        new = np.sort(firsts[self.vector_ids(digests[firsts]) < 0])
        if not len(new):
            return
        if len(new) < len(digests):
            batch, digests = batch.take(new), digests[new]
        passages = batch["vectors"].flatten()
        matrix = passages.flatten().to_numpy().reshape(-1, passages.type.list_size)
        if not len(self):
            self.matrix = GrowableArray(np.int8, matrix.shape[1])
        words = batch["words"].flatten().to_numpy().reshape(-1, LANES)
        if not len(self) and expected > len(digests) >= _TELLING_TEXTS:
            scale = _SPARE * expected / len(digests)
            self.matrix.reserve(int(scale * len(matrix)))
            self.words.reserve(int(scale * len(words)))
        self._ids.put_many(digests, np.arange(len(self), len(self) + len(digests)))
        self.digests.extend(digests)
        lengths = batch["vectors"].value_lengths().to_numpy()
        self._has_one_passage_each &= bool((lengths == 1).all())
        self.offsets.extend(len(self.matrix) + lengths.cumsum())
        self.spans.extend(
            np.stack([batch[end].flatten().to_numpy() for end in ("starts", "ends")], 1)
        )
        self.inverse_norms.extend(_inverse_norms(matrix))
        self.matrix.extend(matrix)
        counts = batch["words"].value_lengths().to_numpy() // LANES
        self.word_offsets.extend(len(self.words) + counts.cumsum())
        self.words.extend(words)
        self.sentences.add(batch)

    def cosines(self, query: Vector) -> Floats:
        """Return the query's cosine with each passage."""
        cosines = np.empty(len(self.matrix), np.float32)
        if len(cosines):
            numkong.cdist(query[None], self.matrix.values, metric="dot", out=cosines[None])
        cosines *= self.inverse_norms.values
        cosines *= inverse_norm(query)
        return cosines

    def mutual(self, rows: Ints) -> Floats:
        """Return the cosine of each pair of a few passages."""
        matrix, scale = self.matrix.values.take(rows, axis=0), self.inverse_norms.values[rows]
        dots = numkong.dots_packed(matrix, numkong.dots_pack(matrix, dtype="int8"))
        return np.asarray(np.asarray(dots).astype(np.float32) * scale * scale[:, None])

    def best_of_texts(self, cosines: Floats) -> Floats:
        """Reduce a value for each passage to the highest value for each text.

        The value for a text that has no passages means nothing.
        """
        if self._has_one_passage_each:
            return cosines
        padded = np.append(cosines, np.float32(-1))
        return np.maximum.reduceat(padded, self.offsets.values[:-1])

    def likeness(self, query: Vector) -> Floats:
        """Return, for each text, the query's cosine with its closest passage."""
        return self.best_of_texts(self.cosines(query))

    def passages(self, vector_id: int) -> slice:
        return slice(*self.offsets.values[vector_id : vector_id + 2].tolist())
