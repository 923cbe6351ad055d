"""Commands for scheduled jobs."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memlane.errors import InvalidRequest, Unavailable
from memlane_cli import session
from memlane_cli.options import Json, Space
from memlane_cli.render import output

if TYPE_CHECKING:
    from memlane import Memlane
    from memlane_schemas.base import Outcome
    from memlane_schemas.jobs import JobList

app = typer.Typer()
job = typer.Typer(no_args_is_help=True, help="Reminders, exports and other scheduled jobs.")
app.add_typer(job, name="job")

JobId = Annotated[str, typer.Argument(metavar="ID", help="As `job list` gives it.")]
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_SPAN = r"(\d{1,7}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?) ?"


def seconds(span: str, option: str) -> int:
    written = span.strip().lower()
    if not re.fullmatch(f"(?:{_SPAN})+", written):
        raise InvalidRequest(f"{option} must be a length of time, such as 45s, 1h30m, 2d or 1w.")
    return sum(int(count) * _SECONDS[unit[0]] for count, unit in re.findall(_SPAN, written))


def _when(at: str | None, after: str | None, timezone: str | None) -> datetime | None:
    if at and after:
        raise InvalidRequest("Give only one of --at and --in.")
    if after:
        return datetime.now(UTC) + timedelta(seconds=min(seconds(after, "--in"), 10**11))
    time = session.moment(at, "--at")
    if at and timezone and (wall := datetime.fromisoformat(at)).tzinfo is None:
        return wall.replace(tzinfo=session.zone(timezone))
    return time


def _list(found: "JobList") -> None:
    rows = (
        (
            each.id,
            f"failed: {each.problem}" if each.problem else each.status,
            each.schedule,
            each.next_due,
            each.last_due,
            output.shorten(each.text or each.path or each.name or "", 120),
        )
        for each in found.jobs
    )
    output.table(("Job", "Status", "Schedule", "Next", "Last", "What"), rows, empty="No jobs.")


async def _add(fields: dict[str, Any], memlane: "Memlane") -> tuple["Outcome", str]:
    """Add a job. Return its schedule too, so that a wrong time zone shows at once."""
    added = await memlane.add_job(**fields)
    memlane.worker_timeout = 1
    try:
        return added, "".join(each.schedule for each in (await memlane.list_jobs(added.id)).jobs)
    except Unavailable:
        return added, "it comes due only while a scheduler runs, and none answers"


@job.command()
def add(
    text: Annotated[str | None, typer.Argument(help="What to be reminded of.")] = None,
    at: Annotated[str | None, typer.Option(help="Once, at this time.")] = None,
    after: Annotated[str | None, typer.Option("--in", help="Once, this long from now.")] = None,
    every: Annotated[str | None, typer.Option(help="Such as 30m, 6h or 1w.")] = None,
    cron: Annotated[str | None, typer.Option(help="Such as '0 9 * * mon-fri'.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="Of --cron (default: the space's) or --at (default: local).")
    ] = None,
    kind: Annotated[
        str, typer.Option(help="reminder, wake, sleep, extract or upkeep.")
    ] = "reminder",
    export: Annotated[
        Path | None, typer.Option(help="Export --space, or else all, to this folder.")
    ] = None,
    keep: Annotated[int | None, typer.Option(help="Exports to keep.  [default: 7]")] = None,
    name: Annotated[str | None, typer.Option(help="Replaces a job of this name.")] = None,
    space: Space = None,
    as_json: Json = False,
) -> None:
    """Schedule a job."""
    fields = session.given(
        kind="export" if export else kind,
        text=text,
        at=_when(at, after, timezone),
        every=seconds(every, "--every") if every else None,
        cron=cron,
        timezone=timezone,
        path=str(export.expanduser().absolute()) if export else None,
        keep=keep,
        all_spaces=True if export and not space else None,
        name=name,
    )
    added, when = session.run(space, partial(_add, fields))
    output.show(added, as_json, lambda added: output.say(f"Added {added.id}: {when}."))


@job.command("list")
def list_jobs(space: Space = None, as_json: Json = False) -> None:
    """List the jobs, with when each is next due."""
    output.show(session.run(space, lambda memlane: memlane.list_jobs()), as_json, _list)


@job.command()
def pause(id: JobId, space: Space = None, as_json: Json = False) -> None:
    """Keep a job from coming due."""
    session.change(
        space, lambda memlane: memlane.pause_job(id, paused=True), as_json, f"Paused {id}."
    )


@job.command()
def resume(id: JobId, space: Space = None, as_json: Json = False) -> None:
    """Let a paused job come due again, from its next slot on."""
    done = f"Resumed {id}."
    session.change(space, lambda memlane: memlane.pause_job(id, paused=False), as_json, done)


@job.command()
def remove(id: JobId, space: Space = None, as_json: Json = False) -> None:
    """Remove a job."""
    session.change(space, lambda memlane: memlane.remove_job(id), as_json, f"Removed {id}.")
