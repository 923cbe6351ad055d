"""The recall worker's own settings."""

import os

from pydantic import Field, FilePath

from memlane_core.config.settings import Settings


class RecallSettings(Settings):
    recall_cache_mb: int = Field(
        default=1024, ge=1, description="For indexes; the least recently used spaces leave first."
    )
    query_threads: int = Field(
        default_factory=lambda: min(os.cpu_count() or 1, 2),
        ge=1,
        description="For embedding one query. Default: 2. Set 1 with a replica for each core.",
    )
    query_table: bool = Field(
        default=True,
        description="Embed `recall`'s query from a table of tokens, if the embedder has one.",
    )
    reranker: str | None = Field(
        default=None, description="A litellm rerank model, for a second opinion on `recall`."
    )
    reranker_api_base: str | None = Field(default=None, description="That model's address.")
    reranker_api_key: str | None = Field(
        default=None, repr=False, description="Its key, if not in the provider's own variable."
    )
    rerank_seconds: float = Field(
        default=1, gt=0, le=4, description="How long it may take before recall goes on without it."
    )
    ranker_weights: FilePath | None = Field(
        default=None, description="Weights from `./run train ranker.fit`, to use instead."
    )
