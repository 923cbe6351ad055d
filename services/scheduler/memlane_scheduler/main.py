"""Wires the scheduler."""

from memlane_core.runtime import worker
from memlane_core.runtime.worker import Worker
from memlane_core.transport.service import Call, Handlers
from memlane_scheduler.alarm import Alarm
from memlane_scheduler.settings import SchedulerSettings
from memlane_scheduler.timetable import Rhythm, Timetable
from memlane_scheduler.views import job_view
from memlane_scheduler.watch import Watch
from memlane_schemas.jobs import AGENT_KINDS, JobList, ListJobs, kind_of
from memlane_schemas.operations import Operations


def _rhythm(settings: SchedulerSettings) -> Rhythm:
    if not settings.auto_sleep:
        return Rhythm(None, None, None)
    quiet = settings.quiet_seconds if settings.model else None
    return Rhythm(settings.sleep_seconds, quiet, settings.upkeep_seconds)


async def wire(scheduler: Worker[SchedulerSettings]) -> Handlers:
    rhythm = _rhythm(scheduler.settings)
    watch = Watch(scheduler.log, rhythm)
    alarm = Alarm(scheduler.log, watch)
    scheduler.spawn(watch.run(alarm.reconsider))
    scheduler.spawn(alarm.run())

    async def list_jobs(call: Call, asked: ListJobs) -> JobList:
        position = await watch.catch_up()
        timetable = watch.timetables.get(call.space) or Timetable(rhythm, call.space)
        jobs = (
            job_view(timetable, job_id)
            for job_id in timetable.ids
            if asked.id in (None, job_id)
            and asked.kind in (None, kind_of(job_id))
            and (call.role == "owner" or kind_of(job_id) in AGENT_KINDS)
        )
        return JobList(jobs=tuple(jobs), position=position)

    return {Operations.list_jobs: list_jobs}


def main() -> None:
    worker.run("scheduler", SchedulerSettings, wire)
