"""Memories: what is known, why, and when it held."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from memlane_schemas import limits
from memlane_schemas.base import (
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
    Share,
    Time,
    Unlimited,
)
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.validation.metadata import ABOUT_METADATA, Metadata
from memlane_schemas.validation.relaxing import request_only

Kind = Literal[
    "fact",
    "preference",
    "observation",
    "event",
    "plan",
    "decision",
    "lesson",
    "incident",
    "runbook",
    "person",
    "project",
    "summary",
    "insight",
]
Standing = Literal["active", "superseded", "retracted", "archived"]
Lines = Annotated[tuple[Prose, ...], Field(max_length=limits.LIST_ITEMS)]


class _SourceFields(Model):
    type: Literal["turn", "memory", "url"]
    thread: Name | None = None
    id: Name | None = None
    url: Annotated[str, Field(min_length=1, max_length=4096)] | None = None
    quote: Prose | None = Field(default=None, description="The words that the memory rests on.")

    @model_validator(mode="before")
    @classmethod
    def _imply_type(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.get("type"):
            implied = "turn" if given.get("thread") else "url" if given.get("url") else "memory"
            return given | {"type": implied}
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = {"turn": ("thread", "id"), "memory": ("id",), "url": ("url",)}[self.type]
        if any(getattr(self, name) is None for name in needed):
            raise ValueError(f"a {self.type} source needs {' and '.join(needed)}")
        return self


class Source(_SourceFields, Unlimited):
    """A turn (`thread` and `id`), a memory (`id`) or a `url`."""


class GivenSource(_SourceFields, Request):
    """A turn (`thread` and `id`), a memory (`id`) or a `url`. `type` is implied when left out."""


@request_only
def _spell_out(source: Any) -> Any:
    if isinstance(source, str):
        source = {"url": source} if "://" in source else {"id": source}
    given = GivenSource.model_validate(dict(source) if isinstance(source, Source) else source)
    return given.model_dump(exclude_none=True)


Sources = Annotated[
    tuple[
        Annotated[Source, BeforeValidator(_spell_out, json_schema_input_type=GivenSource | str)],
        ...,
    ],
    Field(max_length=limits.LIST_ITEMS),
]


class Assertion(Model):
    """What a memory says."""

    text: Prose = Field(kw_only=False, description="One statement that stands on its own.")
    kind: Kind = "fact"
    rationale: Prose | None = Field(default=None, description="Why. A decision needs one.")
    project: Name | None = Field(default=None, description="Its scope. Global when left out.")
    key: Name | None = Field(
        default=None,
        description="Names one changing attribute, such as `ada.employer`. Memories with one key "
        "and scope form a timeline, of which one holds at a time.",
    )
    supersedes: Name | None = Field(
        default=None,
        description="The memory that this replaces from `valid_from` on, or else corrects.",
    )
    valid_from: Time | None = Field(default=None, description="When it became true. Default: now.")
    valid_to: Time | None = Field(default=None, description="When it stopped being true.")
    sources: Sources = ()
    tags: Names = ()
    metadata: Metadata = Field(default_factory=dict, description=ABOUT_METADATA)
    importance: Share = 0.5
    rejected_options: Lines = Field(
        default=(), description="The options that a decision turned down."
    )
    cause: Prose | None = Field(default=None, description="What caused an incident. It needs one.")
    fix: Prose | None = Field(
        default=None, description="What fixed an incident, once that is known."
    )
    steps: Lines = Field(default=(), description="The steps of a runbook, which needs them.")
    aliases: Names = Field(default=(), description="Other names of a person or project.")
    topics: Names = ()
    emotion: Share = Field(default=0, description="Emotional weight, which slows decay.")


class Memory(Assertion, Unlimited):
    id: Name
    author: Name


class MemoryAsserted(Change):
    type: Literal["memory.asserted.v1"] = "memory.asserted.v1"
    memory: Memory
    undated: bool | None = Field(
        default=None, description="Nobody said when it began, so it may have held earlier."
    )
    sources_inherited: bool = Field(
        default=False, description="Its sources are those of the memory that it corrects."
    )
    by_owner: bool = Field(
        default=False, description="Its text is the owner's, whoever made this version."
    )


class MemorySuperseded(Change):
    """`by` replaces `id`: wholly, or only from `since` on."""

    type: Literal["memory.superseded.v1"] = "memory.superseded.v1"
    id: Name
    by: Name
    since: Time | None = None
    duplicate: bool = Field(default=False, description="Whether `by` says the same, as in a merge.")
    reason: Prose | None = None


class MemoryRetracted(Change):
    type: Literal["memory.retracted.v1"] = "memory.retracted.v1"
    id: Name
    reason: Prose | None = None


class MemoryRestored(Change):
    type: Literal["memory.restored.v1"] = "memory.restored.v1"
    id: Name
    reason: Prose | None = None


class MemoryRepeated(Change):
    """An entry of a timeline was said again, so it still held at this time."""

    type: Literal["memory.repeated.v1"] = "memory.repeated.v1"
    id: Name


class MemoryPinned(Change):
    type: Literal["memory.pinned.v1"] = "memory.pinned.v1"
    id: Name
    pinned: bool


class MemoriesArchived(Change):
    type: Literal["memories.archived.v1"] = "memories.archived.v1"
    ids: Names


class Remember(Assertion, Command):
    pass


class Similar(Model):
    id: str
    text: str
    similarity: float


class Remembered(Outcome):
    id: str
    duplicate: bool = Field(default=False, description="It was known already; nothing was added.")
    similar: tuple[Similar, ...] = Field(
        default=(), description="Close memories that it may supersede."
    )


class Reasoned(Command):
    id: Name = Field(kw_only=False)
    reason: Prose | None = None


class Retract(Reasoned):
    pass


class Restore(Reasoned):
    pass


class Correct(Reasoned):
    """Only the fields that are given change."""

    text: Prose | None = None
    valid_from: Time | None = Field(default=None, description="When it really became true.")
    valid_to: Time | None = Field(default=None, description="When it stopped, or will stop.")
    kind: Kind | None = None
    rationale: Prose | None = None
    key: Name | None = None
    tags: Names | None = None
    metadata: Metadata | None = None
    rejected_options: Lines | None = None
    cause: Prose | None = None
    fix: Prose | None = None
    steps: Lines | None = None
    clear: tuple[Literal["valid_to", "rationale", "cause", "fix"], ...] = Field(
        default=(), description="Fields to empty. Without `valid_to`, it goes on holding."
    )


class Merge(Reasoned):
    into: Name = Field(description="The memory that stays.")


class Pin(Command):
    id: Name = Field(kw_only=False)
    pinned: bool = True


class Archive(Command):
    ids: Names = Field(kw_only=False)


class MemoryView(Memory):
    status: Standing
    holds_until: datetime | None = Field(description="`valid_to`, or when its successor starts.")
    in_force: bool = Field(
        description="It holds from `valid_from` until `holds_until`. False if it is retracted, "
        "corrected, merged or archived."
    )
    replaced_by: str | None
    recorded_at: datetime
    position: int
    pinned: bool
    uses: int
    refreshed_at: datetime = Field(description="When it was last recorded, used or restored.")
    outdated: bool = Field(
        default=False, description="A turn that it rests on has been edited at that place."
    )


class Travel(Request):
    valid_at: Time | None = Field(default=None, description="What was true then. Default: now.")
    known_at: Time | None = Field(
        default=None, description="What was known then. Default: everything."
    )


class ListMemories(Paged, Travel):
    kind: Kind | None = None
    project: Name | None = Field(default=None, description="That project and global. Default: all.")
    tag: Name | None = None
    topic: Name | None = None
    key: Name | None = None
    status: Literal["current", "all"] | Standing = Field(
        default="current", description="`current` is what holds at `valid_at`."
    )
    after_position: int = Field(
        default=0, ge=0, description="Only memories recorded after this position."
    )


class Memories(Page):
    memories: tuple[MemoryView, ...]


class GetMemory(Request):
    id: Name = Field(kw_only=False)


class GetHistory(Request):
    id: Name | None = Field(default=None, kw_only=False)
    key: Name | None = Field(default=None, description="In place of `id`, with `project`.")
    project: Name | None = None


class Step(Model):
    """One change in a memory's standing."""

    id: str
    status: Standing
    by: str | None
    reason: str | None
    author: str
    recorded_at: datetime
    position: int


