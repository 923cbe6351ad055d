"""Answers a shard's commands: decide, append, and reply once the commit is folded."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

import pyarrow as pa

from memlane.errors import Unavailable
from memlane.publishing import SequenceConflict
from memlane_core.base import times
from memlane_core.base.arrays import best
from memlane_core.domain.decide import Decision, DecisionContext, decide, outcome
from memlane_core.domain.projects import in_scope
from memlane_core.domain.state import State
from memlane_core.domain.turns import Embeddable
from memlane_core.index.lance import TableUnreadable
from memlane_core.index.vectors import VectorSet, to_batch
from memlane_core.log.stream import Log
from memlane_core.transport.service import Call
from memlane_ingest.embedding.backlog import Backlog
from memlane_ingest.embedding.vector_store import VectorStore
from memlane_ingest.projection.projector import Projector
from memlane_ingest.projection.spaces import ProjectedSpace
from memlane_schemas import subjects
from memlane_schemas.base import Command, Outcome
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.memories import Remember, Remembered, Similar
from memlane_schemas.proposals import Approve, Reject
from memlane_schemas.spaces import Configure

_CATCH_UP_SECONDS = 25
_EMBED_SECONDS = 2
_NEAREST = 64
_SIMILAR = 5
_SIMILAR_COSINE = 0.55


def _of_memories(state: State, batch: pa.RecordBatch) -> pa.RecordBatch:
    memories, proposals = state.memories.by_digest, state.proposals.by_digest
    wanted = [key in memories or key in proposals for key in batch["digest"].to_pylist()]
    return batch.filter(pa.array(wanted))


def _similar(
    state: State, command: Remember, own: str, context: DecisionContext
) -> tuple[Similar, ...]:
    now = times.micros(context.now)
    close = (
        Similar(id=entry.memory.id, text=entry.memory.text, similarity=round(cosine, 3))
        for key, cosine in context.cosines.items()
        for entry in state.memories.by_digest.get(key)
        if cosine >= _SIMILAR_COSINE
        and entry.memory.id != own
        and in_scope(entry.memory.project, command.project)
        and state.memories.holds(entry, now)
    )
    return tuple(close)[:_SIMILAR]


class CommandHandler:
    def __init__(
        self,
        log: Log,
        backlog: Backlog,
        store: VectorStore,
        projector: Callable[[], Projector],
        is_cleared: Callable[[str, Command], Awaitable[bool]],
    ) -> None:
        """`is_cleared` tells that a command repeats nothing erased since its `begun_at`."""
        self._is_cleared = is_cleared
        self._log = log
        self._backlog = backlog
        self._store = store
        self._projector = projector
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._last_commit: dict[str, int] = {}
        store.listeners.append(self._take_vectors)

    def lock(self, space: str) -> asyncio.Lock:
        """Return the space's lock, which is held from a decision until its commit is folded."""
        return self._locks.setdefault(space, asyncio.Lock())

    async def answer(self, call: Call, command: Command) -> Outcome:
        result, _ = await self._carry_out(call, command, {})
        while isinstance(command, Approve | Reject) and await self._group_waits(call, command.id):
            result, _ = await self._carry_out(
                call, command.model_copy(update={"request_id": None}), {}
            )
        return result

    async def _group_waits(self, call: Call, group: str) -> bool:
        proposals = (await self._projector().space(call.space)).state.proposals
        entries = () if group in proposals.entries else proposals.groups.get(group, ())
        return any(proposal.status == "pending" for proposal in entries)

    async def remember(self, call: Call, command: Remember) -> Remembered:
        cosines: dict[int, float] = {}
        # A memory is worth keeping even when its neighbours cannot be looked up.
        with suppress(Unavailable, TableUnreadable, TimeoutError):
            cosines = await self._nearest(call.space, command.text)
        result, context = await self._carry_out(call, command, cosines)
        state = (await self._projector().space(call.space)).state
        assert result.id
        return Remembered(
            **dict(result),
            duplicate=result.id != context.fresh_id and result.status != "rejected",
            similar=_similar(state, command, result.id, context),
        )

    async def _current(self, name: str) -> ProjectedSpace:
        try:
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await self._projector().catch_up()
        except TimeoutError:
            raise Unavailable("Ingest is still replaying the log; see `memlane status`.") from None
        return await self._projector().space(name)

    async def _carry_out(
        self, call: Call, command: Command, cosines: dict[int, float]
    ) -> tuple[Outcome, DecisionContext]:
        async with self.lock(call.space):
            while True:
                space = await self._current(call.space)
                if command.begun_at and space.state.erasures.running_after(command.begun_at):
                    if await self._is_cleared(call.space, command):
                        command = command.model_copy(update={"begun_at": None})
                    space = await self._current(call.space)
                context = replace(_decision_context(call, command, space), cosines=cosines)
                decision = decide(space.state, command, context)
                position = self._projector().cursor.position
                if decision.changes:
                    try:
                        position = await self._commit(call, command, decision)
                    except SequenceConflict:
                        subject = subjects.changes(call.space)
                        self._last_commit[call.space] = await self._log.last(subject)
                        continue
                    await self._projector().cursor.reach(position)
                    space = await self._projector().space(call.space)
                return outcome(space.state, command, decision.result, position), context

    async def _commit(self, call: Call, command: Command, decision: Decision) -> int:
        """Append the decision. This fails if another worker has committed in the meantime."""
        commit = Commit(
            author=command.author or call.role,
            role=call.role,
            operation=call.operation.name,
            request_id=command.request_id,
            result=decision.result,
            # Settings outlast the erasure of a space, and its user's id must not.
            user=None if isinstance(command, Configure) else command.user,
            changes=decision.changes,
        )
        event = ChangesCommitted(id=secrets.token_hex(8), source="memlane-ingest", data=commit)
        after = self._last_commit.get(call.space, 0)
        position = await self._log.append(subjects.changes(call.space), event, after=after)
        self._last_commit[call.space] = position
        return position

    async def _nearest(self, name: str, text: str) -> dict[int, float]:
        async with asyncio.timeout(_EMBED_SECONDS):
            [(key, embedded)] = (await self._backlog.embed_now([Embeddable(text)])).items()
        if (space := await self._projector().space(name)).memory_vectors is None:
            space = await self._current(name)
            await self._load_vectors(space)
        known = space.memory_vectors
        assert known is not None
        known.add(to_batch([key], [embedded]))
        likeness = known.likeness(embedded.vectors[0])
        vector_ids = best(likeness, _NEAREST)
        return dict(
            zip(
                known.digests.values[vector_ids].tolist(),
                likeness[vector_ids].tolist(),
                strict=True,
            )
        )

    async def _load_vectors(self, space: ProjectedSpace) -> None:
        async with self.lock(space.name):
            if space.memory_vectors is None:
                known = VectorSet()
                if space.state.memories.entries or space.state.proposals.entries:
                    async for batch in self._store.tables.batches(space.name):
                        known.add(await asyncio.to_thread(_of_memories, space.state, batch))
                space.memory_vectors = known

    def _take_vectors(self, name: str, batch: pa.RecordBatch) -> None:
        space = self._projector().loaded(name)
        if space and space.memory_vectors is not None:
            space.memory_vectors.add(_of_memories(space.state, batch))


def _decision_context(call: Call, command: Command, space: ProjectedSpace) -> DecisionContext:
    return DecisionContext(
        now=times.now(),
        role=call.role,
        author=command.author or call.role,
        operation=call.operation.name,
        fresh_id=secrets.token_hex(6),
        has_turn=lambda thread, turn_id: space.turn_versions.find(thread, turn_id) >= 0,
    )
