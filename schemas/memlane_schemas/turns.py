"""Turns and threads: what was said."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from memlane_schemas import limits
from memlane_schemas.base import (
    ABOUT_USER,
    Change,
    Command,
    Model,
    Name,
    Names,
    Outcome,
    Page,
    Paged,
    Prose,
    Request,
    Time,
)
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.validation.metadata import (
    ABOUT_METADATA,
    LoggedMetadata,
    LoggedTags,
    Metadata,
    Pairs,
    Tags,
)

TurnRole = Literal["user", "assistant", "system", "tool"]
_ABOUT_TAGS = (
    "Labels to filter by. `fiction`, `pasted` and `document` mark text that is not about "
    "its speaker."
)


def _within_turn_limit(text: str) -> str:
    if len(text.encode()) > limits.TURN_BYTES:
        raise ValueError(f"a turn's text is limited to {limits.TURN_BYTES} bytes of UTF-8")
    return text


def _string_or_none(given: object) -> str | None:
    # Logs of earlier releases may hold anything under a name that was unknown then.
    return given if isinstance(given, str) else None


class LoggedTurn(Model):
    """A turn as the log holds it. Unknown fields are ignored."""

    id: Name = Field(description="Unique in its thread. The same id with other text is an edit.")
    role: TurnRole
    text: Annotated[str, AfterValidator(_within_turn_limit)]
    speaker: Annotated[str, Field(max_length=limits.NAME_CHARACTERS)] | None = None
    at: Time | None = Field(default=None, description="Defaults to when the log received it.")
    at_inferred: bool = Field(default=False, description="`at` is an estimate.")
    synthetic: bool = Field(
        default=False, description="A program wrote it. Kept, but never recalled or learned from."
    )
    partial: bool = Field(default=False, description="It was cut off before its end.")
    metadata: LoggedMetadata = Field(default_factory=dict, description=ABOUT_METADATA)
    tags: LoggedTags = Field(default=(), description=_ABOUT_TAGS)


class Turn(Request, LoggedTurn):
    """A turn to record. An unknown field is refused."""

    metadata: Metadata = Field(default_factory=dict, description=ABOUT_METADATA)
    tags: Tags = Field(default=(), description=_ABOUT_TAGS)


class Turns(Model):
    thread: Name
    turns: tuple[LoggedTurn, ...] = Field(min_length=1, max_length=limits.TURNS_PER_EVENT)
    project: Annotated[Name | None, BeforeValidator(lambda name: name or None)] = None
    title: Annotated[str, Field(max_length=limits.MEMORY_CHARACTERS)] | None = None
    user: Annotated[str | None, BeforeValidator(_string_or_none)] = Field(
        default=None, description=ABOUT_USER
    )
    begun_at: Time | None = Field(
        default=None,
        description="When the exchange began. An erasure since then takes these turns too, if "
        "it covers them or if they are an answer that repeats what it erased.",
    )


class TurnRef(Model):
    thread: Name
    id: Name


class TurnsCooled(Change):
    """These turns give up their vectors, but keep their keywords and their statements."""

    type: Literal["turns.cooled.v1"] = "turns.cooled.v1"
    turns: tuple[TurnRef, ...]


class ThreadSummarised(Change):
    """A summary of the thread from its start up to the turn `through`."""

    type: Literal["thread.summarised.v1"] = "thread.summarised.v1"
    thread: Name
    through: Name
    text: Prose


class CoolTurns(Command):
    turns: tuple[TurnRef, ...] = Field(kw_only=False, min_length=1, max_length=10_000)


class SummariseThread(Command):
    thread: Name = Field(kw_only=False)
    through: Name = Field(description="The last turn that the summary covers.")
    text: Prose


class ThreadView(Model):
    thread: str
    title: str | None
    opening: str = Field(default="", description="Its first words, to show if it has no title.")
    project: str | None
    source: str = Field(description="The CloudEvents source of its latest turn.")
    turns: int
    started_at: datetime
    last_at: datetime
    position: int = Field(description="The position of its latest turn or edit.")


class TurnView(Model):
    thread: str
    id: str
    role: TurnRole
    speaker: str | None
    at: datetime
    text: str
    project: str | None
    synthetic: bool
    position: int
    metadata: Pairs = Field(default_factory=dict)
    tags: tuple[str, ...] = ()
    truncated: bool = Field(default=False, description="`text` was cut so that the reply fits.")


class ListThreads(Paged):
    project: Name | None = None
    source: Name | None = None
    title: Name | None = Field(
        default=None, description="Only threads whose title or name has each of these words."
    )
    since: Time | None = Field(default=None, description="Only threads with a turn then or later.")
    until: Time | None = Field(
        default=None, description="Only threads with a turn then or earlier."
    )
    threads: Names = Field(default=(), description="Only the threads with these names.")
    after_position: int = Field(
        default=0, ge=0, description="Only threads with a turn or edit after this position."
    )


class Threads(Page):
    threads: tuple[ThreadView, ...]


class ReadThread(Paged):
    thread: Name = Field(kw_only=False)
    around: Name | None = Field(default=None, description="Centre the page on this turn.")
    latest: bool = Field(default=False, description="Give the last page.")


class Thread(Page):
    thread: ThreadView
    turns: tuple[TurnView, ...]
    previous: str | None = Field(description="The `cursor` of the page before, if there is one.")
    summary: ThreadSummarised | None
    fiction: bool | None = Field(default=None, description="As the owner has marked it.")


class TurnOperations(Caller):
    list_threads = Operation(ListThreads, Threads, "List threads, latest first.", worker="recall")
    read_thread = Operation(ReadThread, Thread, "Read a thread's turns in order.", worker="recall")
    summarise_thread = Operation(
        SummariseThread, Outcome, "Store the summary that `context` gives.", worker="ingest"
    )
    cool_turns = Operation(
        CoolTurns,
        Outcome,
        "Drop the vectors of turns. They stay findable by keyword.",
        worker="ingest",
        owner_only=True,
    )
