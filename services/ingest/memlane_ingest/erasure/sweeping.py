"""Replaces the messages that hold a credential or erased text.

Screening kept those out of every projection.
"""

from memlane.publishing import append_bytes, event_room
from memlane_core.domain.screening import screen, screen_invalid
from memlane_core.log.records import Stored, decode
from memlane_core.log.stream import Log
from memlane_ingest.erasure.rewriting import Rewriter
from memlane_ingest.projection.projector import Projector
from memlane_schemas import subjects

_A_STEP = 200


async def sweep(log: Log, projector: Projector, space: str) -> bool:
    """Replace one batch of a space's messages, and return whether more are left."""
    await projector.flush()
    found = await projector.database.query(
        f"SELECT DISTINCT sequence FROM unswept WHERE space = ? ORDER BY ALL LIMIT {_A_STEP}",
        [space],
    )
    if not (places := found["sequence"].to_pylist()):
        return False
    rewriter = await Rewriter.open(log, space, after=places[0])
    async for stored in rewriter.read(places):
        record = decode(stored)
        if record.event is None:
            if (redacted := screen_invalid(stored)) != stored.data:
                await _publish_again(log, stored, redacted)
                await rewriter.replace(stored.sequence, None)
                projector.forget("set_aside", space, "position", stored.sequence)
        elif (kept := screen(record, (await projector.space(space)).state.erasures)) is not record:
            await rewriter.replace(stored.sequence, kept)
    await rewriter.delete_replaced()
    for place in places:
        projector.forget("unswept", space, "sequence", place)
    await projector.flush()
    return len(places) == _A_STEP


async def _publish_again(log: Log, stored: Stored, data: bytes) -> None:
    """Publish the redacted form of an invalid message, which cannot be restated.

    It is set aside again, so the owner still sees it.
    """
    subject = subjects.joined(stored.space, stored.lane, stored.form)
    await append_bytes(log.connection, subject, data[: event_room(log.connection)])
