"""Scheduled jobs."""

from datetime import datetime
from typing import Annotated, Literal, Self, cast

from pydantic import Field, model_validator

from memlane_schemas.base import Change, Command, Model, Name, Outcome, Prose, Request, Role, Time
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.validation.timezones import TimeZone

JobKind = Literal["reminder", "wake", "sleep", "extract", "upkeep", "export"]
AGENT_KINDS: tuple[JobKind, ...] = ("reminder",)
# Every space has these without adding them. Their ids are their kinds.
BUILT_IN: tuple[JobKind, ...] = ("sleep", "extract", "upkeep")
JobId = Annotated[str, Field(pattern=r"^[a-z0-9-]{1,64}$")]


def kind_of(job_id: str) -> JobKind:
    """Return a job's kind, which is the start of its id."""
    return cast(JobKind, job_id.partition("-")[0])


class JobSpec(Model):
    """What is to happen, and when: by one of `at`, `every` and `cron`."""

    kind: JobKind = Field(default="reminder", description="Agents may add only a `reminder`.")
    text: Prose | None = Field(default=None, description="A reminder needs one.")
    at: Time | None = Field(default=None, description="Once, at this time.")
    every: int | None = Field(
        default=None, ge=1, le=10**9, description="Repeatedly, this many seconds apart."
    )
    cron: Name | None = Field(default=None, description="Five fields, such as `0 9 * * mon-fri`.")
    timezone: TimeZone | None = Field(
        default=None, description="The time zone of `cron`. Default: the space's."
    )
    name: Name | None = Field(
        default=None, description="The job takes the place of an earlier one with this name."
    )
    thread: Name | None = Field(default=None, description="The conversation that it came from.")
    path: Annotated[str, Field(min_length=1, max_length=4096)] | None = Field(
        default=None, description="The folder for exports: absolute, on consolidate's host."
    )
    keep: int = Field(default=7, ge=1, le=10_000, description="How many exports to keep.")
    all_spaces: bool = Field(default=False, description="The export covers every space.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if [self.at, self.every, self.cron].count(None) != 2:
            raise ValueError("Give exactly one of `at`, `every` and `cron`.")
        if self.kind == "reminder" and not self.text:
            raise ValueError("text: is required for a reminder")
        if (self.kind == "export") != bool(self.path):
            raise ValueError("path: is required for an export, and not allowed for other kinds")
        return self


class JobAdded(Change, JobSpec):
    type: Literal["job.added.v1"] = "job.added.v1"
    id: JobId
    role: Role


class JobPaused(Change):
    type: Literal["job.paused.v1"] = "job.paused.v1"
    id: JobId
    paused: bool


class JobRemoved(Change):
    type: Literal["job.removed.v1"] = "job.removed.v1"
    id: JobId


class JobResult(Model):
    id: JobId = Field(kw_only=False)
    slot: Time
    problem: Name | None = Field(default=None, description="Why it failed; never user text.")


class JobFinished(Change, JobResult):
    type: Literal["job.finished.v1"] = "job.finished.v1"


class AddJob(JobSpec, Command):
    pass


class PauseJob(Command):
    id: JobId = Field(kw_only=False)
    paused: bool = Field(default=True, description="False resumes it, from the next slot on.")


class RemoveJob(Command):
    id: JobId = Field(kw_only=False)


class FinishJob(JobResult, Command):
    pass


class ListJobs(Request):
    id: JobId | None = Field(default=None, kw_only=False, description="Only this job.")
    kind: JobKind | None = None


class Job(Model):
    id: str
    kind: JobKind
    status: Literal["active", "paused", "due", "done", "off"] = Field(
        description="`due`: a one-off reminder that has come due and has not been passed on. "
        "`done`: any other one-off job that has come due. `off`: a setting has turned it off."
    )
    schedule: str = Field(description="When it comes due, in words.")
    text: str | None = None
    at: datetime | None = None
    every: int | None = None
    cron: str | None = None
    timezone: str | None = None
    name: str | None = None
    thread: str | None = None
    path: str | None = None
    keep: int | None = Field(default=None, description="How many exports it keeps.")
    all_spaces: bool = Field(default=False, description="Whether it exports every space.")
    author: str | None = None
    role: Role = "owner"
    next_due: datetime | None = Field(description="Null when nothing is waiting.")
    last_due: datetime | None
    last_finished: datetime | None = Field(description="The latest slot that was dealt with.")
    problem: str | None = Field(description="Why that slot failed.")


class JobList(Model):
    jobs: tuple[Job, ...]
    position: int


class JobOperations(Caller):
    add_job = Operation(AddJob, Outcome, "Schedule a reminder or another job.", worker="ingest")
    pause_job = Operation(PauseJob, Outcome, "Pause a job, or resume it.", worker="ingest")
    remove_job = Operation(RemoveJob, Outcome, "Remove a job.", worker="ingest")
    finish_job = Operation(
        FinishJob,
        Outcome,
        "Record that a job's slot was dealt with, or that it failed.",
        worker="ingest",
        owner_only=True,
    )
    list_jobs = Operation(
        ListJobs, JobList, "List jobs. Agents see only reminders.", worker="scheduler"
    )
