"""Turning text into vectors, with a local ONNX model or through litellm."""

from typing import Protocol

from memlane_core.config.settings import Settings
from memlane_core.index.vectors import Embedded, QueryVectors

_REMOTE = "litellm:"


class Embedder(Protocol):
    """Turns texts into vectors.

    Calls block and are thread-safe, and a vector depends on its text alone.
    """

    key: str
    """A name that differs whenever the vectors would, so that those of two models never mix."""

    batch_size: int
    """How many texts are worth giving to one call."""

    in_process: bool
    """Whether it runs in this process, where a short query takes about a millisecond."""

    def query(self, text: str) -> QueryVectors: ...

    def texts(self, texts: list[str]) -> list[Embedded]: ...


def key(settings: Settings) -> str:
    """Return the embedder's `key` without loading it."""
    if settings.embedder.startswith(_REMOTE):
        from memlane_core.index.embedding import remote

        return remote.key(settings.embedder.removeprefix(_REMOTE), settings)
    from memlane_core.index.embedding import local

    return local.key(settings)


def load(settings: Settings, threads: int = 1) -> Embedder:
    """Load the embedder. Its `threads` share the work on one text, not on several."""
    if settings.embedder.startswith(_REMOTE):
        from memlane_core.index.embedding.remote import RemoteEmbedder

        return RemoteEmbedder(settings.embedder.removeprefix(_REMOTE), settings)
    from memlane_core.index.embedding.local import LocalEmbedder

    return LocalEmbedder(settings, threads)
