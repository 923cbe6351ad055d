"""Reads an order from stdin, carries it out, and tells the worker on stdout."""

import asyncio
import os
import sys
import threading
from typing import TextIO

import structlog

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_consolidate.orders import RunRequest, Word
from memlane_consolidate.run.steps import execute_run
from memlane_consolidate.settings import ConsolidateSettings
from memlane_core.runtime import diagnostics


def _end_with_the_worker() -> None:
    sys.stdin.read()
    os._exit(1)


async def _serve(order: RunRequest, settings: ConsolidateSettings, worker: TextIO) -> None:
    def tell(word: Word) -> None:
        print(word.model_dump_json(), file=worker, flush=True)

    try:
        async with await Memlane.connect(space=order.space) as owner:
            owner.progress = lambda *step: tell(Word(step=step))
            result = await execute_run(order, owner, settings, Home.from_environment())
        tell(Word(result=result))
    except MemlaneError as error:
        tell(Word(failure=(error.code, str(error))))
    except Exception as error:  # noqa: BLE001  (the edge of the run: report it)
        structlog.get_logger().exception("a run failed", space=order.space)
        cause = f"{type(error).__name__} in the run; the worker's log has the details."
        tell(Word(failure=(MemlaneError.code, cause)))


def main() -> None:
    order, settings = (
        RunRequest.model_validate_json(sys.stdin.readline()),
        ConsolidateSettings.load(),
    )
    diagnostics.configure("consolidate", settings.log_format, settings.log_level)
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    os.nice(5)  # recall comes first
    with open(os.dup(1), "w", encoding="utf-8") as worker:
        os.dup2(2, 1)  # libraries print, too
        asyncio.run(_serve(order, settings, worker))
    os._exit(0)


main()
