"""Reading a stream in order, without gaps or repeats, across restarts of the server."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import suppress

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy, Header
from nats.js.errors import NotFoundError

from memlane_core.log.records import Stored
from memlane_schemas import limits

_MESSAGES_PER_PULL = 2048
_BYTES_PER_PULL = 2 * limits.EVENT_BYTES
_POLL_SECONDS = 5


class _Lost(Exception):
    """The consumer has disappeared from the server, or a delivery was lost."""


class _Consumer:
    """An ephemeral pull consumer. Unlike nats-py's `fetch`, it never waits to fill a batch."""

    def __init__(self, connection: Client, stream: str) -> None:
        self._connection = connection
        self._stream = stream
        self._inbox = connection.new_inbox()
        self._received: list[Msg] = []
        self._wanted = self._delivered = self.pending = 0
        self._done = asyncio.Event()

    async def open(self, subject: str, after: int) -> None:
        config = ConsumerConfig(
            filter_subject=subject,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=after + 1,
            ack_policy=AckPolicy.NONE,
            inactive_threshold=60,
            mem_storage=True,
            num_replicas=1,
        )
        self._reconnects = self._connection.stats["reconnects"]
        info = await self._connection.jsm(timeout=5).add_consumer(self._stream, config)
        self._name, self.pending = info.name, info.num_pending or 0
        self._subject, self._clustered = subject, bool(info.cluster and info.cluster.name)
        self._subscription = await self._connection.subscribe(self._inbox, cb=self._receive)

    async def lags(self, after: int) -> bool:
        """Tell whether the consumer is on a server of a cluster that lacks the latest writes."""
        if not self._clustered:
            return False
        try:
            streams = self._connection.jsm(timeout=5)
            return ((await streams.get_last_msg(self._stream, self._subject)).seq or 0) > after
        except NotFoundError:
            return False

    async def close(self) -> None:
        with suppress(nats.errors.Error):
            await self._subscription.unsubscribe()
            await self._connection.publish(
                f"$JS.API.CONSUMER.DELETE.{self._stream}.{self._name}", reply=self._inbox
            )

    async def _receive(self, message: Msg) -> None:
        self._received.append(message)
        if not message.reply or len(self._received) >= self._wanted:
            self._done.set()

    async def pull(self) -> list[Stored]:
        """Return the messages that are waiting, or else the next one if it comes soon."""
        self._wanted = min(max(self.pending, 1), _MESSAGES_PER_PULL)
        waiting = {"no_wait": True} if self.pending else {"expires": _POLL_SECONDS * 10**9}
        ask = {"batch": self._wanted, "max_bytes": _BYTES_PER_PULL, **waiting}
        self._done.clear()
        await self._connection.publish(
            f"$JS.API.CONSUMER.MSG.NEXT.{self._stream}.{self._name}",
            json.dumps(ask).encode(),
            reply=self._inbox,
        )
        await self._await_end()
        received, self._received = self._received, []
        batch = [self._stored(message) for message in received if message.reply]
        if not batch:
            if (received[-1].headers or {}).get(Header.STATUS) not in ("404", "408"):
                raise _Lost
            self.pending = 0
        return batch

    async def _await_end(self) -> None:
        for _ in range(2 * (_POLL_SECONDS + 2)):
            with suppress(TimeoutError):
                async with asyncio.timeout(0.5):
                    await self._done.wait()
                return
            if self._connection.stats["reconnects"] != self._reconnects:
                break
        raise _Lost

    def _stored(self, message: Msg) -> Stored:
        # $JS.ACK[.domain.account].stream.consumer.deliveries.sequence.delivered.time.pending
        tokens = message.reply.split(".")
        first = 5 if len(tokens) == 9 else 7
        sequence, delivered, time, self.pending = map(int, tokens[first : first + 4])
        self._delivered += 1
        if delivered != self._delivered:
            raise _Lost
        return Stored.of(sequence, message.subject, time, message.data)


async def consume(
    connection: Client, stream: str, subject: str, after: int, *, follow: bool
) -> AsyncGenerator[list[Stored]]:
    """Yield batches of the messages after `after`. With `follow`, wait for new ones too."""
    failures = 0
    while True:
        consumer = _Consumer(connection, stream)
        try:
            await consumer.open(subject, after)
            try:
                while follow or consumer.pending or await consumer.lags(after):
                    batch = await consumer.pull()
                    failures = 0
                    if batch:
                        after = batch[-1].sequence
                        yield batch
                return
            finally:
                await consumer.close()
        except (_Lost, nats.errors.Error) as error:
            failures += 1
            if connection.is_closed or (failures > 10 and not follow):
                raise nats.errors.TimeoutError from error
            if failures % 50 == 10:
                # Importing this at the top would add a quarter to a command's time.
                import structlog

                structlog.get_logger().warning(
                    "cannot read the log", error=repr(error), position=after
                )
            await asyncio.sleep(0.02 * min(failures, 25))
