"""Failures that callers can tell apart. `code` is the NATS service error code and HTTP status."""

import re
from collections.abc import Mapping

_FIELD = r"[a-z_]+(?:\.\w+)*"
_ABOUT_A_FIELD = re.compile(rf"({_FIELD}): (.*)", re.DOTALL)
_BETWEEN_PROBLEMS = re.compile(rf"; (?={_FIELD}: )")
_MENTIONED_FIELD = re.compile(r"(?<= )(?:`\w+`|[a-z]+_\w+)")
# A message that starts like this has the field as its subject.
_PREDICATE = re.compile(r"(?:(?:Input|String|Tuple|List|Field) )?(?=(must|may|is|should|needs) )")


def _as_sentence(problem: str, labels: Mapping[str, str]) -> str:
    problem = _MENTIONED_FIELD.sub(lambda name: labels.get(name[0].strip("`"), name[0]), problem)
    if not (found := _ABOUT_A_FIELD.fullmatch(problem)):
        return problem
    field, text = found.groups()
    text += "" if text.endswith((".", "?")) or "\n" in text else "."
    outer, *inner = (part for part in field.split(".") if not part.isdecimal())
    if outer in labels:
        subject = f"The field {'.'.join(inner)} of {labels[outer]}" if inner else labels[outer]
    else:
        subject = field.replace("_", " ").capitalize()
    if predicate := _PREDICATE.match(text):
        return f"{subject} {text[predicate.end() :]}"
    # Among several options, the reader needs to be told which one is meant.
    pointer = f" Check {labels[outer]}." if labels.get(outer, "").startswith("-") else ""
    return text[:1].upper() + text[1:] + pointer


class MemlaneError(Exception):
    """A message about one field of a request starts with that field's name and a colon."""

    code = 500

    @property
    def field(self) -> str | None:
        found = _ABOUT_A_FIELD.fullmatch(str(self))
        return found[1] if found else None

    @property
    def sentence(self) -> str:
        """The message for a person, who sees a form or a command and not the request."""
        return self.sentence_with({})

    def sentence_with(self, labels: Mapping[str, str]) -> str:
        """Return `sentence`, with each field called by its label, such as a command's option."""
        problems = _BETWEEN_PROBLEMS.split(str(self)) if self.field else [str(self)]
        return " ".join(_as_sentence(problem, labels) for problem in problems)


class InvalidRequest(MemlaneError):
    code = 400


class Forbidden(MemlaneError):
    code = 403


class NotFound(MemlaneError):
    code = 404


class Conflict(MemlaneError):
    code = 409


class TooLarge(MemlaneError):
    code = 413


class Unavailable(MemlaneError):
    """Nothing answered in time. Trying again may work."""

    code = 503


def from_code(code: int, message: str) -> MemlaneError:
    kinds = {kind.code: kind for kind in MemlaneError.__subclasses__()}
    return kinds.get(code, MemlaneError)(message)
