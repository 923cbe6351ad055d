"""Wires the recall worker."""

import asyncio

from memlane_core.checkpoints import erasing, files
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.index import embedding
from memlane_core.index.embedding import query_table
from memlane_core.index.lance import open_tables
from memlane_core.runtime import worker
from memlane_core.runtime.watchdog import Watchdog
from memlane_core.runtime.worker import Worker
from memlane_core.statements.reader import Reader
from memlane_core.transport.service import Handlers
from memlane_recall.browse import handlers as browsing
from memlane_recall.handlers import RecallHandlers
from memlane_recall.index.cache import SpaceCache
from memlane_recall.index.loading import Loader
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking import scorer
from memlane_recall.search.reranking import Reranker
from memlane_recall.settings import RecallSettings
from memlane_schemas import subjects
from memlane_schemas.operations import Operations


async def wire(recall: Worker[RecallSettings]) -> Handlers:
    settings, log = recall.settings, recall.log
    watchdog = Watchdog(log, recall.home, "recall")
    await watchdog.review()
    embedder = await asyncio.to_thread(embedding.load, settings, settings.query_threads)
    reader = Reader(embedder, recall.home.projections / log.id)
    checkpoints = Checkpoints(log, recall.home, SpaceIndex)
    tables = await open_tables(settings, recall.home, log.id, reader.key)
    loader = Loader(log, *tables, checkpoints)
    cache = SpaceCache(log, loader, await log.head(), settings.recall_cache_mb << 20)
    recall.spawn(watchdog.run())
    recall.spawn(checkpoints.keep())
    recall.spawn(erasing.follow_erasures(log, files.folder(recall.home, log.id)))
    recall.spawn(cache.follow())
    recall.spawn(cache.keep_up())
    await recall.connection.subscribe(subjects.vectors(reader.key, "*"), cb=cache.hear_vectors)
    recall.spawn(cache.load_latest_space())
    reranker = await asyncio.to_thread(Reranker, settings) if settings.reranker else None
    table = await asyncio.to_thread(query_table.load, embedder)
    rounds = scorer.load()
    answers = RecallHandlers(log, cache, reader, rounds, reranker, table)
    return browsing.handlers(cache) | {
        Operations.recall: answers.recall,
        Operations.context: answers.context,
        Operations.profile: answers.profile,
    }


def main() -> None:
    worker.run("recall", RecallSettings, wire)
