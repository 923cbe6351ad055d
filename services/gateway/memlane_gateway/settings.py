"""The gateway's own settings. Where it listens is in `memlane_core.config.address`."""

from pydantic import Field

from memlane_core.config.settings import Settings


class GatewaySettings(Settings):
    http_allowed_hosts: str = Field(
        default="",
        description="Host names that the gateway answers to besides loopback, separated by commas.",
    )
    http_allowed_origins: str = Field(
        default="",
        description="Other sites whose pages may call the gateway with a key, separated by commas.",
    )
    http_requests_per_minute: int = Field(
        default=30_000, ge=1, description="The rate limit for each key, at each gateway replica."
    )
    proxy_models: str = Field(
        default="",
        description="More litellm models for the chat proxy to offer, separated by commas.",
    )
    proxy_budget: int = Field(
        default=1_500,
        ge=1,
        le=100_000,
        description="The tokens of memory that are added to a chat request.",
    )
    proxy_deadline: float = Field(
        default=2,
        gt=0,
        le=25,
        description="The seconds after which the proxy answers without memory.",
    )
    proxy_redact: bool = Field(
        default=True,
        description="If this is false, the model sees pasted credentials. They never reach the "
        "log.",
    )
