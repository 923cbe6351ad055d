"""The rolling summary of a long thread, which `context` puts before its latest turns."""

import numpy as np

from memlane_consolidate.learn import prompts
from memlane_consolidate.learn.model_client import ModelClient
from memlane_consolidate.learn.quotes import abridged
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base.arrays import Ints
from memlane_core.base.batches import batched
from memlane_core.base.hashing import turn_key
from memlane_core.llm.errors import ModelError
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_schemas.base import Model
from memlane_schemas.operations import Operations

# `context` gives the latest turns themselves.
_RECENT_TURNS = 10
_LEAST_TURNS = 20
_TURNS_PER_STEP = 40
_TURN_CHARACTERS = 400
_SUMMARY_CHARACTERS = 2_500


class Summary(Model):
    summary: str


def uncovered(writer: MemoryWriter, history: TurnHistory, rows: Ints) -> Ints:
    """Return a thread's rows that are to be summarised, once there are enough for a call."""
    if len(rows := rows[history.conversation[rows]]) < _RECENT_TURNS + _LEAST_TURNS:
        return rows[:0]
    rows = history.in_spoken_order(rows)[:-_RECENT_TURNS]
    if summary := writer.state.threads.summaries.get(history.thread_of(rows[0])):
        found = np.flatnonzero(history.key[rows] == turn_key(summary.thread, summary.through))
        rows = rows[found[0] + 1 if len(found) else len(rows) :]
    return rows if len(rows) >= _LEAST_TURNS else rows[:0]


async def _extend(
    writer: MemoryWriter, client: ModelClient, history: TurnHistory, rows: Ints
) -> None:
    said = await history.said(rows)
    earlier = (await writer.refresh()).threads.summaries.get(said[0].thread)
    lines = [f"Summary so far: {earlier.text if earlier else 'none'}"]
    for turn in said:
        who, text = name_for_prompt(turn.who), abridged(turn.text, _TURN_CHARACTERS)
        lines.append(f"{who}, {turn.at:%Y-%m-%d}: {text}")
    material = "\n".join(map(for_prompt, lines))

    def check(reply: Summary) -> None:
        if not reply.summary.strip():
            raise ModelError("The reply was empty.")
        if len(reply.summary) > _SUMMARY_CHARACTERS:
            raise ModelError("The reply was invalid: the summary was too long.")

    text = (await client.ask("summary", prompts.SUMMARY, material, Summary, check)).summary.strip()
    await writer.refresh()  # ingest checks only that the last of its turns is not erased
    await writer.write(
        Operations.summarise_thread,
        ("summary", said[-1].key, writer.position),
        ("thread_summaries", text),
        thread=said[-1].thread,
        through=said[-1].id,
        text=text,
    )


async def summarise(
    writer: MemoryWriter, client: ModelClient, history: TurnHistory, rows: Ints
) -> None:
    for batch in batched(uncovered(writer, history, rows), _TURNS_PER_STEP):
        await _extend(writer, client, history, batch)
