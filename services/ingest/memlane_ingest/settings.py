"""The ingest worker's own settings."""

import os

from pydantic import Field

from memlane_core.config.settings import Settings


class IngestSettings(Settings):
    shards: int = Field(
        default=1,
        ge=1,
        le=1024,
        description="The number of shards. It must be the same for every ingest worker.",
    )
    embedding_threads: int = Field(
        default_factory=lambda: min(os.cpu_count() or 1, 8),
        ge=1,
        description="The threads that embed stored text. By default there is one for each core, "
        "up to 8.",
    )
    retention_days: int = Field(
        default=0,
        ge=0,
        le=100_000,
        description="Turns older than this are erased, in each space that has no setting of its "
        "own. 0 keeps them.",
    )
    sql_memory_mb: int = Field(
        default=2048, ge=256, description="The memory that one SQL query may use."
    )
