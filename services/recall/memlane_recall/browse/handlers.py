"""The operations that read a space without searching it."""

from collections.abc import Callable
from typing import Any

from memlane_core.transport.service import Call, Handler
from memlane_recall.browse import memories as browse_memories
from memlane_recall.browse import space as browse_space
from memlane_recall.browse import threads as browse_threads
from memlane_recall.index.cache import LockedSpace, SpaceCache
from memlane_schemas.base import Model
from memlane_schemas.operations import AnyOperation, Operations

Reader = Callable[[LockedSpace, Any, int], Model]

_READERS: dict[AnyOperation, Reader] = {
    Operations.list_threads: browse_threads.list_threads,
    Operations.read_thread: browse_threads.read_thread,
    Operations.list_memories: browse_memories.list_memories,
    Operations.get_memory: browse_memories.get_memory,
    Operations.history: browse_memories.history,
    Operations.neighbours: browse_memories.neighbours,
    Operations.read_blocks: browse_space.read_blocks,
    Operations.block_history: browse_space.block_history,
    Operations.list_proposals: browse_space.list_proposals,
    Operations.describe: browse_space.describe,
}


def handlers(cache: SpaceCache) -> dict[AnyOperation, Handler]:
    async def browse(call: Call, asked: Any) -> Model:
        async with cache.read_rows(call.space) as reading:
            return await reading.compute(
                lambda: _READERS[call.operation](reading, asked, call.room)
            )

    return dict.fromkeys(_READERS, browse)
