"""The scheduler's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class SchedulerSettings(Settings):
    auto_sleep: bool = Field(
        default=True,
        description="If this is false, sleep, extraction and upkeep run only when you ask.",
    )
    sleep_seconds: int = Field(
        default=6 * 3600,
        ge=1,
        le=10**9,
        description="The time between sleeps of a space that has something new.",
    )
    upkeep_seconds: int = Field(
        default=24 * 3600, ge=1, le=10**9, description="The time between upkeep runs of a space."
    )
