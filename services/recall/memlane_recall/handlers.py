"""Handles `recall` and `context`: embeds the query, lets the space catch up, and then ranks."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import structlog

from memlane.errors import Forbidden, Unavailable
from memlane_core.index.embedding.query_table import QueryTable
from memlane_core.index.vectors import QueryVectors
from memlane_core.log.stream import Log
from memlane_core.statements.reader import Reader
from memlane_core.text.tokens import count_tokens
from memlane_core.transport.service import Call
from memlane_recall.context.assembly import Assembled, assemble
from memlane_recall.context.profile import describe
from memlane_recall.context.shared import SharedLine, assemble_with_shared, shared_lines
from memlane_recall.index.cache import LockedSpace, SpaceCache
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.query import Question, prepare_question
from memlane_recall.ranking.scorer import TwoStageScorer
from memlane_recall.search.hits import fitted
from memlane_recall.search.recall import search
from memlane_recall.search.reranking import RERANKED, Reranker
from memlane_schemas.profile import GetProfile, Profile
from memlane_schemas.recall import Context, GetContext, Hit, Recall, Recalled, Searching

Found = TypeVar("Found")

logger = structlog.get_logger()
# A shorter query is embedded inline, because handing it to a thread would add a tenth to its time.
_INLINE_CHARACTERS = 300
# Enough to load what ingest has fitted for the embedder already.
_LOAD_SECONDS = 0.1
# Sending takes three rounds of the event loop: to queue the request, to write it and to flush it.
# nats-py's `flush` would also wait for the server's answer.
_TURNS_TO_SEND = 3


class RecallHandlers:
    def __init__(
        self,
        log: Log,
        cache: SpaceCache,
        reader: Reader,
        rounds: TwoStageScorer,
        reranker: Reranker | None,
        query_table: QueryTable | None,
    ) -> None:
        self._log = log
        self._cache = cache
        self._reader = reader
        self._embedder = reader.embedder
        self._rounds = rounds
        self._reranker = reranker
        self._query_table = query_table
        self._kept_up = True
        self._preparing: asyncio.Task[None] | None = None
        self._unsent: asyncio.Task[int] | None = None

    async def _ask_for_head(self) -> int:
        self._unsent = None
        return await self._log.head()

    def _embed(self, query: str) -> QueryVectors | None:
        """Embed the query. Return None if the embedder is unavailable."""
        try:
            return self._embedder.query(query)
        except Unavailable as error:
            logger.warning("answering by keyword alone", reason=str(error))
            return None

    async def _look_up_head(self) -> asyncio.Task[int]:
        """Send the server a request for the head of the log, and do not wait for its answer."""
        # Requests may share a lookup only until it is sent, or one could miss a write.
        asking = self._unsent = self._unsent or asyncio.create_task(self._ask_for_head())
        for _ in range(_TURNS_TO_SEND):
            await asyncio.sleep(0)
        return asking

    async def _by_model(self, query: str) -> QueryVectors | None:
        if not query.strip():
            return None
        if self._embedder.in_process and len(query) <= _INLINE_CHARACTERS:
            return self._embed(query)
        return await asyncio.to_thread(self._embed, query)

    async def _prepare(self, query: str) -> tuple[QueryVectors | None, int]:
        """Embed the query while the server looks up the head of the log, and return both."""
        asking = await self._look_up_head()
        return await self._by_model(query), await asyncio.shield(asking)

    async def _when_current(
        self, name: str, wait: float, asking: asyncio.Task[int], work: Callable[[SpaceIndex], Found]
    ) -> tuple[Found, LockedSpace]:
        """Do some work on a space that has every write up to the head that is being looked up.

        A replica has usually heard of every write already, so the work is done during the lookup.
        It is done again if that proves wrong, and then the next request does not try it.
        """
        heard, early = self._cache.position, None
        if self._kept_up:
            async with self._cache.read(name, heard, 0, vectors=True) as reading:
                if reading.complete:
                    early = await reading.compute(partial(work, reading.space)), reading
        head = await asyncio.shield(asking)
        self._kept_up = head <= heard
        if early and head <= early[1].position:
            return early
        async with self._cache.read(name, head, wait, vectors=True) as reading:
            return await reading.compute(partial(work, reading.space)), reading

    async def _from_others(
        self, call: Call, asked: Searching, head: int, find: Callable[[SpaceIndex], list[Found]]
    ) -> tuple[list[Found], bool]:
        """Search the spaces named in `also`, and tell whether all of them had caught up."""
        found, complete = [], True
        for name in sorted(set(asked.also) - {call.space}):
            async with self._cache.read(name, head, asked.wait, vectors=True) as reading:
                if call.role == "owner" or reading.space.state.configuration.shared:
                    found += await reading.compute(partial(find, reading.space))
                elif reading.position >= head:  # Otherwise its settings may not be loaded yet.
                    raise Forbidden(f"also: the owner has not configured {name} as shared")
                complete &= reading.complete
        return found, complete

    async def recall(self, call: Call, asked: Recall) -> Recalled:
        asking = await self._look_up_head()
        table = self._query_table if len(asked.query) <= _INLINE_CHARACTERS else None
        by_table = table.query(asked.query) if table else None
        vector = by_table or await self._by_model(asked.query)
        wanted = asked
        if self._reranker:
            wanted = asked.model_copy(update={"limit": max(asked.limit, RERANKED)})

        def find(space: SpaceIndex) -> list[Hit]:
            def by_model() -> Question:
                return prepare_question(asked, self._embed(asked.query), space, self._rounds)

            question = prepare_question(asked, vector, space, self._rounds)
            return search(space, wanted, question, by_model if by_table else None)

        hits, reading = await self._when_current(call.space, asked.wait, asking, find)
        complete = reading.complete and vector is not None
        if asked.also:
            others, current = await self._from_others(call, asked, asking.result(), find)
            hits = sorted(hits + others, key=lambda hit: -hit.score)[: wanted.limit]
            complete &= current
        if self._reranker:
            reranked = await self._reranker.rerank(asked.query, hits)
            hits, complete = (reranked or hits)[: asked.limit], complete and reranked is not None
        return Recalled(hits=fitted(hits, call.room), position=reading.position, complete=complete)

    async def _reader_is_ready(self, seconds: float) -> bool:
        """An embedder with no weights of its own needs some seconds before its first use."""
        if not self._reader.ready:
            if self._preparing is None or self._preparing.done():
                self._preparing = asyncio.create_task(asyncio.to_thread(self._prepare_reader))
            await asyncio.wait([self._preparing], timeout=max(seconds, _LOAD_SECONDS))
        return self._reader.ready

    def _prepare_reader(self) -> None:
        try:
            self._reader.get_ready()
        except Unavailable as error:
            logger.warning("reading requests by their words alone", reason=str(error))

    async def context(self, call: Call, asked: GetContext) -> Context:
        searching = bool(asked.query.strip())
        ready = not searching or await self._reader_is_ready(asked.wait)
        vector, head = await self._prepare(asked.query)

        def find(space: SpaceIndex) -> list[SharedLine]:
            return shared_lines(space, asked, prepare_question(asked, vector, space, self._rounds))

        def own(within: GetContext) -> Assembled:
            return assemble(reading.space, within, vector, self._reader, self._rounds)

        shared, current = await self._from_others(call, asked, head, find)
        ready &= current
        async with self._cache.read(call.space, head, asked.wait, vectors=True) as reading:
            found = await reading.compute(partial(assemble_with_shared, asked, shared, own))
        return Context(
            text=found.text,
            stable=found.stable,
            tokens=count_tokens(found.text),
            hits=fitted(found.hits, call.room // 2),
            reasons=None if found.reasons is None else tuple(found.reasons),
            position=reading.position,
            complete=reading.complete and ready and (vector is not None or not searching),
        )

    async def profile(self, call: Call, asked: GetProfile) -> Profile:
        head = await self._log.head()
        async with self._cache.read(call.space, head, asked.wait, vectors=True) as reading:
            work = partial(describe, reading.space, asked, self._rounds, call.room)
            found = await reading.compute(work)
        return Profile(
            **found._asdict(),
            tokens=count_tokens(found.text),
            position=reading.position,
            complete=reading.complete,
        )
