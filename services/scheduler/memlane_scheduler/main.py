"""Wires the scheduler."""

from memlane_core.runtime import worker
from memlane_core.runtime.worker import Worker
from memlane_core.transport.service import Call, Handlers
from memlane_scheduler.follower import TimetableFollower
from memlane_scheduler.settings import SchedulerSettings
from memlane_scheduler.timer import JobTimer
from memlane_scheduler.timetable import BuiltInIntervals, Timetable
from memlane_scheduler.views import job_view
from memlane_schemas.jobs import AGENT_KINDS, JobList, ListJobs, kind_of
from memlane_schemas.operations import Operations


def _intervals(settings: SchedulerSettings) -> BuiltInIntervals:
    if not settings.auto_sleep:
        return BuiltInIntervals(None, None, None)
    quiet = settings.quiet_seconds if settings.model else None
    return BuiltInIntervals(settings.sleep_seconds, quiet, settings.upkeep_seconds)


async def wire(scheduler: Worker[SchedulerSettings]) -> Handlers:
    intervals = _intervals(scheduler.settings)
    follower = TimetableFollower(scheduler.log, intervals)
    timer = JobTimer(scheduler.log, follower)
    scheduler.spawn(follower.run(timer.reconsider))
    scheduler.spawn(timer.run())

    async def list_jobs(call: Call, asked: ListJobs) -> JobList:
        position = await follower.catch_up()
        timetable = follower.timetables.get(call.space) or Timetable(intervals, call.space)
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
