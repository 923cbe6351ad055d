"""Embeds live texts at once, and all other texts in the background, newest first."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from memlane_core.base.arrays import Ints
from memlane_core.base.batches import batched
from memlane_core.domain.turns import Embeddable
from memlane_core.index import vectors
from memlane_core.index.vectors import Embedded
from memlane_core.runtime import platform
from memlane_core.runtime.watchdog import working_on
from memlane_core.statements.reader import Reader
from memlane_ingest.embedding.vector_store import VectorStore
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.projector import Projector

_LIVE_CHARACTERS = 12_000
_LIVE_TEXTS = 256
_EARLY_TEXTS = 8
_STEP_CHARACTERS = 40_000
_STEP_TEXTS = 512
_BULK_NICENESS = 3
# An import that brings more than 500 texts a second keeps its space's embedding paused.
_PAUSE_PER_TEXT, _LONGEST_PAUSE = 0.002, 1.0
_PAUSED_STEP_SECONDS = 0.05

# Replaced versions keep their vectors, for `known_at`; rejected ideas, to be recognised.
# A person's cold turn keeps what was found in its sentences, for the profile.
_EMBEDDABLE = f"""(
    SELECT if(c.key IS NULL, digest, xor(digest, {vectors.COLD})) AS digest, said_at AS time,
           role, speaker, text, sequence, c.key IS NOT NULL AS cold
    FROM turn_versions v LEFT JOIN cold_turns c ON c.space = v.space AND c.key = v.key
    WHERE v.space = $space AND (c.key IS NULL OR role = 'user')
    UNION ALL SELECT digest, recorded_at, 'user', NULL, text, NULL, false FROM memories
    WHERE space = $space
    UNION ALL SELECT digest, proposed_at, 'user', NULL, text, NULL, false FROM proposals
    WHERE space = $space AND digest IS NOT NULL)"""
_WANTED = f"""SELECT digest, max(strlen(text)) AS size FROM {_EMBEDDABLE}
              GROUP BY digest ORDER BY max(time) DESC, digest"""
_TEXTS = f"""SELECT DISTINCT ON (digest) digest, role, speaker, text, sequence, cold
             FROM {_EMBEDDABLE} WHERE digest IN (SELECT unnest($digests))"""
_MEASURE = f"""SELECT
    (SELECT count(DISTINCT digest) FROM {_EMBEDDABLE} ANTI JOIN held USING (digest)),
    (SELECT count(*) FROM hot_turns SEMI JOIN held USING (digest) WHERE space = $space)"""
Origin = tuple[str, int]
"""The space and sequence of the message that a text came in."""


def _lower_priority() -> None:
    """Lets recall go first during an import, yet keeps a third of a core beside a busy program.

    Each step of niceness costs a thread a fifth of its weight.
    """
    platform.lower_thread_priority(_BULK_NICENESS)


class EmbedderPool:
    """The embedder with its threads, shared by a worker's shards."""

    def __init__(self, reader: Reader, count: int) -> None:
        self.key, self.in_process = reader.key, reader.embedder.in_process
        self._reader = reader
        self._live = ThreadPoolExecutor(2)
        self._bulk = ThreadPoolExecutor(count, initializer=_lower_priority)

    def _embed(self, texts: list[Embeddable], origin: Origin | None) -> list[Embedded]:
        if not (origin and self.in_process):
            return self._reader.embed(texts)
        with working_on(*origin, f"embed{texts[0].digest}", allowance=10):
            return self._reader.embed(texts)

    async def embed(
        self, texts: list[Embeddable], *, live: bool, origins: Mapping[Embeddable, Origin] = {}
    ) -> list[Embedded]:
        size, run = self._reader.embedder.batch_size, asyncio.get_running_loop().run_in_executor
        pool = self._live if live else self._bulk
        groups = batched(texts, size)
        done = await asyncio.gather(*(run(pool, self._embed, g, origins.get(g[0])) for g in groups))
        return [embedded for group in done for embedded in group]


@dataclass
class _SpaceBacklog:
    digests: Ints
    sizes: Ints
    good_until: float

    def next_step(self) -> Ints:
        fitting = np.searchsorted(np.cumsum(self.sizes[:_STEP_TEXTS]), _STEP_CHARACTERS)
        return self.digests[: max(fitting, 1)]


