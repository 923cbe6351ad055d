"""Failures that callers can tell apart. `code` is the NATS service error code and HTTP status."""

import re

_ABOUT_A_FIELD = re.compile(r"([a-z_]+(?:\.\w+)*): (.*)", re.DOTALL)
# A message that starts like this has the field as its subject.
_PREDICATE = re.compile(r"(?:(?:Input|String|Tuple|List|Field) )?(?=(must|may|is|should) )")


class MemlaneError(Exception):
    """A message about one field of a request starts with that field's name and a colon."""

    code = 500

    @property
    def field(self) -> str | None:
        found = _ABOUT_A_FIELD.fullmatch(str(self))
        return found[1] if found else None

    @property
    def sentence(self) -> str:
        """The message for a person, who sees a form and not the request."""
        if not (found := _ABOUT_A_FIELD.fullmatch(str(self))):
            return str(self)
        field, text = found.groups()
        if predicate := _PREDICATE.match(text):
            text = f"{field.replace('_', ' ')} {text[predicate.end() :]}"
        return text[:1].upper() + text[1:] + ("" if text.endswith(".") or "\n" in text else ".")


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
