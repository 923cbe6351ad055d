"""The recall worker's own settings."""

from pydantic import Field, FilePath

from memlane.settings import Settings


class RecallSettings(Settings):
    recall_cache_mb: int = Field(
        default=1024, ge=1, description="For indexes; the least recently used spaces leave first."
    )
    ranker_weights: FilePath | None = Field(
        default=None, description="Weights from `bench/fit_ranker.py`, in place of those shipped."
    )
