"""The edge of `recall` and `context`: embed the query, let the space catch up, then rank."""

import asyncio

import structlog

from memlane.embedding import Embedder
from memlane.errors import Unavailable
from memlane.service import Call
from memlane.tokens import count_tokens
from memlane.vectors import QueryVectors
from memlane_recall.cache import Cache
from memlane_recall.context import assemble
from memlane_recall.hits import fitted
from memlane_recall.question import pose
from memlane_recall.ranking.scorer import Scorer
from memlane_recall.search import search
from memlane_schemas.recall import Context, GetContext, Recall, Recalled

logger = structlog.get_logger()


class Answers:
    def __init__(self, cache: Cache, embedder: Embedder, scorer: Scorer) -> None:
        self._cache = cache
        self._embedder = embedder
        self._scorer = scorer

    def _embed(self, query: str) -> QueryVectors | None:
        """None if the embedder is away: keywords still answer, and the reply is incomplete."""
        try:
            return self._embedder.query(query)
        except Unavailable as error:
            logger.warning("answering by keyword alone", reason=str(error))
            return None

    async def recall(self, call: Call, asked: Recall) -> Recalled:
        vector = await asyncio.to_thread(self._embed, asked.query)
        async with self._cache.read(call.space, asked.wait, vectors=True) as reading:
            space = reading.space
            hits = await reading.compute(
                lambda: search(space, asked, pose(asked, vector, space, self._scorer))
            )
        complete = reading.complete and vector is not None
        return Recalled(hits=fitted(hits, call.room), position=reading.position, complete=complete)

    async def context(self, call: Call, asked: GetContext) -> Context:
        searching = bool(asked.query.strip())
        vector = await asyncio.to_thread(self._embed, asked.query) if searching else None
        async with self._cache.read(call.space, asked.wait, vectors=searching) as reading:
            space = reading.space
            stable, text, hits = await reading.compute(
                lambda: assemble(space, asked, pose(asked, vector, space, self._scorer))
            )
        return Context(
            text=text,
            stable=stable,
            tokens=count_tokens(text),
            hits=fitted(hits, call.room // 2),
            position=reading.position,
            complete=reading.complete and (vector is not None or not searching),
        )
