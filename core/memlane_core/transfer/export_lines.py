"""A line of an export: the event as CloudEvents JSON, with extension attributes."""

from collections.abc import Mapping
from typing import Annotated, Any

import orjson
from pydantic import Field

from memlane_core.log.records import Record
from memlane_schemas import subjects
from memlane_schemas.base import Model, Time
from memlane_schemas.events import Original

SPACE = "memlanespace"
TOTAL = "memlanetotal"


class _Extensions(Model):
    memlanespace: Annotated[str, Field(pattern=f"^{subjects.SPACE_PATTERN}$")]
    sequence: Annotated[int, Field(ge=1, lt=2**62)]
    recordedtime: Time


def is_line(record: Mapping[str, Any]) -> bool:
    return SPACE in record and "specversion" in record


def write(record: Record, total: int | None = None) -> bytes:
    """Encode a record. The last line has the `total`, which shows that nothing is missing."""
    assert record.event
    # CloudEvents integers have 32 bits, so the position is a string.
    added = {
        SPACE: record.space,
        "sequence": str(record.position),
        "recordedtime": record.recorded_at,
    } | ({TOTAL: str(total)} if total else {})
    return b"%b,%b\n" % (orjson.dumps(added)[:-1], record.event.model_dump_json().encode()[1:])


def read(line: Mapping[str, Any]) -> tuple[str, Original]:
    added = _Extensions.model_validate(line)
    original = {"position": added.sequence, "recorded_at": added.recordedtime, "event": line}
    return added.memlanespace, Original.model_validate(original)
