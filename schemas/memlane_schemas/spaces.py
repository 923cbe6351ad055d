"""A space's own settings."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memlane_schemas import limits
from memlane_schemas.base import Change, Command, Model, Outcome, Page, Paged, Request
from memlane_schemas.operation import Caller, Operation
from memlane_schemas.validation.timezones import TimeZone

Policy = Literal["auto", "review"]


class Configuration(Model):
    policy: Policy = "auto"
    recall_turns: bool = True
    hot_turns: int = 200_000
    timezone: str | None = None
    owner_name: str = ""
    shared: bool = False
    retention_days: int | None = None


class Adjustments(Model):
    policy: Policy | None = Field(default=None, description="Under `review`, agents only propose.")
    recall_turns: bool | None = Field(
        default=None, description="If false, only memories and blocks are given."
    )
    hot_turns: int | None = Field(
        default=None, ge=0, le=10**9, description="How many turns keep their vectors."
    )
    timezone: TimeZone | None = Field(
        default=None, description="For dates and schedules. Until it is set, the machine's applies."
    )
    owner_name: str | None = Field(
        default=None,
        max_length=limits.NAME_CHARACTERS,
        description="The `speaker` who is the owner in chats between people. Empty: none is.",
    )
    shared: bool | None = Field(
        default=None, description="Every agent and key may read it, by naming it in `also`."
    )
    retention_days: int | None = Field(
        default=None,
        ge=0,
        le=100_000,
        description="Turns older than this are erased; 0 keeps them. Until it is set, "
        "MEMLANE_RETENTION_DAYS applies.",
    )


class SpaceConfigured(Change, Adjustments):
    type: Literal["space.configured.v1"] = "space.configured.v1"


class Configure(Adjustments, Command):
    pass


class DescribeSpace(Request):
    pass


class SpaceView(Configuration):
    timezone: str = Field(description="The machine's, unless the space has its own.")
    space: str
    turns: int
    threads: int
    memories: int
    pending: int = Field(description="Proposals that wait for the owner.")
    position: int


class ListSpaces(Paged):
    users: bool = Field(default=False, description="Only the spaces of users.")


class SpaceSummary(Model):
    space: str
    user: str | None = Field(description="The id that was given to `for_user`.")
    shared: bool
    turns: int
    memories: int
    last_at: datetime | None = Field(description="When its latest turn was said.")


class Spaces(Page):
    spaces: tuple[SpaceSummary, ...]


class SpaceOperations(Caller):
    list_spaces = Operation(
        ListSpaces,
        Spaces,
        "List spaces by name, with their users. Call it on the space ALL.",
        worker="ingest",
        owner_only=True,
        every_space=True,
    )
    configure = Operation(
        Configure, Outcome, "Change a space's settings.", worker="ingest", owner_only=True
    )
    describe = Operation(
        DescribeSpace, SpaceView, "Give a space's settings and counts.", worker="recall"
    )
