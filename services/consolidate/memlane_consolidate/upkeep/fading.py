"""Archives the memories that have faded."""

from datetime import datetime

from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base.batches import batched
from memlane_core.base.times import micros
from memlane_core.domain.decay import FADED, strength
from memlane_core.domain.state import State
from memlane_schemas import limits
from memlane_schemas.memories import Memory


def find_faded(state: State, now: int) -> list[Memory]:
    """Return the memories that hold now and have faded.

    Past ones are kept, because recall gives them only to those who ask about the past.
    """
    return [
        entry.memory
        for entry in state.memories.in_order
        if entry.status == "active"
        and strength(entry, now) < FADED
        and state.memories.holds(entry, now)
    ]


async def archive_faded(writer: MemoryWriter, now: datetime) -> None:
    for some in batched(find_faded(writer.state, micros(now)), limits.LIST_ITEMS):
        if not writer.dry_run:
            await writer.owner.archive(tuple(memory.id for memory in some))
        for memory in some:
            writer.note("archived", memory.text, memory.id)
