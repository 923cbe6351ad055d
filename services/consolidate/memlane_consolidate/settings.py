"""The consolidate worker's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class ConsolidateSettings(Settings):
    daily_tokens: int = Field(
        default=500_000, ge=0, description="Model tokens that sleep may use in a UTC day, in all."
    )
