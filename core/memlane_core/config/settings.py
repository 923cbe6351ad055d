"""Settings that every worker shares. A worker subclasses `Settings` for its own."""

from typing import Literal

from pydantic import Field, field_validator

from memlane.settings import ConnectionSettings


class Settings(ConnectionSettings):
    stream_replicas: int = Field(default=1, ge=1, le=5, description="Copies of a new log.")
    event_seconds: float = Field(
        default=15, ge=1, description="CPU time after which a worker counts as hung on one event."
    )
    lance_uri: str | None = Field(
        default=None, description="A shared folder or `s3://` URI for the Lance tables."
    )
    embedder: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="`multilingual`, an ONNX model's hub name or folder, or `litellm:` and a name.",
    )
    embedder_api_base: str | None = Field(default=None, description="A litellm embedder's address.")
    embedder_api_key: str | None = Field(
        default=None, repr=False, description="Its key, if not in the provider's own variable."
    )
    embedder_pooling: Literal["mean", "cls"] = Field(
        default="mean", description="How an ONNX model's token vectors become one."
    )
    embedder_query_prefix: str = Field(default="", description="Such as `query: ` for E5.")
    embedder_passage_prefix: str = Field(default="", description="Such as `passage: ` for E5.")
    model: str | None = Field(default=None, description="A litellm model name.")
    model_api_base: str | None = Field(default=None, description="That model's address.")
    model_api_key: str | None = Field(
        default=None, repr=False, description="Its key, if not in the provider's own variable."
    )
    model_timeout: float = Field(
        default=300, gt=0, description="Seconds for which the model may send nothing."
    )
    model_backoff: float = Field(
        default=2, ge=0, description="Seconds before a busy model is asked again. It doubles."
    )
    quiet_seconds: int = Field(
        default=120,
        ge=1,
        le=10**9,
        description="How long a thread must be quiet before the model reads it.",
    )
    log_format: Literal["console", "json"] = Field(
        default="console", description="How workers write their diagnostics."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="`debug` adds a line for each request."
    )

    @field_validator("embedder_pooling", "log_format", "log_level", mode="before")
    @classmethod
    def _in_any_case(cls, choice: object) -> object:
        return choice.strip().lower() if isinstance(choice, str) else choice


def split_list(setting: str) -> list[str]:
    """Return the items of a comma-separated setting."""
    return [item for part in setting.split(",") if (item := part.strip())]
