"""Erasure: the one way in which something leaves the log."""

from typing import Literal, Self

from pydantic import Field, model_validator

from memlane_schemas.base import Change, Model, Name, Request, Time
from memlane_schemas.operation import Caller, Operation


class ErasureOrdered(Change):
    """The tombstone. Names are hashed, because a thread's name can say as much as its turns."""

    type: Literal["erasure.ordered.v1"] = "erasure.ordered.v1"
    id: Name
    of: Literal["turn", "thread", "memory", "space", "turns"]
    thread: int | None = None
    turn: int | None = None
    memory: Name | None = None
    turns: tuple[int, ...] = Field(default=(), description="If `of` is `turns`, their hashes.")
    threads: tuple[int, ...] = Field(default=(), description="Their threads, sorted.")


class ErasureMarked(Change):
    """Hashes and ids by which what is erased is known when it is sent again."""

    type: Literal["erasure.marked.v1"] = "erasure.marked.v1"
    texts: tuple[int, ...] = ()
    requests: tuple[int, ...] = Field(default=(), description="Hashes of request and event ids.")
    ids: tuple[Name, ...] = ()


class ErasureFinished(Change):
    type: Literal["erasure.finished.v1"] = "erasure.finished.v1"
    id: Name
    generation: Name = Field(description="The shard's one DuckDB file that is known to be clean.")


class Erase(Request):
    """Names a thread, one turn of it, a memory, the turns `before` a time, or `everything`."""

    thread: Name | None = None
    turn: Name | None = Field(default=None, description="Only this turn of `thread`.")
    memory: Name | None = Field(default=None, description="A memory's or a proposal's id.")
    before: Time | None = Field(default=None, description="Every turn said before this time.")
    everything: bool = Field(default=False, description="The whole space.")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.turn and not self.thread:
            raise ValueError("turn: needs the name of its thread too")
        if sum(map(bool, (self.thread, self.memory, self.before, self.everything))) != 1:
            raise ValueError("Erase exactly one of `thread`, `memory`, `before` and `everything`.")
        return self


class Loss(Model):
    type: Literal["turn", "title", "repeat", "memory", "summary", "block", "proposal", "job"] = (
        Field(description="A `repeat` is a turn of the assistant's that says the same again.")
    )
    id: str
    text: str = Field(description="Its first words.")


class Erasure(Model):
    """What is asked for, with all that was derived from it."""

    turns: int = 0
    titles: int = Field(default=0, description="Titles of threads.")
    memories: int = 0
    links: int = 0
    summaries: int = 0
    block_versions: int = 0
    proposals: int = 0
    jobs: int = 0
    messages: int = Field(default=0, description="Messages of the log that hold any of it.")
    position: int


class ErasurePreview(Erasure):
    examples: tuple[Loss, ...] = Field(description="Up to ten of each type.")


class ErasureOperations(Caller):
    preview_erasure = Operation(
        Erase,
        ErasurePreview,
        "Tell what `erase` would remove.",
        worker="ingest",
        owner_only=True,
        slow=True,
    )
    erase = Operation(
        Erase,
        Erasure,
        "Remove a turn, thread, memory or space for good, with all that was derived from it.",
        worker="ingest",
        owner_only=True,
        slow=True,
    )
