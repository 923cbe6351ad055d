"""An ONNX model in this process."""

import hashlib

import numpy as np
from tokenizers import Encoding, Tokenizer

from memlane_core.base.arrays import Floats, Ints
from memlane_core.config.settings import Settings
from memlane_core.index.embedding.files import full_name, model_files, separate_weights
from memlane_core.index.embedding.passages import gists, model_key, windows
from memlane_core.index.embedding.session import open_session
from memlane_core.index.vectors import Embedded, QueryVectors, quantise
from memlane_core.index.word_vectors import BITS, MOST_WORDS, NO_CODES, word_codes

_WHOLE_TOKENS = 200
_OPENING_TOKENS = 128
_STRETCH_TOKENS = 250
_OVERLAP_TOKENS = 12
_QUERY_TOKENS = 250
_QUERY_CHARACTERS = 3000

Frame = tuple[list[int], list[int]]


def key(settings: Settings) -> str:
    graph = model_files(settings.embedder)[0]
    with (separate_weights(graph) or graph).open("rb") as file:
        weights = hashlib.file_digest(file, "sha256").hexdigest()
    reading = (settings.embedder_pooling, settings.embedder_passage_prefix)
    cutting = (_WHOLE_TOKENS, _OPENING_TOKENS, _STRETCH_TOKENS, _OVERLAP_TOKENS, "whole words")
    return model_key(full_name(settings.embedder), weights, *reading, *cutting, BITS, MOST_WORDS)


class LocalEmbedder:
    # An int8 model quantises a batch as a whole, so a text's vector would depend on the other
    # texts.
    batch_size = 1
    in_process = True

    def __init__(self, settings: Settings, threads: int) -> None:
        graph, vocabulary = model_files(settings.embedder)
        self._session = open_session(graph, threads)
        self._inputs = {given.name for given in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._pooling = settings.embedder_pooling
        self._query_frame = self._frame(settings.embedder_query_prefix)
        self._passage_frame = self._frame(settings.embedder_passage_prefix)
        self.key = key(settings)
        self.query_key = model_key(settings.embedder, self.key, settings.embedder_query_prefix)
        """Differs whenever the vectors of queries would."""

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _frame(self, prefix: str) -> Frame:
        """Return the tokens that go before and after a text's own."""
        sample = self._tokenizer.encode("a")
        own = [n for n, special in enumerate(sample.special_tokens_mask) if not special]
        prefix_ids = self._encode(prefix).ids
        return sample.ids[: own[0]] + prefix_ids, sample.ids[own[-1] + 1 :]

    def _run(self, frame: Frame, tokens: list[int]) -> Floats:
        return np.asarray(self._run_batch(frame, [tokens])[0])

    def _run_batch(self, frame: Frame, batch: list[list[int]]) -> Floats:
        ids = np.array([frame[0] + tokens + frame[1] for tokens in batch], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        return np.asarray(states, np.float32)

    def _pooled(self, states: Floats) -> Floats:
        if states.ndim == 1:  # The model has already pooled them.
            return states
        return np.asarray(states[0] if self._pooling == "cls" else states.mean(axis=0))

    def _tokens(self, frame: Frame, states: Floats, encoding: Encoding) -> tuple[Floats, Ints]:
        """Return the vectors of a text's first tokens, and where in the text each starts."""
        # Token vectors can be compared with a passage's vector only if that is the mean of its
        # tokens.
        if states.ndim == 1 or self._pooling != "mean":
            return np.empty((0, states.shape[-1]), np.float32), np.empty(0, np.int64)
        own = states[len(frame[0]) : len(states) - len(frame[1])]
        return own, np.array([start for start, _ in encoding.offsets[: len(own)]], np.int64)

    @property
    def vocabulary(self) -> list[str]:
        """The tokens, in the order of their ids."""
        ids = self._tokenizer.get_vocab()
        return sorted(ids, key=ids.__getitem__)

    def query_tokens(self, text: str) -> Encoding:
        encoding = self._encode(text[:_QUERY_CHARACTERS])
        encoding.truncate(_QUERY_TOKENS)
        return encoding

    def query(self, text: str) -> QueryVectors:
        encoding = self.query_tokens(text)
        states = self._run(self._query_frame, encoding.ids)
        return QueryVectors(
            self._pooled(states), *self._tokens(self._query_frame, states, encoding)
        )

    def query_batch(self, batch: list[list[int]]) -> tuple[Floats, Floats]:
        """Return the pooled and the token vectors of queries of equal length, for training.

        It is quicker than `query`, but each vector depends slightly on the rest of the batch.
        """
        states, (before, after) = self._run_batch(self._query_frame, batch), self._query_frame
        return states.mean(axis=1), states[:, len(before) : states.shape[1] - len(after)]

    def texts(self, texts: list[str]) -> list[Embedded]:
        return [self._passages(text) for text in texts]

    def _passages(self, text: str) -> Embedded:
        """Embed a text. After a long text's opening, only its new keywords are read."""
        encoding, frame = self._encode(text), self._passage_frame
        ids, spans, later = encoding.ids, [(0, len(text))], []
        if len(ids) > _WHOLE_TOKENS:
            ids, spans = ids[:_OPENING_TOKENS], _stretches(encoding)
            later = gists(text[start:end] for start, end in spans)[1:]
        pooled = [self._pooled(opening := self._run(frame, ids))]
        for gist in later:
            own = self._encode(gist).ids[:_STRETCH_TOKENS]
            pooled.append(self._pooled(self._run(frame, own)) if own else pooled[-1])
        tokens, starts = self._tokens(frame, opening, encoding)
        words = word_codes(text[: spans[0][1]], tokens, starts) if len(tokens) else NO_CODES
        read = QueryVectors(pooled[0], tokens, starts)
        return Embedded(spans, quantise(np.stack(pooled)), words, opening=read)


def _stretches(encoding: Encoding) -> list[tuple[int, int]]:
    """Return the character ranges of a long text's opening and of the stretches that follow it."""
    offsets, rest = encoding.offsets, _OPENING_TOKENS - _OVERLAP_TOKENS
    later = windows(len(offsets) - rest, _STRETCH_TOKENS, _OVERLAP_TOKENS)
    cuts = [(0, _OPENING_TOKENS), *((rest + a, rest + b) for a, b in later)]
    return [(offsets[a][0], offsets[b - 1][1]) for a, b in cuts]
