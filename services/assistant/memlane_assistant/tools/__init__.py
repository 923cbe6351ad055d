"""What a tool is. Each module here makes some."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, JsonValue, ValidationError

from memlane.errors import InvalidRequest
from memlane.tools import schema_of
from memlane_schemas.base import Request, explain

Arguments = dict[str, JsonValue]
Asked = TypeVar("Asked", bound=Request)
RESULT_CHARACTERS = 20_000
# Tools are made anew for each message, and their schemas take a millisecond.
_schema_of = cache(schema_of)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


# This is not a `pattern`, because some model servers would try to turn that into a grammar.
SystemText = Annotated[str, AfterValidator(_without_nul)]


class ToolFailed(Exception):
    """A tool failed. The message is written for the model."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    run: Callable[[Arguments], Awaitable[str]]
    check: Callable[[Arguments], object] = lambda arguments: None
    """Refuses a call that cannot work, before the owner is troubled with it."""

    @property
    def function(self) -> dict[str, Any]:
        about = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": about}


def typed(
    name: str,
    description: str,
    request: type[Asked],
    run: Callable[[Asked], Awaitable[str]],
    check: Callable[[Asked], object] = lambda asked: None,
) -> Tool:
    """Make a tool whose arguments are the fields of a pydantic model."""

    def parse(arguments: Arguments) -> Asked:
        try:
            asked = request.model_validate(arguments)
        except ValidationError as error:
            raise InvalidRequest(explain(error)) from None
        check(asked)
        return asked

    return Tool(name, description, _schema_of(request), lambda given: run(parse(given)), parse)
