"""The recall worker's own settings."""

import os

from pydantic import Field

from memlane_core.config.settings import Settings


class RecallSettings(Settings):
    recall_cache_mb: int = Field(
        default=1024,
        ge=1,
        description="The memory for recall's indexes. The least recently used spaces are dropped "
        "first.",
    )
    query_threads: int = Field(
        default_factory=lambda: min(os.cpu_count() or 1, 2),
        ge=1,
        description="The threads that embed one query. The default is 2. Use 1 if you run a "
        "replica for each core.",
    )
    reranker: str | None = Field(
        default=None, description="A litellm rerank model that reorders the hits of `recall`."
    )
    reranker_api_base: str | None = Field(
        default=None, description="The address of the reranker's server."
    )
    reranker_api_key: str | None = Field(
        default=None,
        repr=False,
        description="The reranker's key, if it is not in the provider's own variable.",
    )
    rerank_seconds: float = Field(
        default=1,
        gt=0,
        le=4,
        description="How long the reranker may take before recall goes on without it.",
    )
