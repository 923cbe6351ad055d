"""Recall and context: questions to a space."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from memlane_schemas import limits, subjects
from memlane_schemas.base import Model, Name, NotBlank, Request, Time
from memlane_schemas.memories import Kind, Travel
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.turns import TurnRole
from memlane_schemas.unicode import normalize
from memlane_schemas.validation.metadata import Metadata, Pairs, Tags
from memlane_schemas.validation.timezones import TimeZone

HitType = Literal["turn", "memory"]
QueryText = Annotated[
    str, Field(max_length=limits.QUERY_CHARACTERS), AfterValidator(lambda q: normalize("NFC", q))
]


class Filter(Request):
    """What a hit must match. A memory matches no `thread`, `role` or `speaker`."""

    thread: Name | None = None
    role: TurnRole | None = None
    speaker: Name | None = None
    since: Time | None = Field(default=None, description="Said, or became true, then or later.")
    until: Time | None = Field(default=None, description="Said, or became true, then or earlier.")
    tags: Tags = Field(default=(), description="It has all of these.")
    metadata: Metadata = Field(default_factory=dict, description="It has all of these pairs.")


class Asking(Request):
    project: Name | None = Field(default=None, description="That project and global. Default: all.")
    now: Time | None = Field(default=None, description="Anchors relative dates and decay.")
    timezone: TimeZone | None = Field(default=None, description="Default: the space's.")
    wait: float = Field(
        default=1, ge=0, le=25, description="Seconds to wait for the index to catch up."
    )


class Searching(Asking):
    filter: Filter | None = Field(
        default=None, description="Applied before ranking, in every space that is read."
    )
    also: tuple[Annotated[str, Field(pattern=f"^{subjects.SPACE_PATTERN}$")], ...] = Field(
        default=(),
        max_length=limits.ALSO_SPACES,
        description="Further spaces to read. Only the owner of all spaces may name one that is "
        "not configured as `shared`.",
    )


class Recall(Searching, Travel):
    query: Annotated[QueryText, NotBlank] = Field(kw_only=False)
    limit: int = Field(default=10, ge=1, le=limits.HITS)
    types: tuple[HitType, ...] = Field(default=("turn", "memory"), min_length=1)
    kind: Kind | None = Field(default=None, description="Only memories of this kind.")
    topic: Name | None = Field(default=None, description="Only memories on this topic.")
    explain: bool = Field(default=False, description="Give each hit's signals.")


class Signal(Model):
    name: str
    value: float
    share: float = Field(description="Its part of the score. A hit's shares add up to 1.")


class Replacement(Model):
    """The memory that now holds in place of one drawn from a turn."""

    id: str
    text: str


class Hit(Model):
    type: HitType
    space: str
    id: str
    thread: str | None
    text: str
    score: float
    at: datetime | None = Field(description="When it was said, or became true.")
    project: str | None = None
    excerpt: str | None = Field(
        default=None, description="The passage of a long text that matched."
    )
    truncated: bool = Field(
        default=False, description="`text` is the excerpt, so that the reply fits."
    )
    role: TurnRole | None = None
    speaker: str | None = None
    outdated: bool = Field(
        default=False,
        description="Of a turn: a memory drawn from it no longer holds. Of a memory: a turn that "
        "it rests on has been edited at that place.",
    )
    replaced_by: tuple[Replacement, ...] = ()
    kind: Kind | None = None
    rationale: str | None = None
    valid_to: datetime | None = None
    author: str | None = None
    metadata: Pairs = Field(default_factory=dict)
    tags: tuple[str, ...] = ()
    signals: tuple[Signal, ...] | None = None


class Recalled(Model):
    hits: tuple[Hit, ...]
    position: int
    complete: bool = Field(description="Rows, keywords and vectors had all caught up.")


class GetContext(Searching):
    query: QueryText = Field(kw_only=False, description="Empty gives only `stable` and the thread.")
    budget: int = Field(default=2_000, ge=1, le=limits.CONTEXT_TOKENS, description="In tokens.")
    thread: Name | None = Field(default=None, description="Add its summary and recent turns.")
    blocks: bool = Field(default=True, description="Start with the blocks and standing profile.")
    exclude_thread: Name | None = Field(default=None, description="A thread already in the prompt.")
    handoff: bool = Field(default=False, description="Add where the project's work stopped.")
    quiet: bool = Field(default=False, description="Give only close matches, or else nothing.")
    explain: bool = Field(default=False, description="Say why each line is there, or is not.")


class Reason(Model):
    """Why something is in a context, or was considered and left out."""

    text: str
    included: bool
    why: str = Field(description="A sentence for people.")
    type: HitType
    id: str
    thread: str | None


class Context(Recalled):
    text: str = Field(description="Ready for a prompt: `stable`, then what was recalled.")
    stable: str = Field(description="The start of `text`, the same for every query.")
    tokens: int
    reasons: tuple[Reason, ...] | None = Field(
        default=None, description="It is given with `explain`."
    )


class RecallOperations(Caller):
    recall = Operation(
        Recall, Recalled, "Search turns and memories by meaning and keyword.", worker="recall"
    )
    context = Operation(
        GetContext, Context, "Fill a token budget with what bears on a message.", worker="recall"
    )
