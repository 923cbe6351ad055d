"""The consolidate worker's settings."""

from pydantic import Field

from memlane_core.config.settings import Settings


class ConsolidateSettings(Settings):
    daily_tokens: int = Field(
        default=500_000,
        ge=0,
        description="The model tokens that sleep may use in one UTC day, over all spaces.",
    )
    model_calls: int | None = Field(
        default=None,
        ge=1,
        le=16,
        description="How many calls sleep makes at once. The default is 4, or 1 for Ollama and LM"
        " Studio.",
    )

    @property
    def calls_at_once(self) -> int:
        local = (self.model or "").startswith(("ollama", "lm_studio"))
        return self.model_calls or (1 if local else 4)
