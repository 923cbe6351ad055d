"""The consolidate worker's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class ConsolidateSettings(Settings):
    daily_tokens: int = Field(
        default=500_000, ge=0, description="Model tokens that sleep may use in a UTC day, in all."
    )
    model_timeout: float = Field(
        default=120, gt=0, description="Seconds that sleep waits for a model's reply."
    )
    model_backoff: float = Field(
        default=2, ge=0, description="Seconds before sleep asks a busy model again. It doubles."
    )
