"""An ONNX model in this process."""

import hashlib
import os

import numpy as np
from tokenizers import Tokenizer

from memlane.arrays import Floats
from memlane.embedding.files import model_files
from memlane.embedding.passages import model_key, windows
from memlane.settings import Settings
from memlane.vectors import Embedded, QueryVectors, quantise

_PASSAGE_TOKENS = 200
_OVERLAP_TOKENS = 20
_QUERY_TOKENS = 250
_QUERY_CHARACTERS = 3000


def key(settings: Settings) -> str:
    with model_files(settings.embedder)[0].open("rb") as file:
        weights = hashlib.file_digest(file, "sha256").hexdigest()
    reading = (settings.embedder_pooling, settings.embedder_passage_prefix)
    return model_key(settings.embedder, weights, *reading, _PASSAGE_TOKENS, _OVERLAP_TOKENS)


class LocalEmbedder:
    # An int8 model quantises each run as a whole, so batch mates would change a text's vector.
    batch_size = 1
    in_process = True

    def __init__(self, settings: Settings) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        graph, vocabulary = model_files(settings.embedder)
        options = onnxruntime.SessionOptions()
        # Callers bring their own threads; the runtime's would spin while idle.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
        self._inputs = {given.name for given in self._session.get_inputs()}
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._pooling = settings.embedder_pooling
        self._query_frame = self._frame(settings.embedder_query_prefix)
        self._passage_frame = self._frame(settings.embedder_passage_prefix)
        self.key = key(settings)

    def _frame(self, prefix: str) -> tuple[list[int], list[int]]:
        """The tokens that go before and after a text's own."""
        sample = self._tokenizer.encode("a")
        own = [n for n, special in enumerate(sample.special_tokens_mask) if not special]
        prefix_ids = self._tokenizer.encode(prefix, add_special_tokens=False).ids
        return sample.ids[: own[0]] + prefix_ids, sample.ids[own[-1] + 1 :]

    def _run(self, frame: tuple[list[int], list[int]], tokens: list[int]) -> Floats:
        ids = np.array([frame[0] + tokens + frame[1]], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        return np.asarray(states, np.float32)

    def _pooled(self, states: Floats) -> Floats:
        if states.ndim == 1:  # the model has done it
            return states
        return np.asarray(states[0] if self._pooling == "cls" else states.mean(axis=0))

    def query(self, text: str) -> QueryVectors:
        encoding = self._tokenizer.encode(text[:_QUERY_CHARACTERS], add_special_tokens=False)
        ids = encoding.ids[:_QUERY_TOKENS]
        states = self._run(self._query_frame, ids)
        pooled = self._pooled(states)
        # A token's vector compares with a passage's only where that is the mean of its tokens'.
        read = len(ids) if states.ndim > 1 and self._pooling == "mean" else 0
        tokens = np.atleast_2d(states)[len(self._query_frame[0]) :][:read]
        starts = np.array([start for start, _ in encoding.offsets[:read]], np.int64)
        return QueryVectors(pooled, tokens, starts)

    def texts(self, texts: list[str]) -> list[Embedded]:
        return [self._passages(text) for text in texts]

    def _passages(self, text: str) -> Embedded:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        tokens = encoding.ids
        cuts = windows(len(tokens), _PASSAGE_TOKENS, _OVERLAP_TOKENS)
        vectors = np.stack(
            [self._pooled(self._run(self._passage_frame, tokens[a:b])) for a, b in cuts]
        )
        if len(cuts) == 1:
            return Embedded([(0, len(text))], quantise(vectors))
        offsets = encoding.offsets
        return Embedded([(offsets[a][0], offsets[b - 1][1]) for a, b in cuts], quantise(vectors))
