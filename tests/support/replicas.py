"""Workers outside the supervisor, and who owns which shard."""

import subprocess
from contextlib import contextmanager

import psutil
from nats.js.errors import KeyNotFoundError

from memlane_core.transport.leases import BUCKET
from tests.support.stack import eventually


@contextmanager
def extra_worker(stack, name):
    """Killed at the end."""
    with subprocess.Popen(stack.command("worker", name), env=stack.environment) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


async def owners(connection, shards):
    """The holder of each shard's lease, or None."""
    bucket, found = await connection.jetstream(timeout=10).key_value(BUCKET), []
    for number in range(shards):
        try:
            found.append((await bucket.get(f"shard.{number}-of-{shards}")).value)
        except KeyNotFoundError:
            found.append(None)
    return found


async def spread_over(memlane, shards, replicas):
    """Wait until every shard has an owner, and there are this many different ones."""

    async def spread():
        held = await owners(memlane.connection, shards)
        return None not in held and len(set(held)) == replicas

    await eventually(spread, 120)
