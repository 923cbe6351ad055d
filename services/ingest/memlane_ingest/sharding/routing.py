"""Routes each operation to the owner of its space's shard, whichever replica received it."""

import asyncio
import secrets
from functools import partial
from typing import Any

from nats.aio.client import Client

from memlane.errors import Unavailable
from memlane.requests import Interrupted, body_of, request, slow_request
from memlane_core.transport.service import Call, Endpoints, Handler
from memlane_ingest.placement import shard_of
from memlane_ingest.sharding import import_handlers
from memlane_ingest.sharding.ownership import Ownership
from memlane_ingest.sharding.shard import Shard, ShardMoved
from memlane_schemas import subjects
from memlane_schemas.base import GENERATED_ID, Command, Request
from memlane_schemas.operations import OPERATIONS, AnyOperation, Operations

# A shard whose owner has stalled is taken over within this time.
_FAILOVER_SECONDS = 15
_STARTING_SECONDS = 3
_TRIES = (4, 4, 4, 16)


def shard_handlers(shard: Shard) -> dict[AnyOperation, Handler]:
    commands: dict[AnyOperation, Handler] = dict.fromkeys(COMMANDS, shard.commands.answer)
    return commands | {
        Operations.remember: shard.commands.remember,
        Operations.configure: shard.configure,
        Operations.cool_turns: shard.cool_turns,
        Operations.sift_turns: partial(import_handlers.sift_turns, shard),
        Operations.list_notes: partial(import_handlers.list_notes, shard),
        Operations.import_notes: partial(import_handlers.import_notes, shard),
        Operations.status: shard.status,
        Operations.list_spaces: shard.list_spaces,
        Operations.overview: shard.overview,
        Operations.snapshot: shard.snapshot,
        Operations.rebuild: shard.rebuild,
        Operations.preview_erasure: shard.eraser.preview,
        Operations.erase: shard.eraser.erase,
    }


COMMANDS = [
    operation
    for operation in OPERATIONS.values()
    if operation.worker == "ingest" and issubclass(operation.request, Command)
]


async def serve_shard(connection: Client, shard: Shard) -> None:
    """Run the shard, and answer what other replicas pass on to it."""
    endpoints = Endpoints(connection, "memlane-shard", {"shard": str(shard.number)})
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(shard.run())
        await shard.ready.wait()
        handlers = shard_handlers(shard) | {Operations.snapshot: shard.send_snapshot}
        for operation, handler in handlers.items():
            for role in operation.roles:
                subject = subjects.shard_operation(shard.number, role, "*", operation.name)
                await endpoints.add(subject, operation, role, partial(shard.answer, handler))
        await endpoints.start()
        try:
            await asyncio.wait([running])
        finally:
            await endpoints.stop()


class Router:
    def __init__(self, connection: Client, ownership: Ownership, shards: int) -> None:
        self._connection = connection
        self._ownership = ownership
        self._shards = shards

    async def to_owner(self, call: Call, asked: Request) -> Any:
        return await self._ask(shard_of(call.space, self._shards), call, asked)

    async def to_all(self, call: Call, asked: Request) -> list[Any]:
        """Return the reply of every shard that the call concerns."""
        if call.space != subjects.ALL:
            return [await self.to_owner(call, asked)]
        return await asyncio.gather(*(self._ask(n, call, asked) for n in range(self._shards)))

    async def _own(self, number: int) -> Shard | None:
        """Return the shard if this replica serves it, waiting briefly for one that is starting."""
        for _ in range(_STARTING_SECONDS * 20):
            shard = self._ownership.shards.get(number)
            if shard is None or shard.ready.is_set():
                return shard
            await asyncio.sleep(0.05)
        if problem := self._ownership.problems.get(number):
            raise Unavailable(f"Shard {number} keeps stopping: {problem}")
        return None

    async def _ask(self, number: int, call: Call, asked: Request) -> Any:
        """Ask a shard, and ask again if it moves.

        The request id makes a command take effect once.
        """
        if isinstance(asked, Command) and not asked.request_id:
            asked = asked.model_copy(update={"request_id": GENERATED_ID + secrets.token_hex(8)})
        for seconds in _TRIES:
            try:
                return await self._ask_once(number, call, asked, seconds)
            except (ShardMoved, Interrupted) as error:
                failure = str(error)
                await asyncio.sleep(0.1)
        raise Unavailable(failure)

    async def _ask_once(self, number: int, call: Call, asked: Request, seconds: float) -> Any:
        operation = call.operation
        if shard := await self._own(number):
            return await shard.answer(shard_handlers(shard)[operation], call, asked)
        subject = subjects.shard_operation(number, call.role, call.space, operation.name)
        body = asked.model_dump_json(exclude_unset=True).encode()
        connection, worker_timeout = self._connection, _FAILOVER_SECONDS
        if operation.slow:
            reply = await slow_request(connection, subject, body, call.progress, worker_timeout)
        else:
            asking = request(
                connection, subject, body, timeout=seconds, worker_timeout=worker_timeout
            )
            reply = body_of(await asking)
        return operation.reply.model_validate_json(reply)
