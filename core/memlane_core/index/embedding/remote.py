"""Any embedding model that litellm reaches."""

import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import tenacity

from memlane.errors import Unavailable
from memlane_core.base.batches import batched
from memlane_core.base.hashing import digest
from memlane_core.config.settings import Settings
from memlane_core.index.embedding.passages import model_key, windows
from memlane_core.index.vectors import Embedded, QueryVectors, Vector, quantise
from memlane_core.index.word_vectors import BITS
from memlane_core.llm.errors import ModelBusy, ModelError, ModelRefused
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.providers import Endpoint
from memlane_core.llm.search_models import embed

_PASSAGE_CHARACTERS = 1000
_OVERLAP_CHARACTERS = 100
_QUERY_SECONDS = 3
_CALL_SECONDS = 120
_REMEMBERED = 4096
_ATTEMPTS = 6


def key(model: str, settings: Settings) -> str:
    shape = (settings.embedder_passage_prefix, _PASSAGE_CHARACTERS, _OVERLAP_CHARACTERS)
    return model_key(model, model, *shape, BITS)


class RemoteEmbedder:
    batch_size = 32  # Text Embeddings Inference takes no more.
    in_process = False

    def __init__(self, model: str, settings: Settings) -> None:
        import_litellm()
        self._endpoint = Endpoint(model, settings.embedder_api_base, settings.embedder_api_key)
        self._settings = settings
        self._queries = ThreadPoolExecutor(8)
        self._recent: OrderedDict[int, Vector] = OrderedDict()
        self._lock = threading.Lock()
        self.key = key(model, settings)

    def _ask(self, inputs: list[str]) -> list[Vector]:
        return list(quantise(np.array(embed(self._endpoint, inputs, _CALL_SECONDS), np.float32)))

    def _accepted(self, inputs: list[str]) -> list[Vector]:
        """Halve a batch that the server refuses, and then the text that it refuses.

        Servers differ in how many texts and tokens they take, and in how they say so.
        """
        try:
            return self._ask(inputs)
        except ModelRefused:
            self._ask(["."])  # If this fails too, the texts are not to blame.
        half = len(inputs) // 2
        if half:
            return self._accepted(inputs[:half]) + self._accepted(inputs[half:])
        [text] = inputs
        return self._accepted([text[: len(text) // 2]]) if text else self._ask(["."])

    def _remembered(self, inputs: list[str]) -> list[Vector]:
        """Embed a batch. What was accepted is not sent again when a later batch fails."""
        keys = [digest(text) for text in inputs]
        with self._lock:
            found = {key: self._recent[key] for key in keys if key in self._recent}
        if new := {key: text for key, text in zip(keys, inputs, strict=True) if key not in found}:
            found.update(zip(new, self._accepted(list(new.values())), strict=True))
        with self._lock:
            self._recent.update(found)
            while len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return [found[key] for key in keys]

    def query(self, text: str) -> QueryVectors:
        asked = self._settings.embedder_query_prefix + text[:_PASSAGE_CHARACTERS]
        # The call goes on after recall has stopped waiting, because Ollama gives up loading a
        # model when its client hangs up.
        call = self._queries.submit(self._accepted, [asked])
        try:
            vectors = np.stack(call.result(_QUERY_SECONDS)).astype(np.float32)
        except TimeoutError:
            call.cancel()
            raise Unavailable(f"The embedder did not answer within {_QUERY_SECONDS} s.") from None
        except ModelError as error:
            raise Unavailable(f"The embedder failed. {error}") from None
        return QueryVectors(vectors[0], vectors[:0], np.empty(0, np.int64))

    def texts(self, texts: list[str]) -> list[Embedded]:
        cuts = [windows(len(text), _PASSAGE_CHARACTERS, _OVERLAP_CHARACTERS) for text in texts]
        prefix = self._settings.embedder_passage_prefix
        inputs = [prefix + text[a:b] for text, own in zip(texts, cuts, strict=True) for a, b in own]
        # A job of many batches waits out a rate limit. A small one is its caller's to repeat.
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ModelBusy),
            wait=tenacity.wait_exponential(multiplier=self._settings.model_backoff, max=30),
            stop=tenacity.stop_after_attempt(_ATTEMPTS if len(texts) > self.batch_size else 1),
            reraise=True,
        )
        batches = batched(inputs, self.batch_size)
        vectors = (vector for batch in batches for vector in patiently(self._remembered, batch))
        try:
            return [Embedded(own, np.stack(list(islice(vectors, len(own))))) for own in cuts]
        except ModelError as error:
            raise Unavailable(f"The embedder failed. {error}") from None
