"""How far the log has been screened. This is kept beside the log, since no replay can tell.

Redaction's rules change between releases. A message up to this position is folded as it stands,
so that a new rule never rewrites old text.
"""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Self

from nats.aio.client import Client
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue

from memlane_core.transport.buckets import open_bucket

BUCKET = "MEMLANE_SCREENING"


def screened_through(positions: dict[str, int]) -> int:
    """Return the position that every shard has passed. Keys are `shard/number of shards`."""
    by_count = defaultdict(list)
    for name, position in positions.items():
        by_count[int(name.partition("/")[2])].append(position)
    return max((min(found) for count, found in by_count.items() if len(found) == count), default=0)


class ScreeningProgress:
    def __init__(self, bucket: KeyValue, log_id: str, position: int) -> None:
        self._bucket = bucket
        self._key = log_id
        self.position = position
        """As it was on opening. A later one could vouch for an original that is being read."""

    @classmethod
    async def open(cls, connection: Client, log_id: str, end: int, replicas: int) -> Self:
        """Load the progress. A log that has none counts as screened up to its `end`."""
        bucket = await open_bucket(connection, BUCKET, timeout=10, replicas=replicas)
        try:
            entry = await bucket.get(log_id)
        except KeyNotFoundError:
            with suppress(KeyWrongLastSequenceError):  # another worker was first
                await bucket.create(log_id, json.dumps({"0/1": end}).encode())
            entry = await bucket.get(log_id)
        return cls(bucket, log_id, min(screened_through(json.loads(entry.value or b"{}")), end))

    async def save(self, shard: int, shards: int, position: int) -> None:
        """Record that nothing of this shard's is left to replace, up to `position`."""
        while True:
            entry = await self._bucket.get(self._key)
            positions = json.loads(entry.value or b"{}") | {f"{shard}/{shards}": position}
            with suppress(KeyWrongLastSequenceError):  # another shard saved meanwhile
                await self._bucket.update(self._key, json.dumps(positions).encode(), entry.revision)
                return
