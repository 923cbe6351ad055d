"""Tables of scheduled jobs."""

from collections.abc import Iterator

from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_ingest.projection.tables.events import STAMP, stamp
from memlane_ingest.projection.tables.shapes import (
    FLAG,
    INTEGER,
    TEXT,
    TIME,
    AppendedTable,
    MirroredTable,
    Row,
)
from memlane_schemas.events import JobDue


def _job(state: State, job_id: str) -> Row | None:
    if job := state.jobs.added.get(job_id):
        added = {"author": job.added.author, "recorded_at": job.added.at}
        return job.spec.model_dump() | added | {"paused": job_id in state.jobs.paused}
    return None


def _slot(record: Record) -> Iterator[Row]:
    if isinstance(record.event, JobDue):
        yield stamp(record) | record.event.data.model_dump()


TABLES = (
    MirroredTable(
        "jobs",
        "The jobs that were added and not removed. Built-in ones are not rows.",
        {
            "id": (TEXT, "Its kind, a hyphen and a random part."),
            "kind": (TEXT, "reminder, wake, sleep, extract, upkeep or export."),
            "name": (TEXT, "A name, if one was given."),
            "text": (TEXT, "What a reminder says."),
            "at": (TIME, "For a one-off job: when."),
            "every": (INTEGER, "For an interval job: the seconds between slots."),
            "cron": (TEXT, "For a cron job: its five fields."),
            "timezone": (TEXT, "The zone of cron."),
            "thread": (TEXT, "The conversation that it came from."),
            "path": (TEXT, "The folder that exports go to."),
            "paused": (FLAG, "It does not come due."),
            "author": (TEXT, "Who added it."),
            "role": (TEXT, "agent or owner."),
            "recorded_at": (TIME, "When it was added."),
        },
        ("id",),
        _job,
    ),
    AppendedTable(
        "job_slots",
        "Each time that a job came due.",
        STAMP | {"job": (TEXT, "The job's id."), "slot": (TIME, "When it was meant to.")},
        _slot,
    ),
)
