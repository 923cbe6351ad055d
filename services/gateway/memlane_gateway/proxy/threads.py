"""Where an exchange belongs. Clients send no ids, so a conversation is known by its last words.

After each answer, hashes of the conversation's end are kept as bookmarks, where every replica
sees them. The next request ends the same way, however much of its start was trimmed.
"""

import asyncio
import json
import time
import uuid
from contextlib import suppress
from typing import NamedTuple, Self

from nats.aio.client import Client
from nats.js.errors import KeyNotFoundError
from nats.js.kv import KeyValue

from memlane_core.capture import exchanges
from memlane_core.capture.exchanges import Chat, hashed
from memlane_core.transport.buckets import open_bucket
from memlane_gateway.proxy.messages import PendingExchange

BUCKET = "MEMLANE_CHATS"
_KEPT_SECONDS = 90 * 86_400
# The same opening words get a further answer in one thread this soon, and a new thread later.
_REGENERATION_SECONDS = 600
_LATEST = 1_000


class ThreadPosition(NamedTuple):
    """An exchange's thread, the stem of its turns' ids, and how many came before it."""

    thread: str
    id: str
    depth: int
    at: float


def _opening(chat: Chat, exchange: PendingExchange) -> str:
    return hashed(chat, "opening", exchange.earlier, exchange.answer_before, exchange.text)


def _sequel(chat: Chat, opening_id: str) -> str:
    return hashed(chat, "sequel", opening_id)


def new_place(chat: Chat, exchange: PendingExchange) -> ThreadPosition:
    fresh = uuid.uuid4().hex[:24]
    return ThreadPosition(chat.thread or f"chat:{fresh}", fresh, exchange.depth, time.time())


class ThreadMatcher:
    def __init__(self, bucket: KeyValue) -> None:
        self._bucket = bucket
        self._latest: dict[str, ThreadPosition] = {}

    @classmethod
    async def open(cls, connection: Client, replicas: int) -> Self:
        return cls(await open_bucket(connection, BUCKET, ttl=_KEPT_SECONDS, replicas=replicas))

    async def _get(self, *keys: str) -> ThreadPosition | None:
        for key in keys:
            with suppress(KeyNotFoundError):
                return ThreadPosition(*json.loads((await self._bucket.get(key)).value or b""))
        return None

    def expected(self, chat: Chat, exchange: PendingExchange) -> ThreadPosition | None:
        """Return an exchange's likely position, if this replica saw the exchange before it."""
        ending = exchanges.bookmarks(chat, exchange.earlier, exchange.answer_before)[0]
        parent = self._latest.get(ending)
        return parent and parent._replace(depth=parent.depth + 1)

    async def find(
        self, chat: Chat, exchange: PendingExchange, fresh: ThreadPosition
    ) -> tuple[ThreadPosition, list[str]]:
        """Return an exchange's position, which an edit keeps, and keys to store it under."""
        if chat.whole and chat.thread:
            stem = exchanges.stem(chat, exchange.depth, exchange.earlier, exchange.answer_before)
            return ThreadPosition(chat.thread, stem, exchange.depth, time.time()), []
        bookmarks = exchanges.bookmarks(chat, exchange.earlier, exchange.answer_before)
        if not (parent := await self._get(*bookmarks) if exchange.depth else None):
            return await self._start(chat, exchange, fresh)
        stem = hashed(parent.id, bookmarks[0])
        place = ThreadPosition(chat.thread or parent.thread, stem, parent.depth + 1, time.time())
        if parent.depth > 0:
            return place, []
        # Two conversations that opened alike were taken for one, and part here.
        sequel = await self._get(_sequel(chat, parent.id))
        if sequel and sequel.id != stem:
            return place._replace(thread=chat.thread or f"chat:{stem}"), []
        return place, [_sequel(chat, parent.id)]

    async def _start(
        self, chat: Chat, exchange: PendingExchange, fresh: ThreadPosition
    ) -> tuple[ThreadPosition, list[str]]:
        # Other words are never taken for an edit here: many requests share one made-up history.
        opening = _opening(chat, exchange)
        place = await self._get(opening)
        is_recent = place and time.time() - place.at < _REGENERATION_SECONDS
        if not place or not is_recent or await self._get(_sequel(chat, place.id)):
            place = fresh
        return place._replace(thread=chat.thread or place.thread), [opening]

    async def keep(
        self,
        chat: Chat,
        exchange: PendingExchange,
        answer: str,
        place: ThreadPosition,
        keys: list[str],
    ) -> None:
        if not chat.whole:
            bookmarks = exchanges.bookmarks(chat, (*exchange.earlier, exchange.text), answer)
            self._latest[bookmarks[0]] = place
            if len(self._latest) > _LATEST:
                del self._latest[next(iter(self._latest))]
            # A name that the client chose would outlast its erasure here, and the keys imply it.
            value = json.dumps(place._replace(thread="") if chat.thread else place).encode()
            await asyncio.gather(*(self._bucket.put(key, value) for key in keys + bookmarks))
