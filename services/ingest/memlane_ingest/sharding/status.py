"""Counts a shard's status, and adds up the status of several shards."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from memlane_core.log.records import STOPS_WORKERS
from memlane_core.text.language import much_is_not_english
from memlane_ingest.embedding.backlog import Backlog
from memlane_ingest.projection.database import Database, literal
from memlane_ingest.projection.failures import TRANSIENT_ERRORS
from memlane_schemas import subjects
from memlane_schemas.storage.projections import ProjectionStatus

WAIT_SECONDS = 0.5
_SHOWN = 10
_COUNTED_EXACTLY = 16
_WITHIN = f"($space = '{subjects.ALL}' OR space = $space)"
_COUNTS = f"""SELECT
    (SELECT count(*) FROM spaces WHERE {_WITHIN}) AS spaces,
    (SELECT count(*) FROM turns WHERE {_WITHIN}) AS turns,
    (SELECT count(*) FROM hot_turns
     WHERE {_WITHIN} AND space NOT IN (SELECT unnest($unchecked::VARCHAR[]))) AS hot_turns,
    (SELECT count(*) FROM memories WHERE {_WITHIN} AND status = 'active') AS memories,
    (SELECT count(*) FROM set_aside WHERE {_WITHIN}) AS set_aside,
    (SELECT count(*) FROM set_aside
     WHERE {_WITHIN} AND reason = {literal(STOPS_WORKERS)}) AS stopped_workers,
    (SELECT coalesce(list(latest ORDER BY position DESC), []) FROM (
        SELECT space, position, reason FROM set_aside WHERE {_WITHIN}
        ORDER BY position DESC LIMIT {_SHOWN}) latest) AS latest_set_aside"""
_SAMPLE = f"""SELECT left(text, 300) AS text FROM turns WHERE {_WITHIN} AND role = 'user'
    ORDER BY hash(thread, id) LIMIT 200"""
_SAMPLED_AGAIN_AT = 0.1
_USE_MULTILINGUAL = (
    "Much of this history is not in English, and the embedder knows only English. To find it by "
    "meaning, set MEMLANE_EMBEDDER=multilingual, then run `memlane down` and `memlane up`."
)


class StatusCounter:
    """Counts what a shard holds. It waits only briefly for work that may take long."""

    def __init__(
        self, database: Callable[[], Database], backlog: Backlog, *, english_only: bool = False
    ) -> None:
        self._english_only = english_only
        self._sampled: dict[str, tuple[int, bool]] = {}
        self._database = database
        self._backlog = backlog
        self._counting = asyncio.Lock()
        self._counted: tuple[float, object, dict[str, Any]] | None = None
        self._measuring: dict[str, asyncio.Task[None]] = {}
        self._measured: dict[str, tuple[int, int]] = {}

    def stop(self) -> None:
        for task in self._measuring.values():
            task.cancel()

    async def _measure(self, space: str) -> None:
        try:
            with suppress(*TRANSIENT_ERRORS):  # The backlog meets the same failure and reports it.
                self._measured[space] = await self._backlog.measure(space)
        finally:
            del self._measuring[space]

    async def _vectors(self, spaces: list[str]) -> list[tuple[int, int]]:
        """Count missing and present vectors.

        While Lance is busy, which can last minutes, the previous figures are used and no second
        count starts.
        """
        outstanding = self._backlog.outstanding
        self._measured = {name: self._measured[name] for name in outstanding & {*self._measured}}
        exact = spaces[:_COUNTED_EXACTLY]
        for name in exact:
            if name not in self._measuring:
                self._measuring[name] = asyncio.create_task(self._measure(name))
        if exact:
            await asyncio.wait([self._measuring[name] for name in exact], timeout=WAIT_SECONDS)
        return [self._measured.get(name, (1, 0)) for name in spaces]

    async def _count(self, space: str, unchecked: list[str]) -> dict[str, Any]:
        """Count the rows. Callers who wait together share one count, to spare a busy worker."""
        asked, question = time.monotonic(), {"space": space, "unchecked": unchecked}
        async with self._counting:
            if not (self._counted and self._counted[0] >= asked and self._counted[1] == question):
                started = time.monotonic()
                [counts] = (await self._database().query(_COUNTS, question)).to_pylist()
                self._counted = (started, question, counts)
            return self._counted[2]

    async def _advice(self, space: str, turns: int) -> tuple[str, ...]:
        """Status is polled, so the turns are sampled again only once their number has moved."""
        sampled_at, foreign = self._sampled.get(space, (0, False))
        if self._english_only and abs(turns - sampled_at) > _SAMPLED_AGAIN_AT * sampled_at:
            sample = await self._database().query(_SAMPLE, {"space": space})
            foreign = much_is_not_english(sample["text"].to_pylist())
            self._sampled[space] = turns, foreign
        return (_USE_MULTILINGUAL,) if foreign else ()

    async def take(
        self, space: str, head: int, problems: list[tuple[str, str]], erasing: set[str]
    ) -> ProjectionStatus:
        log_lag = max(head - self._database().position, 0)
        log_lag += sum(space in (name, subjects.ALL) for name in erasing)
        unchecked = sorted(
            name for name in self._backlog.outstanding if space in (name, subjects.ALL)
        )
        measured = await self._vectors(unchecked)
        counts = await self._count(space, unchecked)
        waiting = sum(max(missing, 1) for missing, _ in measured)
        return ProjectionStatus(
            **counts | {"hot_turns": counts["hot_turns"] + sum(hot for _, hot in measured)},
            position=head,
            lag=log_lag + waiting,
            log_lag=log_lag,
            embedding_backlog=waiting,
            problems=tuple(problem for _, problem in problems[:_SHOWN]),
            failing=any(space in (name, subjects.ALL) for name, _ in problems),
            advice=await self._advice(space, counts["turns"]),
        )


def total(parts: Sequence[ProjectionStatus]) -> ProjectionStatus:
    summed = "embedding_backlog spaces turns hot_turns memories set_aside stopped_workers".split()
    sums = {name: sum(getattr(part, name) for part in parts) for name in summed}
    log_lag = max(part.log_lag for part in parts)
    set_aside = [event for part in parts for event in part.latest_set_aside]
    return ProjectionStatus(
        **sums,
        position=max(part.position for part in parts),
        lag=log_lag + sums["embedding_backlog"],
        log_lag=log_lag,
        latest_set_aside=tuple(sorted(set_aside, key=lambda event: -event.position)[:_SHOWN]),
        problems=tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
        failing=any(part.failing for part in parts),
        advice=tuple(dict.fromkeys(advice for part in parts for advice in part.advice)),
    )
