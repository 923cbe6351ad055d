"""Turning text into vectors, with a local ONNX model or through litellm."""

from typing import Protocol

from memlane_core.config.settings import Settings
from memlane_core.index.vectors import Embedded, QueryVectors

_REMOTE = "litellm:"


class Embedder(Protocol):
    """Blocking, and safe to call from several threads. A vector depends on its text alone."""

    key: str
    """Differs whenever vectors would, so that those of two models never mix."""

    batch_size: int
    """How many texts are worth giving to one call."""

    in_process: bool
    """It computes here, so that a short query takes about a millisecond and never waits."""

    def query(self, text: str) -> QueryVectors: ...

    def texts(self, texts: list[str]) -> list[Embedded]: ...


def key(settings: Settings) -> str:
    """The embedder's `key`, without loading it."""
    if settings.embedder.startswith(_REMOTE):
        from memlane_core.index.embedding import remote

        return remote.key(settings.embedder.removeprefix(_REMOTE), settings)
    from memlane_core.index.embedding import local

    return local.key(settings)


def load(settings: Settings, threads: int = 1) -> Embedder:
    """`threads` share the work on one text. For many texts, a thread each does better."""
    if settings.embedder.startswith(_REMOTE):
        from memlane_core.index.embedding.remote import RemoteEmbedder

        return RemoteEmbedder(settings.embedder.removeprefix(_REMOTE), settings)
    from memlane_core.index.embedding.local import LocalEmbedder

    return LocalEmbedder(settings, threads)
