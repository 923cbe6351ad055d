"""Replaces the messages of the log that hold a credential or erased text.

Screening has already kept that text out of every projection.
"""

import asyncio
import secrets
from contextlib import suppress

import nats.errors

from memlane.publishing import append_bytes, event_room
from memlane_core.domain.screening import (
    has_unread_credential,
    overtaken,
    screen,
    screen_invalid,
    waits_for_screening,
)
from memlane_core.log.records import Record, Stored, decode
from memlane_core.log.stream import Log
from memlane_ingest.erasure import set_aside
from memlane_ingest.erasure.overtaken import RecentErasures
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_ingest.projection.background import BackgroundQueue
from memlane_ingest.projection.projector import Projector
from memlane_schemas import subjects
from memlane_schemas.events import TurnsRecorded

_BATCH = 200
_SAVING_SECONDS = 1


async def sweep(log: Log, projector: Projector, recent: RecentErasures, space: str) -> bool:
    """Replace one batch of a space's messages, and return whether more are left."""
    await projector.flush()
    found = await projector.database.query(
        f"SELECT DISTINCT sequence FROM unswept WHERE space = ? ORDER BY ALL LIMIT {_BATCH}",
        [space],
    )
    if not (places := found["sequence"].to_pylist()):
        return False
    rewriter = await Rewriter.open(log, space, after=places[0])
    async for stored in rewriter.read(places):
        record = decode(stored)
        if record.event is None:
            if await _replace_unread(log, rewriter, stored):
                projector.forget("set_aside", space, "position", stored.sequence)
        elif (kept := screen(record, (await projector.space(space)).state.erasures)) is not record:
            await _record_cleared(log, projector, recent, record)
            await rewriter.replace(stored.sequence, kept)
        elif has_unread_credential(stored):
            await rewriter.replace(stored.sequence, record)
    await rewriter.delete_replaced()
    for place in places:
        projector.forget("unswept", space, "sequence", place)
    await projector.flush()
    return len(places) == _BATCH


async def _replace_unread(log: Log, rewriter: Rewriter, stored: Stored) -> bool:
    """Redact a message that is set aside, and return whether nothing is left in its place."""
    if waits_for_screening(stored):
        changed, kept = await set_aside.screened(stored)
        if changed:
            await rewriter.replace(stored.sequence, kept)
        return changed and not kept
    if (redacted := screen_invalid(stored)) == stored.data:
        return False
    # An invalid message cannot be restated. Its redacted form is set aside again, so the owner
    # still sees it.
    subject = subjects.joined(stored.space, stored.lane, stored.form)
    await append_bytes(log.connection, subject, redacted[: event_room(log.connection)])
    await rewriter.replace(stored.sequence, None)
    return True


async def _record_cleared(
    log: Log, projector: Projector, recent: RecentErasures, record: Record
) -> None:
    """Append again the answers that an erasure overtook, if they repeat nothing that it erased."""
    erasures = (await projector.space(record.space)).state.erasures
    if not (record.event and (said := overtaken(record, erasures)) and said.begun_at):
        return
    begun_at = min(said.begun_at, record.recorded_at)
    cleared = [
        turn.model_copy(update={"at": turn.at or record.recorded_at})
        for turn in said.turns
        if await recent.clears(record.space, begun_at, turn.text, (said.thread, turn.id))
    ]
    if cleared:
        data = said.model_copy(update={"turns": tuple(cleared), "begun_at": None})
        event = TurnsRecorded(id=secrets.token_hex(8), source=record.event.source, data=data)
        await log.append(subjects.turns(record.space), event)


async def keep_progress(
    log: Log, projector: Projector, sweeps: BackgroundQueue, shard: int, shards: int
) -> None:
    """Keep recording how far the shard is screened. Unfinished sweeps must be queued first."""
    saved = log.screening.position

    async def save() -> None:
        nonlocal saved
        now = projector.folded_position
        if now > saved and not sweeps.outstanding:
            # Missing one only means that the latest messages are screened a second time.
            with suppress(nats.errors.Error, TimeoutError):
                async with asyncio.timeout(_SAVING_SECONDS):
                    await log.screening.save(shard, shards, now)
                    saved = now

    try:
        while True:
            await asyncio.sleep(_SAVING_SECONDS)
            await save()
    finally:
        await save()
