"""Rules for scheduled jobs. They need no approval, but agents reach only their own."""

from datetime import timedelta
from pathlib import PurePath

from memlane.errors import Conflict, Forbidden, InvalidRequest, NotFound, TooLarge
from memlane_core.domain.cron import check_cron
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_schemas.jobs import (
    AGENT_KINDS,
    BUILT_IN,
    AddJob,
    FinishJob,
    JobAdded,
    JobFinished,
    JobPaused,
    JobRemoved,
    JobSpec,
    PauseJob,
    RemoveJob,
)

WAITING_JOBS = 1_000
_AGENT_INTERVAL = 60
# A time just past is a slow request or a slow clock. One long past is a mistake.
_GRACE = timedelta(minutes=5)


def _check_reach(job_id: str, state: State, context: DecisionContext) -> None:
    job = state.jobs.added.get(job_id)
    if job is None and job_id not in BUILT_IN:
        raise NotFound(f"id: there is no job {job_id}")
    if context.role == "agent" and (job is None or job.spec.role == "owner"):
        raise Forbidden(f"Only the owner may change the job {job_id}.")


def _check_spec(spec: JobSpec, context: DecisionContext) -> None:
    if context.role == "agent" and spec.kind not in AGENT_KINDS:
        raise Forbidden(f"Only the owner may add a job of kind {spec.kind}.")
    if context.role == "agent" and spec.every and spec.every < _AGENT_INTERVAL:
        raise InvalidRequest(f"every: must be at least {_AGENT_INTERVAL} seconds for an agent")
    if spec.at and spec.at < context.now - _GRACE:
        raise InvalidRequest(
            f"at: must not be in the past; it is now {context.now:%Y-%m-%dT%H:%MZ}"
        )
    if spec.path and not PurePath(spec.path).is_absolute():
        raise InvalidRequest("path: must be absolute")
    if spec.cron:
        check_cron(spec.cron, context.now)


@rule.register
def add_job(command: AddJob, state: State, context: DecisionContext) -> Decision:
    _check_spec(command, context)
    spec = command.model_dump(include=set(JobSpec.model_fields))
    spec["timezone"] = command.timezone or state.timezone
    added = JobAdded(**spec, id=f"{command.kind}-{context.fresh_id}", role=context.role)
    known = [job.spec for job in state.jobs.added.values()]
    for earlier in known:
        if command.name and earlier.name == command.name:
            _check_reach(earlier.id, state, context)
            if earlier.model_copy(update={"id": added.id}) == added:
                return Decision(result=earlier.id)
            return Decision((JobRemoved(id=earlier.id), added), added.id)
    spent = [job.id for job in known if job.at and job.at < context.now - _GRACE]
    if len(known) - len(spent) >= WAITING_JOBS:
        raise TooLarge(f"A space is limited to {WAITING_JOBS} waiting jobs.")
    # One-off jobs that are over stay listed until their room is needed.
    evicted = spent[:1] if len(known) >= WAITING_JOBS else []
    return Decision((*(JobRemoved(id=job_id) for job_id in evicted), added), added.id)


@rule.register
def pause_job(command: PauseJob, state: State, context: DecisionContext) -> Decision:
    _check_reach(command.id, state, context)
    if command.paused == (command.id in state.jobs.paused):
        return Decision(result=command.id)
    return Decision((JobPaused(id=command.id, paused=command.paused),), command.id)


@rule.register
def remove_job(command: RemoveJob, state: State, context: DecisionContext) -> Decision:
    _check_reach(command.id, state, context)
    if command.id in BUILT_IN:
        raise Conflict(f"id: the job {command.id} is built in; pause it instead")
    return Decision((JobRemoved(id=command.id),), command.id)


@rule.register
def finish_job(command: FinishJob, state: State, context: DecisionContext) -> Decision:
    finished = JobFinished(id=command.id, slot=command.slot, problem=command.problem)
    exists = command.id in BUILT_IN or command.id in state.jobs.added
    news = exists and state.jobs.finished.get(command.id) != finished
    return Decision((finished,) if news else (), command.id)
