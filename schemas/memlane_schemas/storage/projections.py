"""The owner's view of the projections: status, SQL, snapshots and rebuilding."""

from typing import Annotated

from pydantic import Field, JsonValue

from memlane_schemas import limits
from memlane_schemas.base import Model, NotBlank, Request
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.storage.overview import GetOverview, Overview


class GetStatus(Request):
    pass


class SetAside(Model):
    space: str
    position: int
    reason: str


class ProjectionStatus(Model):
    position: int = Field(description="The head of the log.")
    lag: int = Field(description="`log_lag` plus `embedding_backlog`; 0 when all has caught up.")
    log_lag: int = Field(description="Positions not yet in DuckDB, and erasures under way.")
    embedding_backlog: int = Field(description="Texts without vectors, and tables to check.")
    spaces: int
    turns: int
    hot_turns: int = Field(description="Turns that have vectors in Lance.")
    memories: int
    set_aside: int = Field(description="Events that are invalid, or that stopped a worker.")
    stopped_workers: int = Field(default=0, description="Of those, the ones that stopped a worker.")
    latest_set_aside: tuple[SetAside, ...]
    problems: tuple[str, ...] = Field(description="What is failing now and being retried.")
    failing: bool = Field(
        default=False, description="Whether any of the problems concerns the space asked about."
    )
    advice: tuple[str, ...] = Field(
        default=(), description="Settings that would suit the history better."
    )


class Sql(Request):
    query: Annotated[str, Field(max_length=limits.SQL_CHARACTERS), NotBlank] = Field(kw_only=False)
    seconds: float = Field(default=30, gt=0, le=3600, description="The time limit.")


class Rows(Model):
    columns: tuple[str, ...]
    rows: tuple[dict[str, JsonValue], ...]
    position: int


class TakeSnapshot(Request):
    pass


class Snapshot(Model):
    path: str
    position: int


class Rebuild(Request):
    retry: bool = Field(
        default=False, description="Also try again the events that hung or killed a worker."
    )


class Rebuilt(Model):
    position: int
    turns: int


class ProjectionOperations(Caller):
    status = Operation(
        GetStatus,
        ProjectionStatus,
        "Tell how far the projections have come.",
        worker="ingest",
        owner_only=True,
        every_space=True,
    )
    overview = Operation(
        GetOverview,
        Overview,
        "Count turns and memories by day, and memories by label.",
        worker="ingest",
        owner_only=True,
    )
    sql = Operation(
        Sql,
        Rows,
        "Run one read-only statement on a current snapshot.",
        worker="ingest",
        owner_only=True,
        slow=True,
        every_space=True,
    )
    snapshot = Operation(
        TakeSnapshot,
        Snapshot,
        "Write a DuckDB file of the tables as they are now.",
        worker="ingest",
        owner_only=True,
        slow=True,
        every_space=True,
    )
    rebuild = Operation(
        Rebuild,
        Rebuilt,
        "Replay the log into new projections, then switch to them.",
        worker="ingest",
        owner_only=True,
        slow=True,
        every_space=True,
    )