class Backlog:
    def __init__(
        self, threads: EmbedderPool, store: VectorStore, projector: Callable[[], Projector]
    ) -> None:
        self.background = BackgroundQueue("embedding", self._step)
        self._threads = threads
        self._store = store
        self._projector = projector
        self._plans: dict[str, _SpaceBacklog] = {}
        self._changed: set[str] = set()
        self._verified: set[str] = set()
        self._paused_until: dict[str, float] = {}
        self._live: list[tuple[str, Embeddable]] = []
        self._arrived = asyncio.Event()
        self._recent: OrderedDict[int, Embedded] = OrderedDict()

    @property
    def outstanding(self) -> set[str]:
        return self.background.outstanding | {space for space, _ in self._live}

    def check(self, space: str, *, suspect: bool = False) -> None:
        """Have the space's vectors compared with its texts."""
        self._changed.add(space)
        if suspect:
            self._verified.discard(space)
        self.background.add(space, first=suspect)

    def note_history(self, space: str, texts: int) -> None:
        """Have imported or replayed texts embedded, but not while they are still pouring in.

        Embedding takes thirty times as long as storing. Beside an import it would finish no sooner,
        and it would hold up the import and live turns.
        """
        now = time.monotonic()
        until = max(self._paused_until.get(space, now), now) + texts * _PAUSE_PER_TEXT
        self._paused_until[space] = min(until, now + _LONGEST_PAUSE)
        self.check(space)

    def offer(self, space: str, texts: list[Embeddable]) -> None:
        """Embed texts that have just been said, ahead of the backlog."""
        size = sum(len(each.text) for each in texts)
        if size > _LIVE_CHARACTERS or len(self._live) + len(texts) > _LIVE_TEXTS:
            self.check(space)
        else:
            self._live += [(space, text) for text in texts]
            self._arrived.set()

    async def embed_now(self, texts: list[Embeddable]) -> dict[int, Embedded]:
        """Embed a text at once.

        The vector is cached briefly, because `remember` needs it before and after its commit.
        """
        by_digest = {text.digest: text for text in texts}
        found = {key: self._recent[key] for key in by_digest if key in self._recent}
        new = [key for key in by_digest if key not in found]
        embedded = await self._threads.embed([by_digest[key] for key in new], live=True)
        found.update(zip(new, embedded, strict=True))
        self._recent.update(found)
        while len(self._recent) > _LIVE_TEXTS:
            self._recent.popitem(last=False)
        return found

    async def announce_early(self, space: str, texts: list[Embeddable]) -> None:
        """Give recall the vectors of a short exchange now. They are stored when it is offered."""
        # The fold waits meanwhile, which a remote embedder would make it do for too long.
        if self._threads.in_process and len(texts) <= _EARLY_TEXTS:
            with suppress(Exception):  # It is tried again when it is offered, and reported then.
                found = await self.embed_now(texts)
                await self._store.announce(space, vectors.to_batch([*found], [*found.values()]))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.background.run())
            tasks.create_task(self._serve_live())

    async def _serve_live(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            taken = len(self._live)
            by_space = defaultdict(list)
            for space, text in self._live:
                by_space[space].append(text)
            for space, texts in by_space.items():
                try:
                    found = await self.embed_now(texts)
                    await self._store.add(space, vectors.to_batch([*found], [*found.values()]))
                except Exception:  # noqa: BLE001  (the slow lane retries it, and reports)
                    self.check(space, suspect=True)
            del self._live[:taken]

    async def reconcile(self, space: str) -> _SpaceBacklog:
        """Remove the vectors that nothing needs, and plan those that are missing."""
        started = time.monotonic()
        self._changed.discard(space)
        # The vectors are listed before the texts, or one added in between would look unneeded.
        held = await self._store.held(space, thorough=space not in self._verified)
        self._verified.add(space)
        database = await self._projector().current_tables()
        wanted = await database.query(_WANTED, {"space": space})
        digests, sizes = wanted["digest"].to_numpy(), wanted["size"].to_numpy()
        missing = ~np.isin(digests, held)
        if (cooling := missing & np.isin(digests ^ vectors.COLD, held)).any():
            await self._store.cool(space, digests[cooling] ^ vectors.COLD)
            missing &= ~cooling
        if len(unneeded := np.setdiff1d(held, digests)):
            await self._store.remove(space, unneeded)
        # While an import keeps adding texts, planning again must stay a small share of the work.
        now = time.monotonic()
        return _SpaceBacklog(
            digests[missing], sizes[missing], good_until=now + 10 * (now - started)
        )

    async def _step(self, space: str) -> bool:
        if time.monotonic() < self._paused_until.get(space, 0):
            await asyncio.sleep(_PAUSED_STEP_SECONDS)
            return True
        self._paused_until.pop(space, None)
        plan = self._plans.pop(space, None)
        if plan is None or (space in self._changed and time.monotonic() > plan.good_until):
            plan = await self.reconcile(space)
        if len(step := plan.next_step()):
            await self._embed(space, step)
            plan.digests, plan.sizes = plan.digests[len(step) :], plan.sizes[len(step) :]
        if len(plan.digests):
            self._plans[space] = plan
        return bool(len(plan.digests)) or space in self._changed

    async def _embed(self, space: str, digests: Ints) -> None:
        asked = {"space": space, "digests": digests.tolist()}
        rows = (await self._projector().database.query(_TEXTS, asked)).to_pylist()
        rows.sort(key=lambda row: -len(row["text"]))  # so that the threads finish together
        texts = [Embeddable.of_turn(row["role"], row["speaker"], row["text"]) for row in rows]
        sequences = zip(texts, (row["sequence"] for row in rows), strict=True)
        origins = {text: (space, sequence) for text, sequence in sequences if sequence}
        if embedded := await self._threads.embed(texts, live=False, origins=origins):
            batch = vectors.to_batch([text.digest for text in texts], embedded)
            cold = np.array([row["cold"] for row in rows])
            for part in (batch.filter(~cold), vectors.cooled(batch.filter(cold))):
                if len(part):
                    await self._store.add(space, part)

    async def measure(self, space: str) -> tuple[int, int]:
        """Count the space's texts that lack vectors, and its turns that have them."""
        held = pa.table({"digest": await self._store.held(space)})

        def count(cursor: duckdb.DuckDBPyConnection) -> tuple[int, int]:
            [counts] = cursor.register("held", held).execute(_MEASURE, {"space": space}).fetchall()
            return counts[0], counts[1]

        return await self._projector().database.using(count)