class History(Model):
    memories: tuple[MemoryView, ...] = Field(description="In order of valid time.")
    steps: tuple[Step, ...] = Field(description="In the order they were recorded.")
    total: int = Field(description="Memories in the chain. The latest 1000 are given.")
    position: int


class MemoryOperations(Caller):
    remember = Operation(Remember, Remembered, "Store a memory.", worker="ingest")
    correct = Operation(
        Correct,
        Outcome,
        "Fix a memory's words or dates, or give it an end. A new version takes its place.",
        worker="ingest",
    )
    retract = Operation(
        Retract, Outcome, "Withdraw a memory. What it replaced holds again.", worker="ingest"
    )
    restore = Operation(
        Restore,
        Outcome,
        "Undo the retraction, correction, merge or archiving of a memory.",
        worker="ingest",
    )
    merge = Operation(Merge, Outcome, "Let one memory stand for its duplicate.", worker="ingest")
    pin = Operation(Pin, Outcome, "Keep a memory from fading, or let it fade.", worker="ingest")
    archive = Operation(
        Archive, Outcome, "Put faded memories away.", worker="ingest", owner_only=True
    )
    list_memories = Operation(
        ListMemories, Memories, "List memories, latest first.", worker="recall"
    )
    get_memory = Operation(GetMemory, MemoryView, "Read one memory.", worker="recall")
    history = Operation(
        GetHistory, History, "Show a memory's chain of versions, with reasons.", worker="recall"
    )
