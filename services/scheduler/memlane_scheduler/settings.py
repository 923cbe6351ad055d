"""The scheduler's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class SchedulerSettings(Settings):
    auto_sleep: bool = Field(
        default=True, description="Off: sleep, extraction and upkeep run only when asked."
    )
    sleep_seconds: int = Field(
        default=6 * 3600, ge=1, le=10**9, description="Between sleeps of a space with news."
    )
    upkeep_seconds: int = Field(
        default=24 * 3600, ge=1, le=10**9, description="Between upkeeps of a space."
    )
