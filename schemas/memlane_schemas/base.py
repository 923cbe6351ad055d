"""The base model and the field types that every topic shares."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from memlane_schemas import limits
from memlane_schemas.validation.relaxing import relaxed_constraints, relaxed_type, request_only


class Model(BaseModel):
    """Frozen data. Unknown fields are ignored, so that a reader survives additions."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,  # Imports stay quick, since most programs use only a few of the models.
        hide_input_in_errors=True,  # Errors reach logs, and the input may be conversation text.
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class Request(Model):
    """The body of an operation. A misspelt field is an error, not a filter silently left off."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        # Typed languages and tool-calling models write null for what they leave out.
        if isinstance(given, dict) and any(value is None for value in given.values()):
            return {name: value for name, value in given.items() if value is not None}
        return given


class Unlimited(Model):
    """Part of a stored commit. It shares its fields with requests, but not their size limits."""

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        for field in cls.model_fields.values():
            field.annotation = relaxed_type(field.annotation)
            field.metadata = relaxed_constraints(field.metadata)


class Change(Unlimited):
    """One fact inside a commit. Each subclass has a literal `type`, which ends in its version."""

    type: str

    def model_post_init(self, _: Any) -> None:
        # Readers choose the class by `type`, so it must survive a dump of the fields that are set.
        self.__pydantic_fields_set__.add("type")


def _in_calendar(time: datetime) -> datetime:
    # Leaves room for any offset and any date arithmetic.
    if not 1000 <= time.year <= 9000:
        raise ValueError("the year must be between 1000 and 9000")
    return time


def _not_a_number(given: Any) -> Any:
    # pydantic would take 2019 for seconds since 1970.
    if isinstance(given, datetime) or (isinstance(given, str) and "-" in given[1:]):
        return given
    raise ValueError("must be an RFC 3339 time, such as 2026-03-01T09:00:00Z")


@request_only
def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


NotBlank = AfterValidator(_not_blank)
Time = Annotated[AwareDatetime, BeforeValidator(_not_a_number), AfterValidator(_in_calendar)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_CHARACTERS)]
Prose = Annotated[str, StringConstraints(max_length=limits.MEMORY_CHARACTERS), NotBlank]
Names = Annotated[tuple[Name, ...], Field(max_length=limits.LIST_ITEMS)]
UserId = Annotated[str, StringConstraints(max_length=limits.USER_CHARACTERS)]
ABOUT_USER = "The id from which the space's name is made. Clients set it, for listings to show."
Share = Annotated[float, Field(ge=0, le=1)]
Role = Literal["agent", "owner"]
Status = Literal["active", "pending", "rejected"]
GENERATED_ID = "generated:"
"""Starts a request id that a client made up for its own retries. It is kept for an hour."""


class Command(Request):
    """A request to change a space. It is answered once its events are on disk."""

    author: Name | None = Field(
        default=None, description="Who is asking. A label; it grants nothing."
    )
    request_id: Name | None = Field(
        default=None, description="Sent again, the command takes effect once."
    )
    group: Name | None = Field(
        default=None, description="Proposals of one group are reviewed together."
    )
    begun_at: Time | None = Field(
        default=None,
        description="When the answer that gives this command began. It is refused if it "
        "repeats something that has been erased since.",
    )
    user: UserId | None = Field(default=None, description=ABOUT_USER)


class Outcome(Model):
    """What became of a command."""

    id: str | None = Field(
        default=None, description="What was made or changed, or the proposal for it."
    )
    status: Status = "active"
    position: int
    reason: str | None = Field(default=None, description="Why the owner rejected it.")


class Paged(Request):
    limit: int = Field(default=50, ge=1, le=limits.PAGE)
    cursor: Name | None = Field(default=None, description="`next` from the page before.")


class Page(Model):
    next: str | None = Field(
        default=None, description="The `cursor` of the next page, if there is one."
    )
    total: int
    position: int


def _allowed_by(pattern: str) -> str:
    """Say which characters a pattern of one character class allows."""
    characters = pattern.partition("[")[2].partition("]")[0]
    kinds = {r"\w": "letters, digits, _", "a-z": "lower-case letters", "0-9": "digits"}
    parts = re.findall(r"\\w|\w-\w|.", characters)
    return f"may hold only {', '.join(kinds.get(part, part) for part in parts)}"


def explain(error: ValidationError) -> str:
    """Name each bad field on one line, without quoting its value."""
    problems: list[str] = []
    for problem in error.errors(include_input=False, include_url=False)[:5]:
        if problem["type"] == "too_short" and problems:
            continue  # The list is too short only because its items were refused.
        field = ".".join(str(part)[:64] for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")[:200]
        if problem["type"] == "missing":
            message = "is required"
        elif problem["type"] == "extra_forbidden":
            message = "is not a known field"
        elif problem["type"] == "tuple_type":
            message = "must be a list"
        elif problem["type"] == "string_pattern_mismatch":
            pattern = str(problem["ctx"]["pattern"])
            message = _allowed_by(pattern) if pattern.count("[") == 1 else message
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
