"""The child process that writes one checkpoint. Its arguments are a fold's class and a space."""

import asyncio
import gc
import os
import pkgutil
import sys
import threading

from memlane.client import Memlane
from memlane.home import Home
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.log.stream import Log


def _end_with_the_worker() -> None:
    sys.stdin.read()
    os._exit(1)


async def _save(kind: str, space: str) -> None:
    async with await Memlane.connect() as owner:
        log = await Log.open(owner.connection)
        await Checkpoints(log, Home.from_environment(), pkgutil.resolve_name(kind)).save(space)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    os.nice(3)
    gc.set_threshold(1_000_000)
    status = 1
    try:
        asyncio.run(_save(*sys.argv[1:]))
        status = 0
    except Exception as error:  # noqa: BLE001  (its message could quote a memory)
        print(f"memlane: writing a checkpoint failed with {type(error).__name__}", file=sys.stderr)
    os._exit(status)
