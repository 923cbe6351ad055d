"""Any embedding model that litellm reaches."""

from itertools import islice

import numpy as np

from memlane.errors import Unavailable
from memlane_core.config.settings import Settings
from memlane_core.index.embedding.passages import model_key, windows
from memlane_core.index.vectors import Embedded, QueryVectors, Vector, quantise
from memlane_core.index.word_vectors import BITS
from memlane_core.llm.offline import import_litellm

_PASSAGE_CHARACTERS = 1000
_OVERLAP_CHARACTERS = 100


def key(model: str, settings: Settings) -> str:
    shape = (settings.embedder_passage_prefix, _PASSAGE_CHARACTERS, _OVERLAP_CHARACTERS)
    return model_key(model, model, *shape, BITS)


class RemoteEmbedder:
    batch_size = 64
    in_process = False

    def __init__(self, model: str, settings: Settings) -> None:
        self._litellm = import_litellm()
        self._model = model
        self._settings = settings
        self.key = key(model, settings)

    def _ask(self, inputs: list[str], timeout: float) -> Vector:
        try:
            reply = self._litellm.embedding(
                model=self._model,
                # Providers refuse a blank text.
                input=[text if text.strip() else "." for text in inputs],
                api_base=self._settings.embedder_api_base,
                timeout=timeout,
                max_retries=0,
            )
        except Exception as error:  # noqa: BLE001  (each provider has its own)
            # Providers quote the input in their messages, so only the kind is passed on.
            raise Unavailable(
                f"The embedder {self._model} failed: {type(error).__name__}"
            ) from None
        if len(reply.data) != len(inputs):
            raise Unavailable(f"The embedder {self._model} did not answer for every text.")
        ordered = sorted(reply.data, key=lambda item: item["index"])
        return quantise(np.array([item["embedding"] for item in ordered], np.float32))

    def query(self, text: str) -> QueryVectors:
        asked = self._settings.embedder_query_prefix + text[:_PASSAGE_CHARACTERS]
        vectors = self._ask([asked], timeout=3).astype(np.float32)
        return QueryVectors(vectors[0], vectors[:0], np.empty(0, np.int64))

    def texts(self, texts: list[str]) -> list[Embedded]:
        cuts = [windows(len(text), _PASSAGE_CHARACTERS, _OVERLAP_CHARACTERS) for text in texts]
        prefix = self._settings.embedder_passage_prefix
        inputs = [prefix + text[a:b] for text, own in zip(texts, cuts, strict=True) for a, b in own]
        vectors = (
            vector
            for start in range(0, len(inputs), self.batch_size)
            for vector in self._ask(inputs[start : start + self.batch_size], timeout=60)
        )
        return [Embedded(own, np.stack(list(islice(vectors, len(own))))) for own in cuts]
