"""Keeps a list of memories in the human block. The model only chooses; it writes no word."""

from collections.abc import Sequence

from memlane_consolidate.learn import prompts
from memlane_consolidate.learn.model_client import ModelClient
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base import times
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.quoting import for_prompt
from memlane_schemas.base import Model
from memlane_schemas.operations import Operations

HEADING = "From memory:"
_SHOWN = 60
_CHOSEN = 6
_CHARACTERS = 300


class ChosenMemories(Model):
    keep: tuple[int, ...]


def _line(entry: MemoryEntry) -> str:
    return "- " + " ".join(entry.memory.text.split())


def _about_the_person(state: State) -> list[MemoryEntry]:
    """Blocks are seen in every project, so only global memories may go in."""
    return [
        entry
        for entry in state.memories.in_order
        if entry.memory.project is None
        and entry.memory.kind in ("fact", "preference", "decision")
        and len(entry.memory.text) <= _CHARACTERS
    ]


def _holding(state: State, entries: Sequence[MemoryEntry]) -> list[MemoryEntry]:
    now = times.micros(times.now())
    return [entry for entry in entries if state.memories.holds(entry, now)]


def revised(state: State, chosen: Sequence[MemoryEntry]) -> tuple[str, list[MemoryEntry]]:
    """Return the block with `chosen` listed, and without memories that no longer hold.

    Every line that is not a memory's is someone else's, and stays.
    """
    block, entries = state.blocks.current("human"), _about_the_person(state)
    ever, holding = set(map(_line, entries)), {_line(e): e for e in _holding(state, entries)}
    lines = block.text.split("\n") if block.text else []
    start = lines.index(HEADING) if HEADING in lines else len(lines)
    above, below = lines[:start], lines[start + 1 :]
    foreign = [line for line in below if line not in ever]
    room = block.limit - len("\n".join([*above, HEADING, *foreign]))
    listed: dict[str, MemoryEntry] = {}
    for line in dict.fromkeys([*map(_line, chosen), *below]):
        if line in holding and line not in above and len(line) < room:
            listed[line] = holding[line]
            room -= len(line) + 1
    # Lines keep their places, so that a prompt cache survives a choice that changes nothing.
    ordered = list(dict.fromkeys(line for line in (*below, *listed) if line in listed))
    section = [HEADING, *ordered] if ordered else []
    return "\n".join([*above, *section, *foreign]), list(listed.values())


async def revise(writer: MemoryWriter, chosen: Sequence[MemoryEntry] = ()) -> None:
    state = await writer.refresh()
    block = state.blocks.current("human")
    if not chosen and HEADING not in block.text:
        return
    text, listed = revised(state, chosen)
    if text != block.text:
        await writer.write(
            Operations.edit_block,
            ("human", block.version, sorted(entry.memory.id for entry in listed)),
            ("blocks", text),
            name="human",
            mode="rewrite",
            version=block.version,
            text=text,
            sources=[entry.memory.id for entry in listed],
        )


async def choose(writer: MemoryWriter, client: ModelClient, since: int) -> None:
    state = await writer.refresh()
    entries = _holding(state, _about_the_person(state))
    fresh = {entry for entry in entries if entry.recorded.position > since}
    if not fresh:
        return
    entries.sort(key=lambda e: (e.pinned, e.memory.importance + 0.2 * (e in fresh), e.order))
    shown = dict(enumerate(reversed(entries[-_SHOWN:]), 1))
    material = "\n".join(f"[{n}] {for_prompt(entry.memory.text)}" for n, entry in shown.items())
    reply = await client.ask("human", prompts.HUMAN, material, ChosenMemories)
    await revise(writer, [shown[n] for n in dict.fromkeys(reply.keep) if n in shown][:_CHOSEN])
