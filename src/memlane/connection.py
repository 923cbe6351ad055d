"""Opening a NATS connection with the right credentials."""

import asyncio
import ssl
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

import nats
from nats.aio.client import Client

from memlane.errors import Forbidden, InvalidRequest, Unavailable
from memlane.home import NOT_RUNNING, Home
from memlane.settings import ConnectionSettings
from memlane_schemas import subjects

_HANDSHAKES = 5


def owner_url(settings: ConnectionSettings, home: Home) -> str:
    return settings.nats_url or home.access().nats_url()


def user_of(url: str) -> str:
    """Return the URL's user, which is empty if it has none or has a token in its place."""
    first = urlsplit(url.split(",")[0])
    return unquote(first.username or "") if first.password else ""


def _security(settings: ConnectionSettings) -> dict[str, Any]:
    for name in ("nats_credentials", "nats_ca", "nats_certificate", "nats_key"):
        if (file := getattr(settings, name)) and not file.is_file():
            raise InvalidRequest(f"MEMLANE_{name.upper()}: there is no file {file}")
    options: dict[str, Any] = {}
    if settings.nats_credentials:
        if not find_spec("nkeys"):
            raise InvalidRequest("MEMLANE_NATS_CREDENTIALS: install memlane-client[creds] first")
        options["user_credentials"] = str(settings.nats_credentials)
    if settings.nats_ca or settings.nats_certificate:
        options["tls"] = tls = ssl.create_default_context(cafile=settings.nats_ca)
        if settings.nats_certificate:
            tls.load_cert_chain(settings.nats_certificate, settings.nats_key)
    return options


async def _handshake(url: str, **options: Any) -> Client:
    """Log in. A server that reloads its users hangs up on every client that is logging in."""
    for attempt in range(1, _HANDSHAKES + 1):
        with suppress(ConnectionResetError, BrokenPipeError):
            connection = await nats.connect(url.split(","), **options)
            if connection.is_connected:  # nats-py raises nothing if the server hangs up cleanly.
                return connection
            await connection.close()
        await asyncio.sleep(0.02 * attempt)
    raise ConnectionResetError("the server keeps hanging up")


async def connect(url: str, settings: ConnectionSettings, name: str) -> Client:
    """Fail at once if the server is not there; once connected, reconnect for ever."""
    if url.startswith(("http://", "https://")):
        raise InvalidRequest("This client needs the NATS URL, which `memlane url` prints.")
    failures: list[Exception] = []

    async def note(error: Exception) -> None:
        failures[:] = [error]

    user = user_of(url)
    try:
        connection = await _handshake(
            url,
            name=name,
            inbox_prefix=subjects.inbox(user) if user else subjects.INBOX,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            error_cb=note,
            **_security(settings),
        )
    except (OSError, nats.errors.Error) as error:
        cause = failures[0] if failures else error
        address = urlsplit(url.split(",")[0]).netloc.rpartition("@")[2]
        if "authorization" in str(cause).lower():
            raise Forbidden(f"The NATS server at {address} refused the credentials.") from error
        if isinstance(cause, nats.errors.SecureConnWantedError):
            raise Unavailable(f"The NATS server at {address} does not offer TLS.") from error
        if settings.nats_url:
            raise Unavailable(f"Cannot reach the NATS server at {address}: {cause!r}") from error
        raise Unavailable(NOT_RUNNING) from error
    connection.options.update(
        allow_reconnect=True, max_reconnect_attempts=-1, reconnect_time_wait=0.2
    )
    return connection
