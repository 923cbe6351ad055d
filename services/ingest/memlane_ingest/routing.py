"""Gets each operation to the owner of its space's shard, whichever replica received it."""

import asyncio
from typing import Any

from nats.aio.client import Client

from memlane.requests import body_of, request, slow_request
from memlane.service import Call, Endpoints, Handler
from memlane_ingest.ownership import Ownership
from memlane_ingest.shard import Shard, shard_of
from memlane_schemas import subjects
from memlane_schemas.base import Command, Request
from memlane_schemas.operations import OPERATIONS, AnyOperation, Operations

# A shard whose owner has stalled is taken over within this.
_FAILOVER_SECONDS = 15


def shard_handlers(shard: Shard) -> dict[AnyOperation, Handler]:
    commands: dict[AnyOperation, Handler] = dict.fromkeys(COMMANDS, shard.commands.answer)
    return commands | {
        Operations.remember: shard.commands.remember,
        Operations.cool_turns: shard.cool_turns,
        Operations.status: shard.status,
        Operations.overview: shard.overview,
        Operations.snapshot: shard.snapshot,
        Operations.rebuild: shard.rebuild,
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
        for operation, handler in shard_handlers(shard).items():
            for role in operation.roles:
                subject = subjects.shard_operation(shard.number, role, "*", operation.name)
                await endpoints.add(subject, operation, role, handler)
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
        """The replies of every shard that the call concerns."""
        if call.space != subjects.ALL:
            return [await self.to_owner(call, asked)]
        return await asyncio.gather(*(self._ask(n, call, asked) for n in range(self._shards)))

    async def _ask(self, number: int, call: Call, asked: Request) -> Any:
        shard, operation = self._ownership.shards.get(number), call.operation
        if shard and shard.ready.is_set():
            return await shard_handlers(shard)[operation](call, asked)
        subject = subjects.shard_operation(number, call.role, call.space, operation.name)
        body = asked.model_dump_json(exclude_unset=True).encode()
        connection = self._connection
        if operation.slow:
            reply = await slow_request(connection, subject, body, call.progress, _FAILOVER_SECONDS)
        else:
            reply = body_of(await request(connection, subject, body, patience=_FAILOVER_SECONDS))
        return operation.reply.model_validate_json(reply)
