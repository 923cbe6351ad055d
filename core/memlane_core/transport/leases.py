"""Leases: at most one live worker holds a name."""

import asyncio
import time
from contextlib import suppress
from typing import Self

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import StorageType
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue

from memlane_core.transport.buckets import open_bucket
from memlane_schemas import subjects

BUCKET = "MEMLANE_LEASES"
LIFETIME = 9.0
RENEWAL = 2.0


class Leases:
    """A lease only keeps work from being done twice. Appends are fenced by the log itself."""

    def __init__(self, connection: Client, holder: str, replicas: int) -> None:
        self._connection = connection
        self._holder = holder
        self._replicas = replicas
        self._bucket: KeyValue | None = None
        self._reconnects = 0
        self._doubt_until = 0.0

    @classmethod
    async def open(cls, connection: Client, holder: str, replicas: int) -> Self:
        async def answer(message: Msg) -> None:
            await message.respond(b"")

        await connection.subscribe(subjects.presence(holder), cb=answer)
        return cls(connection, holder, replicas)

    @property
    def reconnects(self) -> int:
        return int(self._connection.stats["reconnects"])

    @property
    def in_doubt(self) -> bool:
        """Whether an outage has just ended, so that a lease's holder may not be back yet."""
        if self.reconnects != self._reconnects or not self._connection.is_connected:
            self._reconnects, self._doubt_until = self.reconnects, time.monotonic() + 1.5 * RENEWAL
        return time.monotonic() < self._doubt_until

    async def _open_bucket(self) -> KeyValue:
        if self._bucket is None:
            # It is kept in memory, so renewals cost no fsync. A restart of the server empties it.
            config = {"ttl": LIFETIME, "storage": StorageType.MEMORY, "replicas": self._replicas}
            self._bucket = await open_bucket(self._connection, BUCKET, timeout=2, **config)
        return self._bucket

    async def _is_gone(self, holder: str) -> bool:
        try:
            await self._connection.request(subjects.presence(holder), timeout=0.5)
        except nats.errors.NoRespondersError:
            return True
        except TimeoutError:
            pass
        return False

    async def take(self, name: str) -> bool | None:
        """Take or renew a lease.

        Returns False if another holds it, and None if the server cannot say.
        """
        try:
            bucket = await self._open_bucket()
            try:
                entry = await bucket.get(name)
            except KeyNotFoundError:
                await bucket.create(name, self._holder.encode())
                return True
            holder = (entry.value or b"").decode()
            if holder != self._holder and not await self._is_gone(holder):
                return False
            await bucket.update(name, self._holder.encode(), last=entry.revision)
        except KeyWrongLastSequenceError:
            return False
        except nats.errors.Error:
            self._bucket = None
            return None
        return True

    async def keep(self, name: str) -> None:
        """Keep renewing a lease, and return once another worker holds it."""
        while True:
            await asyncio.sleep(RENEWAL)
            if await self.take(name) is False:
                return

    async def release(self, name: str) -> None:
        with suppress(nats.errors.Error):
            bucket = await self._open_bucket()
            entry = await bucket.get(name)
            if entry.value == self._holder.encode():
                await bucket.delete(name, last=entry.revision)

    async def held(self, prefix: str) -> list[str] | None:
        """List the names under `prefix.` with living holders, or None if the server is silent."""
        stem, names = f"$KV.{BUCKET}.", []
        try:
            bucket, streams = await self._open_bucket(), self._connection.jsm(timeout=2)
            info = await streams.stream_info(f"KV_{BUCKET}", f"{stem}{prefix}.>")
            for name in (subject.removeprefix(stem) for subject in info.state.subjects or {}):
                with suppress(KeyNotFoundError):
                    if not await self._is_gone(((await bucket.get(name)).value or b"").decode()):
                        names.append(name)
        except nats.errors.Error:
            self._bucket = None
            return None
        return sorted(names)
