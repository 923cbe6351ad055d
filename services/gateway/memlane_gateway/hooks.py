"""What the gateway does for the hooks on its machine: a key, deliveries and erasures."""

import asyncio
import json
from contextlib import suppress

from memlane.client import Memlane
from memlane.errors import MemlaneError, Unavailable
from memlane.home import Home, write_private
from memlane_core.capture import spool, taken_back
from memlane_core.transport.keys import Keys

_SPOOL_SECONDS = 5
_ERASURE_SECONDS = 600


async def leave_key(home: Home, keys: Keys, url: str) -> None:
    """Leave the hook an agent's key for every space.

    Whoever can read it can also read the owner's password.
    """
    if not home.access_file.exists() or not home.run.is_dir():
        return
    file, left = spool.endpoint_file(home), {}
    with suppress(FileNotFoundError, ValueError):
        left = json.loads(file.read_bytes())
    key = left.get("key", "")
    if not await keys.check(key):
        key, _ = await keys.create("agent", None, "hook")
    if (endpoint := {"url": url, "key": key}) != left:
        write_private(file, json.dumps(endpoint))


async def deliver_spool(home: Home, memlane: Memlane) -> None:
    while True:
        with suppress(Unavailable, OSError):
            await spool.deliver(home, memlane)
        await asyncio.sleep(_SPOOL_SECONDS)


async def erase_taken_back(home: Home, memlane: Memlane) -> None:
    while True:
        with suppress(MemlaneError, OSError):  # What fails is tried again in the next round.
            await taken_back.erase_due(home, memlane)
        await asyncio.sleep(_ERASURE_SECONDS)
