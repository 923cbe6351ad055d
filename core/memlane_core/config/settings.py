"""Settings that every worker shares. A worker subclasses `Settings` for its own."""

from typing import Literal

from pydantic import Field, field_validator

from memlane.settings import ConnectionSettings


class Settings(ConnectionSettings):
    stream_replicas: int = Field(
        default=1, ge=1, le=5, description="How many copies of a new log a NATS cluster keeps."
    )
    lance_uri: str | None = Field(
        default=None, description="A shared folder or `s3://` URI for the Lance tables."
    )
    embedder: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="The embedding model: `multilingual`, an ONNX model's hub name or folder, or "
        "`litellm:` and a name.",
    )
    embedder_api_base: str | None = Field(
        default=None, description="The address of a litellm embedder."
    )
    embedder_api_key: str | None = Field(
        default=None,
        repr=False,
        description="The embedder's key, if it is not in the provider's own variable.",
    )
    embedder_pooling: Literal["mean", "cls"] = Field(
        default="mean",
        description="How an ONNX model's token vectors are combined: `mean` or `cls`.",
    )
    embedder_query_prefix: str = Field(
        default="", description="Text to put before each query, such as `query: ` for E5."
    )
    embedder_passage_prefix: str = Field(
        default="",
        description="Text to put before each stored passage, such as `passage: ` for E5.",
    )
    model: str | None = Field(default=None, description="The language model, by its litellm name.")
    model_api_base: str | None = Field(
        default=None, description="The address of the model's server."
    )
    model_api_key: str | None = Field(
        default=None,
        repr=False,
        description="The model's key, if it is not in the provider's own variable.",
    )
    model_timeout: float = Field(
        default=300, gt=0, description="The seconds for which the model may send nothing."
    )
    model_backoff: float = Field(
        default=2,
        ge=0,
        description="The seconds before a busy model is asked again. The wait doubles each time.",
    )
    model_idle_seconds: int = Field(
        default=900,
        ge=0,
        description="The chat proxy and the assistant each free 200 MB when they have not used the "
        "model for this time, and then need seconds to load it again. 0 turns that off.",
    )
    quiet_seconds: int = Field(
        default=120,
        ge=1,
        le=10**9,
        description="The seconds for which a thread must be quiet before the model reads it.",
    )
    log_format: Literal["console", "json"] = Field(
        default="console", description="How workers write their diagnostics: `console` or `json`."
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
