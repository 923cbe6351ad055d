"""Workers outside the supervisor, and who owns which shard."""

import subprocess
from contextlib import contextmanager

import psutil
from nats.js.errors import KeyNotFoundError

from memlane.leases import BUCKET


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
