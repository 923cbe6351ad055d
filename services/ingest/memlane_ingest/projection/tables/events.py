"""Tables about the log itself."""

from collections.abc import Iterator

from memlane_core.log.records import Record
from memlane_ingest.projection.tables.shapes import INTEGER, JSON, TEXT, TIME, AppendedTable, Row
from memlane_schemas import subjects
from memlane_schemas.events import ChangesCommitted, TurnsRecorded

STAMP = {
    "position": (INTEGER, "Where it is in the log."),
    "recorded_at": (TIME, "When the log received it."),
}


def stamp(record: Record) -> dict[str, object]:
    return {"position": record.position, "recorded_at": record.recorded_at}


def _event(record: Record) -> Iterator[Row]:
    if event := record.event:
        row = stamp(record) | {"type": event.type, "source": event.source, "id": event.id}
        if isinstance(event, TurnsRecorded):
            row |= {"thread": event.data.thread, "size": len(event.data.turns)}
        elif isinstance(event, ChangesCommitted):
            row |= {"author": event.data.author, "size": len(event.data.changes)}
        # Anyone can write this field, so it counts only if the space's name was made from it.
        user = getattr(event.data, "user", None)
        if user is not None and subjects.user_space(user) == record.space:
            row |= {"user": user}
        yield row | {"sequence": record.sequence}


def _changes(record: Record) -> Iterator[Row]:
    if isinstance(record.event, ChangesCommitted):
        commit = record.event.data
        for change in commit.changes:
            data = change.model_dump_json(exclude={"type"})
            by = {"author": commit.author, "role": commit.role}
            yield stamp(record) | by | {"type": change.type, "data": data}


def _set_aside(record: Record) -> Iterator[Row]:
    if record.problem:
        yield stamp(record) | {"reason": record.problem}


EVENTS = AppendedTable(
    "events",
    "Every valid message of the log.",
    STAMP
    | {
        "type": (TEXT, "The CloudEvents type."),
        "source": (TEXT, "The program that published it."),
        "id": (TEXT, "The publisher's id for it."),
        "thread": (TEXT, "For turns: their thread."),
        "author": (TEXT, "For a commit: who gave the command."),
        "user": (TEXT, "The id of the user whose space it is."),
        "size": (INTEGER, "How many turns or changes it carries, repeats included."),
        "sequence": (INTEGER, "Its message in this log. Differs from position after a restore."),
    },
    _event,
)
CHANGES = AppendedTable(
    "changes",
    "Every change that a command made, as it stands in the log.",
    STAMP
    | {
        "type": (TEXT, "Such as memory.asserted.v1."),
        "author": (TEXT, "Who gave the command."),
        "role": (TEXT, "agent or owner."),
        "data": (JSON, "The change's fields."),
    },
    _changes,
)
SET_ASIDE = AppendedTable(
    "set_aside",
    "Invalid messages. They stay in the log and are otherwise ignored.",
    STAMP | {"reason": (TEXT, "What is wrong with it.")},
    _set_aside,
)
TABLES = (EVENTS, CHANGES, SET_ASIDE)
