"""Wires the consolidate worker."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from itertools import islice
from typing import cast

from memlane.errors import Forbidden
from memlane_consolidate.run.request import RunRequest
from memlane_consolidate.runner import Runner
from memlane_consolidate.settings import ConsolidateSettings
from memlane_consolidate.stats import SleepStats, SleepStatsFollower, status_of
from memlane_consolidate.work_queue import WorkQueue
from memlane_core.base import times
from memlane_core.runtime import worker
from memlane_core.runtime.child_process import call_once
from memlane_core.runtime.worker import Worker
from memlane_core.transfer.in_child import export_in_child
from memlane_core.transport.leases import Leases
from memlane_core.transport.service import Call, Handlers
from memlane_schemas import subjects
from memlane_schemas.base import Model, Request
from memlane_schemas.jobs import BUILT_IN, kind_of
from memlane_schemas.operations import AnyOperation, Operations
from memlane_schemas.sleep import ListSleeps, RetryParked, Sleep, Sleeps, SleepStatus, Slept, Task
from memlane_schemas.subjects import ALL

# Two run at once, so that one long run does not hold up every other space.
_JOBS_AT_ONCE = 2
_CHOOSING = "memlane_consolidate.choosing"


def _serve_jobs(consolidate: Worker[ConsolidateSettings], runner: Runner) -> None:
    async def run(space: str, job_id: str, slot: datetime) -> None:
        request = RunRequest(space=space, task=cast(Task, kind_of(job_id)), slot=slot)
        await runner.run(request, lambda *_: None)

    async def run_export(space: str, job_id: str, slot: datetime) -> str | None:
        for job in (await consolidate.client(space).list_jobs(job_id)).jobs:
            # A new queue also delivers slots that were finished long ago.
            if job.path and job.keep and not (job.last_finished and job.last_finished >= slot):
                done = await export_in_child(ALL if job.all_spaces else space, job.path, job.keep)
                # An invalid message never held anything, and would fail every backup from now on.
                return done.omission() if done.unread else None
        return None

    runs = WorkQueue(consolidate.log, "consolidate", dict.fromkeys(BUILT_IN, run))
    # Exports have a queue to themselves, so that a backup never waits behind other spaces' sleep.
    exports = WorkQueue(consolidate.log, "exports", {"export": run_export})
    for queue in (*[runs] * _JOBS_AT_ONCE, exports):
        consolidate.spawn(queue.serve())


def _choosing(operation: AnyOperation) -> Callable[[Call, Request], Awaitable[Model]]:
    async def handle(call: Call, asked: Request) -> Model:
        # The owner of one space must not decide where all the others are sent.
        if call.space != subjects.ALL:
            raise Forbidden(f"The model serves every space, so ask in the space {subjects.ALL}.")
        request = (operation.name, asked.model_dump(mode="json"))
        reply: Model = operation.reply.model_validate(await call_once(_CHOOSING, request))
        return reply

    return handle


async def wire(consolidate: Worker[ConsolidateSettings]) -> Handlers:
    settings = consolidate.settings
    leases = await Leases.open(consolidate.connection, consolidate.id, settings.stream_replicas)
    runner, stats = Runner(leases), SleepStatsFollower(consolidate.log)
    consolidate.spawn(stats.run())
    _serve_jobs(consolidate, runner)

    async def sleep(call: Call, asked: Sleep) -> Slept:
        return await runner.run(RunRequest(space=call.space, **dict(asked)), call.progress)

    async def retry_parked(call: Call, asked: RetryParked) -> Slept:
        request = RunRequest(space=call.space, task="retry", parked=asked.id)
        return await runner.run(request, call.progress)

    async def list_sleeps(call: Call, asked: ListSleeps) -> Sleeps:
        spaces, position = await stats.current()
        reports = (spaces.get(call.space) or SleepStats()).reports
        return Sleeps(reports=tuple(islice(reports, asked.limit)), position=position)

    async def sleep_status(call: Call, _: object) -> SleepStatus:
        spaces, _ = await stats.current()
        return status_of(spaces, call.space, times.now().date(), settings)

    return {
        Operations.sleep: sleep,
        Operations.retry_parked: retry_parked,
        Operations.list_sleeps: list_sleeps,
        Operations.sleep_status: sleep_status,
        Operations.list_models: _choosing(Operations.list_models),
        Operations.try_model: _choosing(Operations.try_model),
        Operations.set_model: _choosing(Operations.set_model),
    }


def main() -> None:
    worker.run("consolidate", ConsolidateSettings, wire)
