"""Withdraws what sleep drew from words that an edit has since taken back."""

from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base.arrays import Ints
from memlane_core.domain.partial_states import SLEEP
from memlane_schemas.memories import Memory
from memlane_schemas.operations import Operations


async def withdraw_misquotes(writer: MemoryWriter, history: TurnHistory, rows: Ints) -> None:
    edits = rows[(history.replaces[rows] >= 0) & history.current[rows]]
    async for _, turn in history.each(edits):
        for entry in writer.state.memories.by_source_turn.get(turn.key, ()):
            memory = entry.memory
            quotes = (s.quote for s in memory.sources if (s.thread, s.id) == (turn.thread, turn.id))
            misquoted = any(quote and quote not in turn.text for quote in quotes)
            if misquoted and memory.author == SLEEP and entry.status in ("active", "archived"):
                await writer.write(
                    Operations.retract,
                    ("misquote", memory.id),
                    ("retracted", memory.text),
                    id=memory.id,
                    reason="The turn that it quotes was edited.",
                )
    if len(edits):
        await writer.refresh()


def awaiting_withdrawal(writer: MemoryWriter, turn_key: int) -> list[Memory]:
    """Return a turn's memories whose withdrawal still waits for the owner's approval."""
    return [
        entry.memory
        for entry in writer.state.memories.by_source_turn.get(turn_key, ())
        if entry.status == "active" and writer.has_written(("misquote", entry.memory.id))
    ]
