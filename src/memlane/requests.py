"""The caller's side of request-reply."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote

from memlane.errors import TooLarge, Unavailable, from_code

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg

# Names an inbox for a slow operation's progress, the pieces that it streams, and the parts of an
# oversized reply.
SIDE_INBOX = "Memlane-Side-Inbox"
ERROR_HEADER = "Nats-Service-Error"
ERROR_CODE_HEADER = "Nats-Service-Error-Code"
PART = "Memlane-Part"
PIECE = "Memlane-Piece"
# The client's own size check leaves out headers, and the server hangs up on an excess.
HEADER_ROOM = 2048
TIMEOUT = 30.0
# A worker sends four heartbeats a second. After this many seconds without, its leases have lapsed
# too.
_SILENCE = 10

Progress = Callable[[str, int, int], None]
"""Is given the current step, how much of it is done, and its total (0 when unknown)."""
Listener = Callable[[bytes], None]
"""Is given each piece, as JSON, that a slow operation streams ahead of its reply."""


class Interrupted(Unavailable):
    """The request went out and nothing came back, so it may have taken effect."""


def room(connection: Client) -> int:
    return connection.max_payload - HEADER_ROOM


def _check_size(connection: Client, body: bytes) -> None:
    if len(body) > room(connection):
        raise TooLarge(f"A request is limited to {room(connection)} bytes, not {len(body)}.")


async def request(
    connection: Client,
    subject: str,
    body: bytes,
    *,
    timeout: float = TIMEOUT,
    worker_timeout: float = 10.0,
    headers: dict[str, str] | None = None,
) -> Msg:
    """Send one request. It waits up to `worker_timeout` seconds for a worker that is starting."""
    _check_size(connection, body)
    send = partial(connection.request, subject, body, timeout=timeout, headers=headers)
    try:
        return await _once_served(send, subject, worker_timeout)
    except TimeoutError:
        raise Interrupted(f"No answer from {subject} within {timeout:g} s.") from None


async def _once_served(
    send: Callable[[], Awaitable[Msg]], subject: str, worker_timeout: float
) -> Msg:
    import nats.errors  # It is loaded by now, and importing the client must not load it.

    deadline = time.monotonic() + worker_timeout
    while True:
        try:
            return await send()
        except nats.errors.NoRespondersError:
            if time.monotonic() >= deadline:
                raise Unavailable(
                    f"No worker is running that can answer `{subject.rpartition('.')[2]}`. "
                    "`memlane status` shows what is down."
                ) from None
            await asyncio.sleep(0.05)
        except TimeoutError:
            raise
        except nats.errors.Error as error:
            raise Unavailable(f"The connection to NATS failed: {error}") from error


def body_of(reply: Msg) -> bytes:
    if reply.headers and ERROR_HEADER in reply.headers:
        raise from_code(int(reply.headers[ERROR_CODE_HEADER]), unquote(reply.headers[ERROR_HEADER]))
    return reply.data


async def slow_request(
    connection: Client,
    subject: str,
    body: bytes,
    progress: Progress | None,
    worker_timeout: float = 10.0,
    listener: Listener | None = None,
) -> bytes:
    """Send a request, and wait for the reply for as long as the worker sends heartbeats."""
    _check_size(connection, body)
    parts: list[bytes] = []
    arrived = asyncio.Event()
    silent = 0

    async def listen(message: Msg) -> None:
        nonlocal silent
        silent = 0
        if message.headers and PART in message.headers:
            parts.append(message.data)
            arrived.set()
        elif message.headers and PIECE in message.headers:
            if listener:
                listener(message.data)
        elif progress:
            progress(*json.loads(message.data))

    async def send() -> Msg:
        nonlocal silent
        silent = 0
        return await connection.request(subject, body, timeout=1e8, headers={SIDE_INBOX: inbox})

    inbox = connection.new_inbox()
    side = await connection.subscribe(inbox, cb=listen, pending_bytes_limit=-1)
    asking = asyncio.ensure_future(_once_served(send, subject, worker_timeout))
    try:
        # Seconds are counted and not timed, because a stalled or sleeping process hears nothing
        # either.
        while not (await asyncio.wait([asking], timeout=1))[0]:
            if (silent := silent + 1) > _SILENCE:
                raise Interrupted(f"The worker stopped while answering {subject}.")
        reply = asking.result()
        async with asyncio.timeout(_SILENCE):
            while len(parts) < int((reply.headers or {}).get(PART, 0)):
                arrived.clear()
                await arrived.wait()
        return b"".join([*parts, body_of(reply)])
    finally:
        asking.cancel()
        if not connection.is_closed:
            await side.unsubscribe()
