"""Keeps recent conversations of the Responses API, so that `previous_response_id` works.

Most providers keep none, and memory needs to see the whole conversation too. They are held in this
process alone, because a copy on disk would outlast an erasure.
"""

import json
import time
from contextlib import aclosing
from typing import Any, NamedTuple

from memlane_core.log.records import concerns_erasure
from memlane_core.log.stream import Log
from memlane_gateway.proxy.messages import Message

KEPT_SECONDS = 3600
_KEPT_BYTES = 64 << 20


class _Kept(NamedTuple):
    until: float
    items: str


class RecentResponses:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], _Kept] = {}
        self._bytes = 0

    def conversation(self, space: str, response_id: object) -> list[Message] | None:
        """Return the input and output of a response, or None if they are not held."""
        self._expire()
        kept = self._kept.get((space, str(response_id)))
        return json.loads(kept.items) if kept else None

    def keep(self, space: str, asked: list[Message], response: dict[str, Any]) -> None:
        if (key := (space, str(response.get("id")))) not in self._kept:
            items = json.dumps([*asked, *(response.get("output") or ())])
            self._kept[key] = _Kept(time.monotonic() + KEPT_SECONDS, items)
            self._bytes += len(items)
        self._expire()

    async def forget_erased(self, log: Log) -> None:
        """Keep dropping a space's conversations whenever anything in it is erased."""
        commits = log.read(lane="changes", after=await log.head(), follow=True)
        async with aclosing(commits):
            async for stored in commits:
                if self._kept and concerns_erasure(stored):
                    for key in [key for key in self._kept if key[0] == stored.space]:
                        self._bytes -= len(self._kept.pop(key).items)

    def _expire(self) -> None:
        while self._kept:
            key, oldest = next(iter(self._kept.items()))
            if self._bytes <= _KEPT_BYTES and oldest.until > time.monotonic():
                return
            self._bytes -= len(self._kept.pop(key).items)
