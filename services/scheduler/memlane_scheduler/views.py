"""A timetable's jobs as `list_jobs` gives them."""

from typing import Any
from zoneinfo import ZoneInfo

from memlane_scheduler.timetable import Timetable
from memlane_schemas.jobs import Job, Plan, kind_of

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_BUILT_IN = {
    "sleep": "every {}, if there is something new",
    "extract": "{} after a thread goes quiet",
    "upkeep": "every {}, if there is something to do",
}


def _span(seconds: int) -> str:
    unit, size = next((unit, size) for unit, size in _UNITS.items() if seconds % size == 0)
    return f"1 {unit}" if seconds == size else f"{seconds // size} {unit}s"


def _in_words(plan: Plan) -> str:
    if plan.at:
        local = plan.at.astimezone(ZoneInfo(plan.timezone or "UTC"))
        return f"once, at {local:%Y-%m-%d %H:%M} {plan.timezone}"
    return f"every {_span(plan.every)}" if plan.every else f"cron {plan.cron} in {plan.timezone}"


def job_view(timetable: Timetable, job_id: str) -> Job:
    jobs, last_due = timetable.jobs, timetable.last_due.get(job_id)
    fields: dict[str, Any] = {"id": job_id, "kind": kind_of(job_id)}
    fields["status"] = "paused" if job_id in jobs.paused else "active"
    if job := jobs.added.get(job_id):
        fields |= dict(job.plan) | {"author": job.added.author, "schedule": _in_words(job.plan)}
        fields["keep"] = job.plan.keep if job.plan.path else None
        if job.plan.at and last_due:
            fields["status"] = "done"
    elif seconds := timetable.rhythm.of(job_id):
        fields["schedule"] = _BUILT_IN[job_id].format(_span(seconds))
    else:
        cause = "MEMLANE_MODEL is not set" if timetable.rhythm.sleep else "MEMLANE_AUTO_SLEEP=false"
        fields |= {"status": "off", "schedule": f"never: {cause}"}
    finished = jobs.finished.get(job_id)
    return Job(
        **fields,
        next_due=timetable.next_due(job_id),
        last_due=last_due,
        last_finished=finished.slot if finished else None,
        problem=finished.problem if finished else None,
    )
