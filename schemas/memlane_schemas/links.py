"""Links: typed, weighted edges between memories."""

from typing import Annotated, Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Change, Command, Model, Name, Outcome, Request, Share, Time
from memlane_schemas.memories import MemoryView
from memlane_schemas.operation import Caller, Operation

UsedIds = Annotated[tuple[Name, ...], Field(min_length=1, max_length=limits.HITS)]


class Edge(Model):
    source: Name = Field(kw_only=False, description="A memory's id, or an entity's name or alias.")
    target: Name = Field(kw_only=False)
    relation: Name = Field(
        default="about",
        kw_only=False,
        description="about, caused_by, depends_on, contradicts, part_of, or any other name.",
    )


class LinkAdded(Change, Edge):
    type: Literal["link.added.v1"] = "link.added.v1"
    weight: Share


class LinkRemoved(Change, Edge):
    type: Literal["link.removed.v1"] = "link.removed.v1"


class MemoriesUsed(Change):
    type: Literal["memories.used.v1"] = "memories.used.v1"
    ids: UsedIds


class Link(Edge, Command):
    weight: Share = 0.6


class Unlink(Edge, Command):
    pass


class ReportUse(Command):
    ids: UsedIds = Field(kw_only=False)


class LinkView(Edge):
    strength: float = Field(description="The weight, raised by use and faded by time.")


class GetNeighbours(Request):
    id: Name | None = Field(
        default=None,
        kw_only=False,
        description="A memory's id, or an entity's name or alias. Default: the best connected.",
    )
    depth: int = Field(default=1, ge=1, le=4)
    relation: Name | None = None
    project: Name | None = None
    limit: int = Field(default=50, ge=1, le=limits.PAGE)
    now: Time | None = None


class Neighbours(Model):
    memories: tuple[MemoryView, ...] = Field(description="The start, then nearest first.")
    links: tuple[LinkView, ...]
    more: bool = Field(description="`limit` cut the walk short.")
    position: int


class LinkOperations(Caller):
    link = Operation(Link, Outcome, "Link two memories.", worker="ingest")
    unlink = Operation(Unlink, Outcome, "Remove a link.", worker="ingest")
    report_use = Operation(
        ReportUse,
        Outcome,
        "Say that memories were used together, which strengthens them and their links.",
        worker="ingest",
    )
    neighbours = Operation(
        GetNeighbours, Neighbours, "Walk the links from a memory or entity.", worker="recall"
    )
