"""Redacts a message that has stopped a worker, in a child process, since it may stop that too."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Any

import structlog

from memlane_core.domain.screening import screen
from memlane_core.log.records import Record, Stored, decode
from memlane_core.runtime.child_process import ChildEnded, call_once, serve
from memlane_schemas.events import TurnsRecorded

logger = structlog.get_logger()
_SECONDS = 60


async def screened(stored: Stored) -> tuple[bool, Record | None]:
    """Return whether the message has to be replaced, and what remains of it if so."""
    data = stored.data.decode(errors="replace")
    with suppress(ChildEnded, TimeoutError):
        async with asyncio.timeout(_SECONDS):
            answer = await call_once(__name__, stored._replace(data=b"")._asdict() | {"data": data})
        if not answer["event"]:
            return answer["changed"], None
        event = TurnsRecorded.model_validate_json(answer["event"])
        at, place = datetime.fromisoformat(answer["recorded_at"]), stored.sequence
        return True, Record(place, place, stored.space, at, event)
    logger.warning("cannot redact what is set aside", space=stored.space, position=stored.sequence)
    return False, None


def _screen(fields: dict[str, Any], _: object) -> dict[str, object]:
    fields |= {"data": fields["data"].encode(), "set_aside": False}
    record = decode(Stored(**fields))
    kept = screen(record)
    event = kept.event.model_dump_json() if kept is not record and kept and kept.event else None
    return {"changed": kept is not record, "event": event, "recorded_at": record.recorded_at}


if __name__ == "__main__":
    serve(_screen)
