"""Finds what the model has still to read, and what reading it will cost."""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlane_consolidate.learn import material, prompts
from memlane_consolidate.learn.batches import Batch, Part, pack, with_end_first
from memlane_consolidate.learn.selection import Judged, choose_lines
from memlane_consolidate.space.history import HistoryTurn, TurnHistory, groups
from memlane_core.base.arrays import Ints
from memlane_core.domain.state import State
from memlane_core.index import sentence_rows
from memlane_core.index.lance import LanceTables, retry_read
from memlane_core.llm.model_list import cost_of
from memlane_core.text.tokens import count_tokens
from memlane_schemas.sleep import Bookmark, Estimate

_CONTEXT_TURNS = 4
# Skipping saves little on this many turns of users, so they are read thoroughly.
_FEW_TURNS = 40
_ROWS_PER_STEP = 2_000
# With more values than this, a list in a filter is slower than reading every row.
_LISTED = 1_000
_REPLY_SHARE = 0.6


class UnreadRows(NamedTuple):
    """Rows of one thread that are to be read, and the earlier ones that explain them."""

    before: Ints
    rows: Ints


class ReadingPlan(NamedTuple):
    batches: list[Batch]
    skipped: list[Bookmark]
    """The ends of the threads that hold nothing."""
    user_turns: int


def threads_by_recency(history: TurnHistory) -> dict[str, Ints]:
    found = list(groups(np.arange(len(history)), history.thread))
    found.sort(key=lambda rows: (-history.said_at[rows].max(), history.thread_of(rows[0])))
    return {history.thread_of(rows[0]): rows for rows in found}


def span_after(history: TurnHistory, rows: Ints, read: int) -> UnreadRows:
    """Divide a thread's rows, of which the first `read` have been read."""
    earlier, later = (part[history.conversation[part]] for part in (rows[:read], rows[read:]))
    return UnreadRows(np.union1d(earlier[:1], earlier[-_CONTEXT_TURNS:]), later)


async def _judged(history: TurnHistory, vectors: LanceTables, space: str, rows: Ints) -> Judged:
    digests = np.unique(history.digest[rows])
    listed = ", ".join(map(str, digests[: _LISTED + 1].tolist()))
    where = f"digest IN ({listed})" if len(digests) <= _LISTED else None
    found: dict[int, NDArray[Any]] = {}

    async def read() -> None:
        async for batch in vectors.batches(space, ["digest", "sentences"], where):
            batch = batch.filter(np.isin(batch["digest"].to_numpy(), digests))
            sentences, counts = sentence_rows.from_column(batch["sentences"])
            own = np.split(sentences, counts.cumsum())
            found.update(zip(batch["digest"].to_pylist(), own, strict=False))

    if len(digests):
        await retry_read(read)
    pairs = zip(history.key[rows].tolist(), history.digest[rows].tolist(), strict=True)
    return {key: found[digest] for key, digest in pairs if digest in found}


def _steps(spans: Sequence[UnreadRows]) -> Iterator[list[UnreadRows]]:
    sizes = np.cumsum([len(span.rows) for span in spans]) // _ROWS_PER_STEP
    for _, step in groupby(zip(sizes, spans, strict=True), lambda pair: pair[0]):
        yield [span for _, span in step]


async def _texts(
    history: TurnHistory, spans: Sequence[UnreadRows]
) -> AsyncIterator[tuple[list[HistoryTurn], list[HistoryTurn]]]:
    for step in _steps(spans):
        rows = np.sort(np.concatenate([part for span in step for part in span]))
        said = {row: turn async for row, turn in history.each(rows, _ROWS_PER_STEP)}
        for before, unread in step:
            yield [said[row] for row in before.tolist()], [said[row] for row in unread.tolist()]


async def make_plan(
    history: TurnHistory,
    vectors: LanceTables,
    space: str,
    state: State,
    spans: Sequence[UnreadRows],
) -> ReadingPlan:
    rows = np.concatenate([np.empty(0, np.int64), *(span.rows for span in spans)])
    by_user = rows[history.by_user[rows]]
    judged = await _judged(history, vectors, space, by_user)
    parts, skipped = [], []
    async for before, unread in _texts(history, spans):
        own: list[Part] = []
        for project, together in groupby(unread, lambda turn: turn.project):
            turns, earlier = list(together), [turn for turn in before if turn.project == project]
            thorough = len(by_user) <= _FEW_TURNS
            if lines := choose_lines(earlier, turns, judged, state.threads, thorough=thorough):
                own.append(Part(lines, turns[0].bookmark(), turns[-1].bookmark()))
        if own:
            parts += with_end_first([*own[:-1], own[-1]._replace(last=unread[-1].bookmark())])
        else:
            skipped.append(unread[-1].bookmark())
    return ReadingPlan(pack(parts), skipped, len(by_user))


def estimate(plan: ReadingPlan, state: State, model: str, at_once: int) -> Estimate:
    """Estimate the calls, tokens and cost of a plan. This loads litellm for its price list."""
    sent = received = 0
    known = material.memory_tokens(state)
    background = material.PROFILE_TOKENS * (len(plan.batches) > 1)
    for batch in plan.batches:
        shown = sum(part.tokens for part in batch.parts)
        sent += count_tokens(prompts.EXTRACT) + min(known, material.KNOWN_TOKENS) + background
        sent += shown
        received += int(shown * _REPLY_SHARE)
        known += int(shown * _REPLY_SHARE / 4)
    calls = len(plan.batches)
    reconciling = (calls + at_once - 2) // at_once if at_once > 1 else 0
    sent += reconciling * count_tokens(prompts.RECONCILE) + (received // 4 if reconciling else 0)
    return Estimate(
        user_turns=plan.user_turns,
        calls=calls + reconciling,
        tokens=sent + received,
        cost=cost_of(model, sent, received),
    )
