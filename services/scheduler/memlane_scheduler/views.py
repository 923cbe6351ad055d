"""A timetable's jobs as `list_jobs` gives them."""

from typing import Any

from memlane_core.base.times import stored_zone
from memlane_scheduler.timetable import Timetable
from memlane_schemas.jobs import Job, JobSpec, kind_of

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_BUILT_IN = {
    "sleep": "every {}, if there is something new",
    "extract": "{} after a thread goes quiet",
    "upkeep": "every {}, if there is something to do",
}


def _span(seconds: int) -> str:
    unit, size = next((unit, size) for unit, size in _UNITS.items() if seconds % size == 0)
    return f"1 {unit}" if seconds == size else f"{seconds // size} {unit}s"


def _in_words(spec: JobSpec) -> str:
    if spec.at:
        local = spec.at.astimezone(stored_zone(spec.timezone))
        return f"once, at {local:%Y-%m-%d %H:%M} {spec.timezone}"
    return f"every {_span(spec.every)}" if spec.every else f"cron {spec.cron} in {spec.timezone}"


def job_view(timetable: Timetable, job_id: str) -> Job:
    jobs, last_due = timetable.jobs, timetable.last_due.get(job_id)
    finished = jobs.finished.get(job_id)
    fields: dict[str, Any] = {"id": job_id, "kind": kind_of(job_id)}
    fields["status"] = "paused" if job_id in jobs.paused else "active"
    if job := jobs.added.get(job_id):
        fields |= dict(job.spec) | {"author": job.added.author, "schedule": _in_words(job.spec)}
        fields["keep"] = job.spec.keep if job.spec.path else None
        if job.spec.at and last_due:
            waits = fields["kind"] == "reminder" and not (finished and finished.slot >= last_due)
            fields["status"] = "due" if waits else "done"
    elif seconds := timetable.intervals.of(job_id):
        fields["schedule"] = _BUILT_IN[job_id].format(_span(seconds))
    else:
        cause = (
            "MEMLANE_MODEL is not set" if timetable.intervals.sleep else "MEMLANE_AUTO_SLEEP=false"
        )
        fields |= {"status": "off", "schedule": f"never: {cause}"}
    return Job(
        **fields,
        next_due=timetable.next_due(job_id),
        last_due=last_due,
        last_finished=finished.slot if finished else None,
        problem=finished.problem if finished else None,
    )
