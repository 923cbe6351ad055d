"""The messages of the log. Each is one CloudEvents 1.0 document in structured JSON mode."""

import functools
import operator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, field_validator

import memlane_schemas.operations  # noqa: F401  (every topic, so that all changes are defined)
from memlane_schemas.base import ABOUT_USER, Change, Model, Name, Role, Time, Unlimited
from memlane_schemas.turns import Turns

CHANGES = sorted(Change.__subclasses__(), key=lambda change: change.__name__)

if TYPE_CHECKING:
    AnyChange = Change
else:
    AnyChange = Annotated[functools.reduce(operator.or_, CHANGES), Field(discriminator="type")]


class CloudEvent(Model):
    specversion: Literal["1.0"] = "1.0"
    id: Name
    source: Name


class TurnsRecorded(CloudEvent):
    """Turns of one thread. The only event that agents and front ends may publish."""

    type: Literal["memlane.turns.recorded.v1"] = "memlane.turns.recorded.v1"
    data: Turns


class Commit(Unlimited):
    author: Name
    role: Role
    request_id: Name | None = None
    operation: Name | None = Field(default=None, description="The operation that was called.")
    result: Name | None = Field(
        default=None, description="The id that the command was answered with."
    )
    user: str | None = Field(default=None, description=ABOUT_USER)
    changes: tuple[AnyChange, ...]


class ChangesCommitted(CloudEvent):
    """All that one command changed, appended by the owner of the space's shard."""

    type: Literal["memlane.changes.committed.v1"] = "memlane.changes.committed.v1"
    data: Commit


class Due(Model):
    job: Name
    slot: Time


class JobDue(CloudEvent):
    """One slot of a scheduled job has come."""

    type: Literal["memlane.job.due.v1"] = "memlane.job.due.v1"
    data: Due


Event = Annotated[TurnsRecorded | ChangesCommitted | JobDue, Field(discriminator="type")]


class Original(Model):
    position: int | None = Field(ge=1, description="If null, it is the message's own sequence.")
    recorded_at: Time
    event: Event

    @field_validator("event", mode="before")
    @classmethod
    def _turns_by_default(cls, event: Any) -> Any:
        # Turns may be published without `type`, and stored restatements of them can lack it.
        is_untyped = isinstance(event, dict) and "type" not in event
        return event | {"type": "memlane.turns.recorded.v1"} if is_untyped else event


class EventRestored(CloudEvent):
    """An event from an export. It is folded where it arrives, with its first recorded time."""

    type: Literal["memlane.event.restored.v1"] = "memlane.event.restored.v1"
    data: Original


class Restatement(Original):
    replaces: int = Field(ge=1, description="The sequence of the message that it stands in for.")


class EventRestated(CloudEvent):
    """What remains of a message after an erasure. It is folded in that message's place."""

    type: Literal["memlane.event.restated.v1"] = "memlane.event.restated.v1"
    data: Restatement


class Aside(Model):
    sequence: int = Field(ge=1, description="The message that it is about.")
    retry: bool = Field(default=False, description="Whether it is to be folded again.")


class EventSetAside(CloudEvent):
    """A message hung or killed a worker, so it counts as invalid until the owner retries it."""

    type: Literal["memlane.event.set_aside.v1"] = "memlane.event.set_aside.v1"
    data: Aside


Message = TurnsRecorded | ChangesCommitted | JobDue | EventRestored | EventRestated | EventSetAside

LANES: dict[type[Event], str] = {
    TurnsRecorded: "turns",
    ChangesCommitted: "changes",
    JobDue: "jobs",
}
# A subject accepts one type, so who may publish on it decides who may state what.
ACCEPTED: dict[tuple[str, str], type[Message]] = {
    ("turns", ""): TurnsRecorded,
    ("changes", "committed"): ChangesCommitted,
    ("changes", "erased"): ChangesCommitted,
    ("jobs", "due"): JobDue,
    ("aside", "noted"): EventSetAside,
    **{(lane, "restored"): EventRestored for lane in LANES.values()},
    **{(lane, "restated"): EventRestated for lane in LANES.values()},
}
