"""Wires the ingest worker."""

import asyncio
from functools import partial

from nats.aio.msg import Msg

from memlane_core.checkpoints.store import Checkpoints
from memlane_core.index import embedding
from memlane_core.index.lance import lance_root, open_tables
from memlane_core.runtime import worker
from memlane_core.runtime.watchdog import Watchdog
from memlane_core.runtime.worker import Worker
from memlane_core.statements import weights
from memlane_core.statements.reader import Reader
from memlane_core.transport.leases import Leases
from memlane_core.transport.service import Call, Handler, Handlers
from memlane_ingest.embedding.backlog import EmbedderPool
from memlane_ingest.erasure.cleanup import FileCleaner
from memlane_ingest.placement import shard_of
from memlane_ingest.projection.spaces import ProjectedSpace
from memlane_ingest.projection.storage import Storage
from memlane_ingest.settings import IngestSettings
from memlane_ingest.sharding import status
from memlane_ingest.sharding.ownership import Ownership
from memlane_ingest.sharding.routing import COMMANDS, Router, serve_shard
from memlane_ingest.sharding.shard import ShardResources
from memlane_ingest.sql import runner as sql
from memlane_ingest.sql import spaces
from memlane_ingest.sql.snapshots import Snapshots
from memlane_schemas import subjects
from memlane_schemas.operations import AnyOperation, Operations
from memlane_schemas.spaces import ListSpaces, Spaces
from memlane_schemas.storage.projections import (
    GetStatus,
    ProjectionStatus,
    Rebuild,
    Rebuilt,
    Rows,
    Snapshot,
    Sql,
    TakeSnapshot,
)


def _handlers(router: Router, snapshots: Snapshots, settings: IngestSettings) -> Handlers:
    queries = sql.SqlRunner(settings.sql_memory_mb)

    async def current(call: Call) -> Snapshot:
        call.operation = Operations.snapshot
        return await snapshots.merge(await router.to_all(call, TakeSnapshot()), call.space)

    async def give_status(call: Call, asked: GetStatus) -> ProjectionStatus:
        return status.total(await router.to_all(call, asked))

    async def list_spaces(call: Call, asked: ListSpaces) -> Spaces:
        return spaces.merged(await router.to_all(call, asked), asked.limit)

    async def give_snapshot(call: Call, _: TakeSnapshot) -> Snapshot:
        return await snapshots.hand_out(await current(call), call.space)

    async def run_sql(call: Call, asked: Sql) -> Rows:
        async def snapshot() -> Snapshot:
            taken = await current(call)
            call.progress("Running the query")
            return taken

        return await queries.run(asked, snapshot)

    async def rebuild(call: Call, asked: Rebuild) -> Rebuilt:
        parts: list[Rebuilt] = await router.to_all(call, asked)
        turns = sum(part.turns for part in parts)
        return Rebuilt(position=min(part.position for part in parts), turns=turns)

    commands: dict[AnyOperation, Handler] = dict.fromkeys(COMMANDS, router.to_owner)
    return commands | {
        Operations.status: give_status,
        Operations.sift_turns: router.to_owner,
        Operations.list_notes: router.to_owner,
        Operations.list_spaces: list_spaces,
        Operations.overview: router.to_owner,
        Operations.snapshot: give_snapshot,
        Operations.sql: run_sql,
        Operations.rebuild: rebuild,
        Operations.preview_erasure: router.to_owner,
        Operations.erase: router.to_owner,
    }


async def wire(ingest: Worker[IngestSettings]) -> Handlers:
    settings, connection = ingest.settings, ingest.connection
    watchdog = Watchdog(ingest.log, ingest.home, "ingest")
    await watchdog.review()
    embedder = await asyncio.to_thread(embedding.load, settings)
    folder = ingest.home.projections / ingest.log.id
    reader = Reader(embedder, folder)
    root = lance_root(settings, ingest.home, ingest.log.id)
    storage = Storage(root, shared=bool(settings.lance_uri))
    snapshots = Snapshots(folder / "snapshots", storage)
    file_cleaner = FileCleaner(folder, settings.shards, snapshots, root)
    shared = ShardResources(
        ingest.log,
        ingest.home,
        settings.shards,
        folder,
        EmbedderPool(reader, settings.embedding_threads),
        *await open_tables(settings, ingest.home, ingest.log.id, reader.key),
        storage,
        snapshots,
        file_cleaner,
        Checkpoints(ingest.log, ingest.home, ProjectedSpace),
        settings.retention_days,
        english_only=weights.model_name(embedder.key) == weights.DEFAULT,
    )
    leases = await Leases.open(connection, ingest.id, settings.stream_replicas)
    ownership = Ownership(leases, shared, ingest.id)
    for tables in (shared.turn_tables, shared.vector_tables):
        tables.confirm = ownership.confirm
        ingest.spawn(tables.tidy_quiet_ones())
    ingest.cleanup.push_async_callback(ownership.release)
    ingest.spawn(watchdog.run())
    ingest.spawn(shared.checkpoints.keep())
    ingest.spawn(file_cleaner.follow(ingest.log))
    ingest.spawn(file_cleaner.background.run())
    ingest.spawn(ownership.run(partial(serve_shard, connection)))

    async def check(message: Msg) -> None:
        space = message.subject.rpartition(".")[2]
        shard = ownership.shards.get(shard_of(space, settings.shards))
        if shard and shard.ready.is_set() and subjects.is_space(space):
            shard.check(space, suspect=True)

    await connection.subscribe(subjects.check("*"), cb=check)
    await ownership.settled()
    return _handlers(Router(connection, ownership, settings.shards), snapshots, settings)


def main() -> None:
    worker.run("ingest", IngestSettings, wire)
