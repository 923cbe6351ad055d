"""Leases: at most one live worker holds a name."""

import asyncio
from contextlib import suppress
from typing import Self

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import StorageType
from nats.js.errors import BucketNotFoundError, KeyNotFoundError, KeyWrongLastSequenceError
from nats.js.kv import KeyValue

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

    @classmethod
    async def open(cls, connection: Client, holder: str, replicas: int) -> Self:
        async def answer(message: Msg) -> None:
            await message.respond(b"")

        await connection.subscribe(subjects.presence(holder), cb=answer)
        return cls(connection, holder, replicas)

    async def _open_bucket(self) -> KeyValue:
        if self._bucket is None:
            streams = self._connection.jetstream(timeout=2)
            try:
                self._bucket = await streams.key_value(BUCKET)
            except BucketNotFoundError:
                # In memory, so that renewals cost no fsync. A restart of the server empties it.
                self._bucket = await streams.create_key_value(
                    bucket=BUCKET, ttl=LIFETIME, storage=StorageType.MEMORY, replicas=self._replicas
                )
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
        """Take or renew. False if another holds it; None if the server cannot say."""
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

    async def hold(self, name: str) -> None:
        """Keep renewing, and return once the lease is lost."""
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

    async def names(self, prefix: str) -> list[str]:
        """Names under `prefix.` that were held within the last lifetime."""
        stem = f"$KV.{BUCKET}."
        await self._open_bucket()
        info = await self._connection.jsm(timeout=2).stream_info(
            f"KV_{BUCKET}", f"{stem}{prefix}.>"
        )
        return sorted(subject.removeprefix(stem) for subject in info.state.subjects or {})
