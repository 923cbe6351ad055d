"""Logging in to a server that hangs up, as nats-server does while it reloads its users."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest

from memlane import Forbidden, Memlane, Unavailable


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@asynccontextmanager
async def relay(url, hang_ups, how):
    """Give a URL that leads to the real server, and cuts the first logins off half way."""
    port = urlsplit(url).port
    left = iter(range(hang_ups))

    async def serve(client, to_client):
        server, to_server = await asyncio.open_connection("127.0.0.1", port)
        if next(left, None) is None:
            await asyncio.gather(copy(client, to_server), copy(server, to_client))
            return
        to_client.write(await server.readline())
        to_server.close()
        if how == "cleanly":
            await client.readuntil(b"PING\r\n")
        to_client.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listening:
        yield url.replace(f":{port}", f":{listening.sockets[0].getsockname()[1]}")


@pytest.mark.parametrize("how", ["cleanly", "at once"])
async def test_a_login_that_is_cut_off_is_tried_again(stack, space, how):
    async with relay(stack.url, 2, how) as url, await Memlane.connect(url, space=space) as memlane:
        assert (await memlane.describe()).turns == 0


async def test_wrong_credentials_are_still_named_after_a_cut(stack):
    async with relay(stack.home.access().nats_url().replace("@", "x@"), 1, "at once") as url:
        with pytest.raises(Forbidden, match="refused the credentials"):
            await Memlane.connect(url)


async def test_a_server_that_always_hangs_up_is_unavailable(stack):
    async with relay(stack.url, 100, "cleanly") as url:
        with pytest.raises(Unavailable):
            await Memlane.connect(url)
