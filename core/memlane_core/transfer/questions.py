"""What an import must ask before it writes anything. Workers import this, so it stays light."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from memlane.errors import InvalidRequest

EVERYONE = "all"
NOBODY = "none"


class Answers(TypedDict, total=False):
    """The options of an import that answer its questions."""

    user: str | None
    day_first: bool | None
    owner_name: str | None
    newer: bool | None


class Choice(NamedTuple):
    value: str | bool
    label: str


@dataclass(frozen=True)
class ImportQuestion:
    """To answer it, import again with the option `code` set to the value of a choice."""

    code: Literal["user", "day_first", "owner_name", "newer"]
    text: str
    choices: tuple[Choice, ...]

    def as_json(self) -> dict[str, object]:
        choices = [choice._asdict() for choice in self.choices]
        return {"code": self.code, "text": self.text, "choices": choices}


_HOW_TO_ANSWER = {
    "user": f"Choose with --user ID, or take them all with --user {EVERYONE}.",
    "day_first": "Say which with --day-first or --month-first.",
    "owner_name": f"Say so with --owner-name NAME, or with --owner-name {NOBODY}.",
    "newer": "Say so with --newer or --older.",
}


class NeedsAnswer(InvalidRequest):
    """The file is ambiguous, and nothing of it has been imported."""

    def __init__(self, question: ImportQuestion) -> None:
        super().__init__(f"{question.text} {_HOW_TO_ANSWER[question.code]}")
        self.question = question
