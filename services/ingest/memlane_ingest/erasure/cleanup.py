"""After an erasure, removes this host's files that still hold the text.

All of them can be rebuilt.
"""

import asyncio
import shutil
from pathlib import Path

from memlane_core.checkpoints import erasing, files
from memlane_core.log.consumer import consume
from memlane_core.log.records import decode
from memlane_core.log.stream import STREAM, Log
from memlane_ingest.placement import shard_of
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.generations import Generations, finished_erasure
from memlane_ingest.sql.snapshots import Snapshots
from memlane_schemas import subjects


class FileCleaner:
    def __init__(self, folder: Path, shards: int, snapshots: Snapshots, lance_root: str) -> None:
        self.background = BackgroundQueue("removing erased files", self._step)
        self._folder = folder
        self._shards = shards
        self._snapshots = snapshots
        self._lance_is_here = Path(lance_root).resolve() == folder.resolve()
        self._heard: dict[str, tuple[int, str]] = {}

    async def follow(self, log: Log) -> None:
        """Follow erasures from the start of the log, since this host may have missed one."""
        async for batch in consume(log.connection, STREAM, subjects.erased("*"), 0, follow=True):
            for stored in batch:
                if finished := finished_erasure(decode(stored)):
                    self._heard[stored.space] = (stored.sequence, finished.generation)
                    self.background.add(stored.space)

    async def _step(self, space: str) -> bool:
        await self.remove(space, *self._heard[space])
        return False

    async def remove(self, space: str, position: int, generation: str) -> None:
        await self._snapshots.remove_before(position, space)
        erasing.remove_before(self._folder / files.FOLDER, space, position)
        shard = shard_of(space, self._shards)
        Generations(self._folder, shard, self._shards).remove_before(position, generation)
        await asyncio.to_thread(self._remove_unused)

    def _remove_unused(self) -> None:
        """Remove the projections of other logs and of other numbers of shards."""
        unused = [other for other in self._folder.parent.iterdir() if other != self._folder]
        unused = [other for other in unused if (other / "duckdb").is_dir()]
        shards = self._folder.glob("duckdb/*")
        unused += [other for other in shards if not other.name.endswith(f"-of-{self._shards}")]
        if not self._lance_is_here:
            unused.append(self._folder / "lance")
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)
