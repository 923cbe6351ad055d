"""Starts the assistant afresh once it has not needed the model for a while.

A request that comes meanwhile finds no worker, and its client asks again.
"""

import asyncio
import time
from contextlib import suppress
from typing import NoReturn

import nats.errors

from memlane_assistant.settings import AssistantSettings
from memlane_assistant.thread_locks import ThreadLocks
from memlane_core.llm.chat import LanguageModel
from memlane_core.runtime.idle_restart import restart, wait_until_idle
from memlane_core.runtime.worker import Worker


async def restart_when_idle(
    worker: Worker[AssistantSettings], model: LanguageModel, thread_locks: ThreadLocks
) -> NoReturn:
    seconds = worker.settings.model_idle_seconds

    def is_idle() -> bool:
        is_unused = model.last_used is not None and time.monotonic() > model.last_used + seconds
        return is_unused and not thread_locks.any_held and worker.connection.is_connected

    await wait_until_idle(is_idle, seconds)
    with suppress(nats.errors.Error):  # Without a connection there is nobody to answer.
        await worker.endpoints.drain()
    while thread_locks.any_held:  # noqa: ASYNC110  (a job or an approval has just come in)
        await asyncio.sleep(0.1)
    restart()
