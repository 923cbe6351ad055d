"""A space that is slow to load holds up no other."""

import asyncio

from memlane_core.checkpoints.store import Checkpoints
from memlane_core.log.stream import Log
from memlane_ingest.projection.database import Database
from memlane_ingest.projection.projector import Projector
from memlane_ingest.projection.spaces import ProjectedSpace
from tests.support.turns import turns


async def test_others_are_folded_while_a_cold_space_loads(stack, owner, space, tmp_path):
    log, may_load = await Log.open(owner.connection), asyncio.Event()

    class Slow(Checkpoints):
        async def load(self, *arguments):
            await may_load.wait()
            return await super().load(*arguments)

    database = Database(tmp_path / "shard.duckdb")
    projector = Projector(
        log, database, lambda s: space in s, Slow(log, stack.home, ProjectedSpace)
    )
    await projector.replay(await owner.record("t", turns("Before.")))
    await projector.flush()
    projector.unload()
    following = asyncio.create_task(projector.run())

    cold = await owner.record("t", turns("Before.", "While it loads."))
    await owner.using(f"{space}-other").record("t", turns("Elsewhere."))
    await projector.catch_up()
    flushing = asyncio.create_task(projector.flush())

    assert len((await projector.space(f"{space}-other")).turn_versions) == 1
    assert not (await asyncio.wait([flushing], timeout=0.1))[0] and database.position < cold
    may_load.set()
    await flushing
    rows = await database.query("SELECT text FROM turn_versions ORDER BY sequence")
    assert rows["text"].to_pylist() == ["Before.", "While it loads.", "Elsewhere."]
    following.cancel()
    await database.close()
