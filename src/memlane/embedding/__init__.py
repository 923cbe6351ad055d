"""Turning text into vectors, with a local ONNX model or through litellm."""

from typing import Protocol

from memlane.settings import Settings
from memlane.vectors import Embedded, Vector

_REMOTE = "litellm:"


class Embedder(Protocol):
    """Blocking, and safe to call from several threads. A vector depends on its text alone."""

    key: str
    """Differs whenever vectors would, so that those of two models never mix."""

    batch_size: int
    """How many texts are worth giving to one call."""

    def query(self, text: str) -> Vector: ...

    def texts(self, texts: list[str]) -> list[Embedded]: ...


def load(settings: Settings) -> Embedder:
    if settings.embedder.startswith(_REMOTE):
        from memlane.embedding.remote import RemoteEmbedder

        return RemoteEmbedder(settings.embedder.removeprefix(_REMOTE), settings)
    from memlane.embedding.local import LocalEmbedder

    return LocalEmbedder(settings)
