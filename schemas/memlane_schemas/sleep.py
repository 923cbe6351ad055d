"""Sleep runs, and the use of models. No change here holds anything that was said."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Change, Command, Model, Name, Names, Outcome, Request, Time
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.turns import TurnRef

Task = Literal["sleep", "extract", "upkeep", "retry"]
Work = Literal["extract", "summary", "insights", "human"]
TurnVerdict = Literal["own", "fiction", "pasted"]
Count = Annotated[int, Field(ge=0, le=10**12)]


class Usage(Model):
    model: Name
    purpose: Name = Field(description="Such as `extract`, `chat` or `wake`.")
    prompt_tokens: Count
    completion_tokens: Count
    cost: float | None = Field(default=None, ge=0, description="US dollars; null if not known.")


class ModelUsed(Change, Usage):
    type: Literal["model.used.v1"] = "model.used.v1"
    capped: bool = Field(default=False, description="It counts towards sleep's daily cap.")


class RecordUsage(Usage, Command):
    capped: bool = Field(default=False, description="Count it towards sleep's daily cap.")


class Tally(Model):
    """What a run did."""

    turns: Count = Field(default=0, description="Turns that no sleep had seen.")
    summaries: Count = Field(default=0, description="Topic summaries, in reports of 0.2.0.")
    entities: Count = Field(default=0, description="People and projects found.")
    links: Count = Field(default=0, description="Links added.")
    merged: Count = Field(default=0, description="Duplicates merged.")
    archived: Count = Field(default=0, description="Faded memories put away.")
    retracted: Count = Field(default=0, description="Memories that had lost their grounds.")
    cooled: Count = Field(default=0, description="Turns that gave up their vectors.")
    read: Count = Field(default=0, description="Turns that the model read.")
    extracted: Count = Field(default=0, description="Memories drawn from them.")
    superseded: Count = Field(default=0, description="Memories that those replaced.")
    ended: Count = Field(default=0, description="Memories that were given an end.")
    contradictions: Count = Field(default=0, description="Pairs kept and linked as contradicting.")
    skipped: Count = Field(default=0, description="Statements that were known already.")
    dropped: Count = Field(default=0, description="Operations whose quote was in no user's turn.")
    insights: Count = Field(default=0, description="Patterns found across topics.")
    blocks: Count = Field(default=0, description="Edits of the human block.")
    thread_summaries: Count = Field(default=0, description="Long threads summarised.")
    proposed: Count = Field(default=0, description="Of these changes, those waiting for review.")
    parked: Count = Field(default=0, description="Pieces of work given up on.")
    tokens: Count = Field(default=0, description="Model tokens used.")


class Report(Tally):
    task: Task
    scheduled: bool = False
    started_at: Time
    seconds: float = Field(ge=0)
    through: int = Field(ge=0, description="The head of the log when it started.")
    problems: Names = Field(default=(), description="Why work was left for a later run.")


class SleepFinished(Change, Report):
    type: Literal["sleep.finished.v1"] = "sleep.finished.v1"
    idle: bool = Field(default=False, description="No work is left until something new comes.")
    with_model: bool = Field(default=False, description="A language model was set.")


class Bookmark(Model):
    """One version of a turn."""

    turn: TurnRef
    recorded_at: Time


class TurnsRead(Change):
    """Turns up to this one are dealt with: the space's for `topics`, its thread's for `extract`."""

    type: Literal["turns.read.v1"] = "turns.read.v1"
    work: Literal["topics", "extract"]
    through: Bookmark


class TurnJudged(Change):
    """The model says whether a turn tells of its speaker's own life."""

    type: Literal["turns.judged.v1"] = "turns.judged.v1"
    turn: TurnRef
    verdict: TurnVerdict


class Parked(Model):
    id: Name
    work: Work
    reason: Name
    first: Bookmark | None = Field(default=None, description="The first turn that it concerns.")
    last: Bookmark | None = None


class WorkParked(Change, Parked):
    type: Literal["work.parked.v1"] = "work.parked.v1"


class WorkSettled(Change):
    type: Literal["work.settled.v1"] = "work.settled.v1"
    id: Name


ProgressStep = Annotated[
    TurnsRead | TurnJudged | WorkParked | WorkSettled | SleepFinished, Field(discriminator="type")
]


class RecordProgress(Command):
    steps: tuple[ProgressStep, ...] = Field(
        kw_only=False, min_length=1, max_length=limits.LIST_ITEMS
    )


class Sleep(Request):
    dry_run: bool = Field(default=False, description="Change nothing, and call no model.")
    now: Time | None = Field(default=None, description="Anchors decay.")


class RetryParked(Request):
    id: Name | None = Field(default=None, kw_only=False, description="Default: all of it.")


class Deed(Model):
    what: str = Field(description="The count of the report that it belongs to.")
    id: str | None
    text: str


class Estimate(Model):
    """What having the model read the new turns is expected to take."""

    user_turns: int
    calls: int
    tokens: int
    cost: float | None = Field(description="US dollars; null if the model's price is not known.")


class Slept(Report):
    space: str
    dry_run: bool
    deeds: tuple[Deed, ...] = Field(description="The first few of each kind.")
    unread: int = Field(description="Turns that the model has still to read.")
    estimate: Estimate | None = Field(
        default=None, description="It is made before any turn is read."
    )
    position: int


class ListSleeps(Request):
    limit: int = Field(default=20, ge=1, le=100)


class Sleeps(Model):
    reports: tuple[Report, ...]
    position: int


class GetSleepStatus(Request):
    pass


class Spend(Model):
    calls: int = 0
    tokens: int = 0
    cost: float = Field(default=0, description="US dollars, of the calls whose price is known.")


class ParkedView(Parked):
    space: str
    parked_at: datetime


class SleepStatus(Model):
    model: str | None
    day: date = Field(description="In UTC.")
    today: Spend
    total: Spend
    daily_tokens: int = Field(description="The cap on sleep, for all spaces together.")
    tokens_left: int
    parked: int
    latest_parked: tuple[ParkedView, ...]
    last_sleep: datetime | None
    problems: tuple[str, ...] = Field(
        description="What went wrong in each space's latest runs and jobs."
    )


class SleepOperations(Caller):
    sleep = Operation(
        Sleep, Slept, "Consolidate a space now.", worker="consolidate", owner_only=True, slow=True
    )
    retry_parked = Operation(
        RetryParked,
        Slept,
        "Give parked work to the model again, now.",
        worker="consolidate",
        owner_only=True,
        slow=True,
    )
    list_sleeps = Operation(
        ListSleeps,
        Sleeps,
        "List the reports of runs, latest first.",
        worker="consolidate",
        owner_only=True,
    )
    sleep_status = Operation(
        GetSleepStatus,
        SleepStatus,
        "Tell what models have cost, and what work is parked.",
        worker="consolidate",
        owner_only=True,
        every_space=True,
    )
    record_usage = Operation(
        RecordUsage, Outcome, "Record one call to a model.", worker="ingest", owner_only=True
    )
    record_progress = Operation(
        RecordProgress,
        Outcome,
        "Record how far a run has come. The consolidate worker calls it.",
        worker="ingest",
        owner_only=True,
    )
