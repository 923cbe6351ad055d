"""Settings that every part shares. A worker subclasses `Settings` for its own."""

from pathlib import Path
from typing import Literal, Self

from dotenv.parser import parse_stream
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from memlane.errors import InvalidRequest
from memlane.home import Home


class Settings(BaseSettings):
    """Each is read from `MEMLANE_<NAME>`: in the environment, else in the home's settings.env."""

    model_config = SettingsConfigDict(
        env_prefix="MEMLANE_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    nats_url: str | None = Field(
        default=None,
        repr=False,
        description="An outside NATS server, or several separated by commas.",
    )
    nats_credentials: Path | None = Field(default=None, description="Its `.creds` file.")
    nats_ca: Path | None = Field(default=None, description="The CA that signed its certificate.")
    nats_certificate: Path | None = Field(default=None, description="A TLS client certificate.")
    nats_key: Path | None = Field(default=None, description="That certificate's key.")
    stream_replicas: int = Field(default=1, ge=1, le=5, description="Copies of a new log.")
    lance_uri: str | None = Field(
        default=None, description="A shared folder or `s3://` URI for the Lance tables."
    )
    embedder: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="An ONNX model's hub name or folder, or `litellm:` and an embedding model.",
    )
    embedder_api_base: str | None = Field(default=None, description="A litellm embedder's address.")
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

    @classmethod
    def load(cls, home: Home | None = None) -> Self:
        file = (home or Home.from_environment()).settings_file
        _check(file)
        try:
            return cls(_env_file=file)  # type: ignore[call-arg]
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]).upper()
            raise InvalidRequest(f"MEMLANE_{name}: {problem['msg']}") from None


def _check(file: Path) -> None:
    """dotenv passes over a line that it cannot read, which would leave a default in force."""
    try:
        with file.open(encoding="utf-8-sig") as text:
            lines = list(parse_stream(text))
    except FileNotFoundError:
        return
    except UnicodeError:
        raise InvalidRequest(f"{file} is not UTF-8; save it as UTF-8.") from None
    except OSError as error:
        raise InvalidRequest(f"Cannot read {file}: {error.strerror}.") from None
    for line in lines:
        if line.error or (line.key and line.value is None):
            # A statement starts with the blank lines before it.
            written, number = line.original
            number += written.removesuffix(written.lstrip()).count("\n")
            raise InvalidRequest(f"{file}, line {number}: write it as MEMLANE_NAME=value.")
