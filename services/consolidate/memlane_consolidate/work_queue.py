"""The queue of due jobs that replicas share: a durable consumer of the log's due events."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

import nats.errors
import structlog
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig
from pydantic import ValidationError

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane_core.log.stream import STREAM, Log
from memlane_core.runtime.retry import retry
from memlane_schemas import subjects
from memlane_schemas.events import JobDue
from memlane_schemas.jobs import JobKind, kind_of

logger = structlog.get_logger()
# A killed worker's job goes to another after this many seconds without a heartbeat.
_ACK_WAIT = 10
_ATTEMPTS = 5
_POLL_SECONDS = 10

JobHandler = Callable[[str, str, datetime], Awaitable[str | None]]
"""Takes the space, the job's id and the slot. It may return a problem that no retry would solve."""


async def _send_heartbeats(message: Msg) -> None:
    while True:
        await asyncio.sleep(_ACK_WAIT / 4)
        with suppress(nats.errors.Error):
            await message.in_progress()


class WorkQueue:
    def __init__(self, log: Log, name: str, handlers: dict[JobKind, JobHandler]) -> None:
        """Each name is a separate queue, which skips the kinds that have no handler."""
        self._name = name
        self._log = log
        self._handlers = handlers

    async def serve(self) -> None:
        """Take one job at a time."""
        await retry(
            self._pull,
            on=nats.errors.Error,
            longest_pause=1,
            report=lambda error: logger.warning("cannot read the work queue", error=repr(error)),
        )

    async def _pull(self) -> None:
        config = ConsumerConfig(ack_policy=AckPolicy.EXPLICIT, ack_wait=_ACK_WAIT)
        queue = await self._log.connection.jetstream().pull_subscribe(
            subjects.job("*", "*"), self._name, STREAM, config
        )
        try:
            while True:
                with suppress(TimeoutError):
                    for message in await queue.fetch(1, _POLL_SECONDS):
                        await self._handle(message)
        finally:
            with suppress(nats.errors.Error):
                await queue.unsubscribe()

    async def _handle(self, message: Msg) -> None:
        space, attempt = subjects.parts(message.subject)[0], message.metadata.num_delivered
        heartbeats = asyncio.create_task(_send_heartbeats(message))
        try:
            await self._attempt(space, message)
        except MemlaneError as error:
            logger.warning("a job failed", space=space, attempt=attempt, reason=str(error))
            if attempt <= _ATTEMPTS:
                return await message.nak(delay=2**attempt)
        finally:
            heartbeats.cancel()
        return await message.ack()

    async def _attempt(self, space: str, message: Msg) -> None:
        try:
            due = JobDue.model_validate_json(message.data).data
        except ValidationError:  # Ingest sets the message aside, and status shows it.
            return
        do = self._handlers.get(kind_of(due.job))
        # A later slot stands for this one, so a worker that was away does not run a burst.
        if not do or await self._log.last(message.subject) != message.metadata.sequence.stream:
            return
        attempt, problem = message.metadata.num_delivered, None
        if attempt > _ATTEMPTS:
            problem = f"it was cut short {_ATTEMPTS} times"
        else:
            try:
                problem = await do(space, due.job, due.slot)
            except MemlaneError as error:
                if attempt < _ATTEMPTS:
                    raise
                problem = str(error)[:500]
        await Memlane(self._log.connection, space).finish_job(
            due.job, slot=due.slot, problem=problem
        )
