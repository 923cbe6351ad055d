"""Reads the log to find everything that an erasure removes."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from memlane.requests import Progress
from memlane_core.domain.screening import screen
from memlane_core.domain.state.erasure import covers
from memlane_core.domain.state.links import LinkEnds
from memlane_core.log.records import decode
from memlane_core.log.stream import Log, is_notice
from memlane_ingest.erasure import repeat_search
from memlane_ingest.erasure.reach import ErasedChanges, ErasedTurns, unfolded
from memlane_ingest.erasure.repeats import wording
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_ingest.projection.database import Database
from memlane_ingest.projection.projector import Projector
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.erasure import ErasureOrdered, ErasurePreview, Loss
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.jobs import JobAdded
from memlane_schemas.links import LinkAdded
from memlane_schemas.memories import MemoryAsserted
from memlane_schemas.proposals import ProposalOpened
from memlane_schemas.turns import ThreadSummarised

_EXAMPLES = 10
_EXAMPLE_CHARACTERS = 120


@dataclass(frozen=True)
class ErasurePlan:
    threads: list[str]
    turns: ErasedTurns
    changes: ErasedChanges
    turn_messages: int
    doomed: list[int]
    """The sequences of invalid messages and due events that are deleted whole."""

    @property
    def messages(self) -> int:
        return self.turn_messages + len(self.changes.remains) + len(self.doomed)

    def texts(self) -> list[str]:
        """Return the erased texts that a model may have been shown."""
        named = (text for _, text in (*self.turns.titles(), *self.turns.repeats))
        written = (text for change in unfolded(self.changes.gone) for text in wording(change))
        return [*self.turns.texts, *named, *written]


async def places_of(database: Database, space: str, threads: list[str]) -> list[int]:
    """Return the sequence of every message of these threads, including mere repeats."""
    found = await database.query(
        """SELECT sequence FROM events
           WHERE space = ? AND thread IN (SELECT unnest(?::VARCHAR[])) ORDER BY sequence""",
        [space, threads],
    )
    return list(found["sequence"].to_pylist())


async def invalid_places(database: Database, space: str) -> list[int]:
    found = await database.query("SELECT position FROM set_aside WHERE space = ?", [space])
    return sorted(found["position"].to_pylist())


def _values(name: str, data: bytes) -> Iterator[str]:
    for found in re.finditer(rb'"%b"\s*:\s*("(?:\\.|[^"\\])*+"|\d+)' % name.encode(), data):
        with suppress(ValueError):
            yield str(json.loads(found[1], strict=False)).encode().decode()


def takes_invalid(order: ErasureOrdered, data: bytes, space: str | None = None) -> bool:
    """Tell whether the order covers an invalid message.

    The message may not even be JSON, so it is judged by the names that can be found in it.
    """
    if space and space not in _values("space", data):
        return False
    if order.of == "space":
        return True
    if order.memory:
        return order.memory in _values("id", data)
    threads = {thread for thread in _values("thread", data) if covers(order, thread)}
    if order.of in ("turn", "turns"):
        return any(covers(order, thread, id) for thread in threads for id in _values("id", data))
    return bool(threads)


async def plan_erasure(
    log: Log, projector: Projector, space: str, order: ErasureOrdered, progress: Progress
) -> ErasurePlan:
    """Plan an erasure. For one that was interrupted, the plan holds whatever is still left."""
    progress("Finding what was derived from it", 0, 0)
    database = await projector.current_tables()
    end = database.position
    commits = [decode(s) async for s in log.read(space, "changes", until=end) if not is_notice(s)]
    before = next((commit.sequence for commit in commits if order in commit.changes), end + 1)
    erasures = (await projector.space(space)).state.erasures
    ids, marks = set(erasures.ids), set(erasures.texts)

    named = await database.query("SELECT DISTINCT thread FROM events WHERE space = ?", [space])
    threads = [name for name in named["thread"].to_pylist() if name and covers(order, name)]
    places = [place for place in await places_of(database, space, threads) if place < before]
    rewriter, turns, held = await Rewriter.open(log, space), ErasedTurns(order), 0
    async for stored in rewriter.read(places):
        progress("Reading its messages", held, len(places))
        if (record := screen(decode(stored))) and isinstance(record.event, TurnsRecorded):
            held += turns.add(record.event, record.sequence)

    changes = await asyncio.to_thread(ErasedChanges, order, before, commits, ids)
    if repeated := await repeat_search.find(database, space, turns, changes, commits, marks):
        changes = await asyncio.to_thread(ErasedChanges, order, before, commits, ids, repeated)
        threads = sorted({*threads, *repeated.turns})
        held += turns.add_repeats(repeated)

    invalid = [place for place in await invalid_places(database, space) if place < before]
    doomed = {s.sequence async for s in rewriter.read(invalid) if takes_invalid(order, s.data)}
    if order.of == "space":
        doomed |= {stored.sequence async for stored in log.read(space, "jobs", until=before - 1)}
    return ErasurePlan(threads, turns, changes, held, sorted(doomed))


def _loss(change: Change) -> Loss | None:
    match change:
        case MemoryAsserted(memory=memory):
            return Loss(type="memory", id=memory.id, text=memory.text)
        case ThreadSummarised():
            return Loss(type="summary", id=change.thread, text=change.text)
        case BlockWritten():
            text = change.edit.text if change.edit else change.text
            return Loss(type="block", id=f"{change.name} {change.version}", text=text)
        case JobAdded():
            return Loss(type="job", id=change.id, text=change.text or "")
        case ProposalOpened():
            inner = next(filter(None, map(_loss, change.changes)), None)
            text = change.action.tool if change.action else inner.text if inner else ""
            return Loss(type="proposal", id=change.id, text=text)
    return None


def preview(plan: ErasurePlan, position: int) -> ErasurePreview:
    turns = (Loss(type="turn", id=id, text=text) for id, text in plan.turns.examples.items())
    counts: Counter[str] = Counter()
    examples = []
    repeats = (Loss(type="repeat", id=id, text=text) for id, text in plan.turns.repeats)
    titles = (Loss(type="title", id=thread, text=title) for thread, title in plan.turns.titles())
    for loss in (*turns, *titles, *repeats, *filter(None, map(_loss, plan.changes.gone))):
        counts[loss.type] += 1
        if counts[loss.type] <= _EXAMPLES:
            examples.append(loss.model_copy(update={"text": loss.text[:_EXAMPLE_CHARACTERS]}))
    return ErasurePreview(
        turns=len(plan.turns.keys),
        titles=counts["title"],
        memories=counts["memory"],
        links=len({LinkEnds.of(each) for each in plan.changes.gone if isinstance(each, LinkAdded)}),
        summaries=counts["summary"],
        block_versions=counts["block"],
        proposals=counts["proposal"],
        jobs=counts["job"],
        messages=plan.messages,
        position=position,
        examples=tuple(examples),
    )
