"""Bounds the index: past `hot_turns`, the dullest and oldest turns give up their vectors."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from memlane.errors import Unavailable
from memlane_consolidate.names import EXTRACTIVE
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base.arrays import Ints, Mask
from memlane_core.domain.state import State
from memlane_core.index import sentence_rows
from memlane_core.index.lance import LanceTables, TableUnreadable, retry_read
from memlane_core.statements.labels import Kind
from memlane_core.text.features import worth
from memlane_schemas.turns import TurnRef

_ROWS_PER_STEP = 10_000
_READ_CHARACTERS = 2_000
# Fits the 1 MiB that a NATS server allows unless told otherwise.
_COMMAND_BYTES = 800_000
# A small surplus is taken from a sample, so that a run's cost follows what is new.
_WEIGHED_PER_COOLED_TURN = 10
_LEAST_WEIGHED = 10_000
# Its thread may make a statement of a sentence that is doubtful by itself.
_LIKELY_STATEMENT = 0.3


def _learned_from(state: State) -> list[int]:
    return [
        key
        for key, entries in state.memories.by_source_turn.items()
        if any(EXTRACTIVE not in entry.memory.tags for entry in entries)
    ]


async def _with_statements(vectors: LanceTables, space: str) -> Ints:
    """Return the digests of the texts in which ingest found a likely statement."""
    found = [np.empty(0, np.int64)]

    async def read() -> None:
        async for batch in vectors.batches(space, ["digest", "sentences"], None):
            sentences, counts = sentence_rows.from_column(batch["sentences"])
            likely = sentences["kinds"][:, Kind.STATEMENT] > _LIKELY_STATEMENT
            found.append(batch["digest"].to_numpy().repeat(counts)[likely])

    try:
        await retry_read(read)
    except TableUnreadable as error:
        raise Unavailable(f"Cannot read {error}; run it again.") from error
    return np.concatenate(found)


def coldest_first(
    history: TurnHistory, state: State, rows: Ints, worths: list[float], telling: Mask
) -> Ints:
    """Put what is never recalled first, and what a memory rests on late. Age breaks ties.

    Turns that are `telling` come last of all, because they are the likeliest to be searched for.
    """
    cited = np.isin(history.key[rows], _learned_from(state))
    order = (np.round(worths, 1), cited, telling[rows], history.recallable[rows])
    return rows[np.lexsort((history.said_at[rows], *order))]


def _commands(turns: list[TurnRef]) -> Iterator[tuple[TurnRef, ...]]:
    start = size = 0
    for end, turn in enumerate(turns):
        size += len(turn.model_dump_json().encode()) + 1
        if size > _COMMAND_BYTES:
            yield tuple(turns[start:end])
            start, size = end, 0
    yield tuple(turns[start:])


async def cool_surplus(writer: MemoryWriter, history: TurnHistory, vectors: LanceTables) -> None:
    state = writer.state
    hot = np.flatnonzero(history.current & ~np.isin(history.key, list(state.threads.cold)))
    if (surplus := len(hot) - state.configuration.hot_turns) <= 0:
        return
    telling = history.by_user & np.isin(
        history.digest, await _with_statements(vectors, writer.owner.space)
    )
    if surplus <= len(others := hot[~telling[hot]]):
        hot = others
    if (most := max(_WEIGHED_PER_COOLED_TURN * surplus, _LEAST_WEIGHED)) < len(hot):
        hot = np.sort(np.random.default_rng(len(history)).choice(hot, most, replace=False))
    worths: list[float] = []
    for start in range(0, len(hot), _ROWS_PER_STEP):
        writer.progress("Weighing turns", start, len(hot))
        table = await history.columns(hot[start : start + _ROWS_PER_STEP], ["role", "text", "tags"])
        texts = pc.utf8_slice_codeunits(table["text"], 0, _READ_CHARACTERS).to_pylist()
        roles = zip(table["role"].to_pylist(), table["tags"].to_pylist(), strict=True)
        # The owner chose to import a document, so it is not dull as a tool's output is.
        worths += map(
            worth, ("user" if "document" in (tags or ()) else r for r, tags in roles), texts
        )
    cooling = np.sort(coldest_first(history, state, hot, worths, telling)[:surplus])
    for start in range(0, 0 if writer.dry_run else surplus, _ROWS_PER_STEP):
        writer.progress("Cooling turns", start, surplus)
        table = await history.columns(cooling[start : start + _ROWS_PER_STEP], ["thread", "id"])
        for turns in _commands(list(map(TurnRef.model_validate, table.to_pylist()))):
            await writer.owner.cool_turns(turns)
    writer.tally["cooled"] += surplus
