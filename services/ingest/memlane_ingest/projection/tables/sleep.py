"""Tables of sleep runs, parked work and the use of models."""

from collections.abc import Iterator
from functools import partial

from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_ingest.projection.tables.events import STAMP, stamp
from memlane_ingest.projection.tables.shapes import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    TEXTS,
    TIME,
    AppendedTable,
    MirroredTable,
    Row,
)
from memlane_schemas.base import Change
from memlane_schemas.events import ChangesCommitted
from memlane_schemas.sleep import ModelUsed, SleepFinished, Tally


def _changes_of(kind: type[Change], record: Record) -> Iterator[Row]:
    if isinstance(record.event, ChangesCommitted):
        for change in record.event.data.changes:
            if isinstance(change, kind):
                yield stamp(record) | change.model_dump()


def _parked(state: State, work_id: str) -> Row | None:
    if work_id not in state.sleeps.parked:
        return None
    work, parked = state.sleeps.parked[work_id]
    thread = work.first.turn.thread if work.first else None
    return work.model_dump() | {"thread": thread, "parked_at": parked.at}


TABLES = (
    AppendedTable(
        "sleeps",
        "The report of each run.",
        STAMP
        | {
            "task": (TEXT, "sleep, extract, upkeep or retry."),
            "scheduled": (FLAG, "A job started it."),
            "started_at": (TIME, "When it started."),
            "seconds": (NUMBER, "How long it took."),
            "problems": (TEXTS, "Why work was left for a later run."),
        }
        | {name: (INTEGER, field.description or "") for name, field in Tally.model_fields.items()},
        partial(_changes_of, SleepFinished),
    ),
    AppendedTable(
        "model_usage",
        "Each call to a language model.",
        STAMP
        | {
            "model": (TEXT, "Its litellm name."),
            "purpose": (TEXT, "Such as extract, chat or wake."),
            "prompt_tokens": (INTEGER, "Tokens sent."),
            "completion_tokens": (INTEGER, "Tokens received."),
            "cost": (NUMBER, "US dollars by litellm's price list; null if it has no price."),
            "capped": (FLAG, "It counts towards sleep's daily cap."),
        },
        partial(_changes_of, ModelUsed),
    ),
    MirroredTable(
        "parked_work",
        "Work that the model kept failing at, and that waits to be retried.",
        {
            "id": (TEXT, "Unique in its space."),
            "work": (TEXT, "extract, summary, insights or human."),
            "thread": (TEXT, "The conversation that it concerns."),
            "reason": (TEXT, "How the last attempt failed."),
            "parked_at": (TIME, "When it was given up on."),
        },
        ("id",),
        _parked,
    ),
)
