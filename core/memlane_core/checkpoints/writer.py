"""The child process that writes one checkpoint."""

import gc
import os
import pkgutil

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.log.stream import Log
from memlane_core.runtime import child_process


async def _save(owner: Memlane, request: dict[str, str]) -> None:
    log, fold = await Log.open(owner.connection), pkgutil.resolve_name(request["fold"])
    try:
        await Checkpoints(log, Home.from_environment(), fold).save(owner.space)
    except Exception as error:  # noqa: BLE001  (its message could quote a memory)
        raise MemlaneError(f"Writing it failed with {type(error).__name__}.") from None


if __name__ == "__main__":
    os.nice(3)
    gc.set_threshold(1_000_000)
    child_process.serve_with_client("checkpoints", _save)
