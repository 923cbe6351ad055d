"""The gateway's own settings. Where it listens is in `memlane_core.config.address`."""

from pydantic import Field

from memlane_core.config.settings import Settings


class GatewaySettings(Settings):
    http_allowed_hosts: str = Field(
        default="", description="Host names besides loopback that it answers to, with commas."
    )
    http_allowed_origins: str = Field(
        default="", description="Other sites whose pages may call it with a key, with commas."
    )
    http_requests_per_minute: int = Field(
        default=30_000, ge=1, description="For each key, at each gateway replica."
    )
    proxy_models: str = Field(
        default="", description="More litellm models that the chat proxy offers, with commas."
    )
    proxy_budget: int = Field(
        default=1_500, ge=1, le=100_000, description="Tokens of memory added to a chat request."
    )
    proxy_deadline: float = Field(
        default=2, gt=0, le=25, description="Seconds until the proxy answers without memory."
    )
    proxy_idle_seconds: int = Field(
        default=900,
        ge=0,
        description="An unused proxy frees 200 MB after this, and then needs seconds to load. "
        "0: never.",
    )
    proxy_redact: bool = Field(
        default=True, description="Off: the model sees pasted credentials. The log never does."
    )
