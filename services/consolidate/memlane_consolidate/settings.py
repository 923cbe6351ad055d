"""The consolidate worker's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class ConsolidateSettings(Settings):
    daily_tokens: int = Field(
        default=500_000, ge=0, description="Model tokens that sleep may use in a UTC day, in all."
    )
    model_calls: int | None = Field(
        default=None,
        ge=1,
        le=16,
        description="Sleep's calls at a time. Default: 4, or 1 for Ollama and LM Studio.",
    )

    @property
    def calls_at_once(self) -> int:
        local = (self.model or "").startswith(("ollama", "lm_studio"))
        return self.model_calls or (1 if local else 4)
