"""Takes the list of memories that sleep 0.2.0 kept out of the `human` block.

`context` now chooses memories for each request, and a list that nothing updates would go stale.
"""

from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.domain.state import State
from memlane_schemas.operations import Operations

_HEADING = "From memory:"


def without_list(state: State) -> str:
    """Return the block without sleep's list. Lines that someone else added to it stay."""
    text = state.blocks.current("human").text
    if _HEADING not in (lines := text.split("\n")):
        return text
    listed = {"- " + " ".join(entry.memory.text.split()) for entry in state.memories.in_order}
    start = lines.index(_HEADING)
    others = [line for line in lines[start + 1 :] if line not in listed]
    return "\n".join(lines[:start] + others)


async def remove_list(writer: MemoryWriter) -> None:
    state = await writer.refresh()
    block = state.blocks.current("human")
    if (text := without_list(state)) != block.text:
        await writer.write(
            Operations.edit_block,
            ("human", block.version),
            ("blocks", text),
            name="human",
            mode="rewrite",
            version=block.version,
            text=text,
        )
