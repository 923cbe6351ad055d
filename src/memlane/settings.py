"""The settings that a client needs to reach NATS, and how all settings are read."""

from pathlib import Path
from typing import Self

from dotenv.parser import parse_stream
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from memlane.errors import InvalidRequest
from memlane.home import Home


class ConnectionSettings(BaseSettings):
    """Each field is read from `MEMLANE_<NAME>`, in the environment or else in settings.env."""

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
        description="The URL of a NATS server to use in place of the built-in one. Separate "
        "several with commas.",
    )
    nats_credentials: Path | None = Field(
        default=None, description="The `.creds` file for that NATS server."
    )
    nats_ca: Path | None = Field(
        default=None,
        description="The file of the authority that signed the NATS server's certificate.",
    )
    nats_certificate: Path | None = Field(
        default=None, description="The file of a TLS client certificate for NATS."
    )
    nats_key: Path | None = Field(
        default=None, description="The file of that client certificate's private key."
    )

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
    """Refuse a line that dotenv cannot read.

    It would skip the line and leave a default in force.
    """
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
            # dotenv's line number is that of the blank lines before the statement.
            written, number = line.original
            number += written.removesuffix(written.lstrip()).count("\n")
            raise InvalidRequest(f"{file}, line {number}: write it as MEMLANE_NAME=value.")
