"""The profile: what a person has told about their life, and the owner's corrections to it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Change, Command, Model, Name, Outcome, Prose
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.recall import Asking, HitType
from memlane_schemas.turns import TurnRef


class ThreadMarked(Change):
    """The owner says whether a thread is fiction. Null leaves that to Memlane again."""

    type: Literal["thread.marked.v1"] = "thread.marked.v1"
    thread: Name
    fiction: bool | None = None


class StatementHidden(Change):
    """The owner hides a statement, or shows it again. It is named by a hash of its text."""

    type: Literal["statement.hidden.v1"] = "statement.hidden.v1"
    turn: TurnRef
    text_hash: Name
    hidden: bool = True


class MarkThread(Command):
    thread: Name = Field(kw_only=False)
    fiction: bool | None = Field(default=None, description="Left out, Memlane decides again.")


class HideStatement(Command):
    thread: Name = Field(kw_only=False)
    id: Name = Field(description="The turn in which it was said.")
    text: Prose = Field(description="The statement, as `profile` gives it.")
    hidden: bool = Field(default=True, description="False shows it again.")


class GetProfile(Asking):
    budget: int = Field(default=8_000, ge=1, le=limits.CONTEXT_TOKENS, description="In tokens.")
    hidden: bool = Field(default=False, description="Give the hidden statements instead.")


class ProfileEntry(Model):
    text: str
    at: datetime = Field(description="When it was said, or became true.")
    thread: str | None = Field(description="Null for a memory.")
    id: str = Field(description="The id of the turn or the memory.")
    type: HitType
    topic: str = Field(description="The facet and a finer subject, such as `home.place`.")
    change: bool = Field(description="It says that something has ended or been replaced.")


class Facet(Model):
    name: str
    entries: tuple[ProfileEntry, ...] = Field(description="Oldest first.")


class Profile(Model):
    text: str = Field(description="The same entries, ready for a prompt.")
    facets: tuple[Facet, ...]
    omitted: int = Field(description="How many less certain entries did not fit the budget.")
    tokens: int
    position: int
    complete: bool = Field(description="Every turn and memory had been read.")


class ProfileOperations(Caller):
    profile = Operation(
        GetProfile, Profile, "Give everything known about the user, by facet.", worker="recall"
    )
    mark_thread = Operation(
        MarkThread, Outcome, "Say whether a thread is fiction.", worker="ingest", owner_only=True
    )
    hide_statement = Operation(
        HideStatement,
        Outcome,
        "Keep a statement out of the profile and out of every context.",
        worker="ingest",
        owner_only=True,
    )
