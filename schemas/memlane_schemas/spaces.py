"""A space's own settings."""

from typing import Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Change, Command, Model, Outcome, Request
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.validation.timezones import TimeZone

Policy = Literal["auto", "review"]


class Configuration(Model):
    policy: Policy = "auto"
    recall_turns: bool = True
    hot_turns: int = 200_000
    timezone: str = "UTC"
    owner_name: str = ""


class Adjustments(Model):
    policy: Policy | None = Field(default=None, description="Under `review`, agents only propose.")
    recall_turns: bool | None = Field(
        default=None, description="Off: only memories and blocks are given."
    )
    hot_turns: int | None = Field(
        default=None, ge=0, le=10**9, description="Turns that keep vectors."
    )
    timezone: TimeZone | None = Field(
        default=None, description="For dates in queries and in context."
    )
    owner_name: str | None = Field(
        default=None,
        max_length=limits.NAME_CHARACTERS,
        description="The `speaker` who is the owner in chats between people. Empty: none is.",
    )


class SpaceConfigured(Change, Adjustments):
    type: Literal["space.configured.v1"] = "space.configured.v1"


class Configure(Adjustments, Command):
    pass


class DescribeSpace(Request):
    pass


class SpaceView(Configuration):
    space: str
    turns: int
    threads: int
    memories: int
    pending: int = Field(description="Proposals that wait for the owner.")
    position: int


class SpaceOperations(Caller):
    configure = Operation(
        Configure, Outcome, "Change a space's settings.", worker="ingest", owner_only=True
    )
    describe = Operation(
        DescribeSpace, SpaceView, "Give a space's settings and counts.", worker="recall"
    )
