"""Removing credentials from text. Every way into the log or to a model passes through here.

A credential is known by its issuer's format, by its label, or by its place in a URL or a command.
Looking random is never enough, so commit hashes and UUIDs stay.

The hook imports this before every prompt. So it imports little, and compiles a pattern only once a
keyword shows that it could match. Its time is linear in the text's length.
"""

from collections.abc import Container, Mapping

from memlane.redaction import issuers, labelled, nearby, syntax, tables
from memlane.redaction.values import REDACTED

__all__ = ["REDACTED", "redact", "redact_metadata", "redact_within"]

# Taking one credential out can uncover another that was joined to it.
_PASSES = 4


def _redact_once(text: str) -> str:
    # Positions must match the text's, and this is the one letter that grows in lower case.
    lowered = text.replace("\u0130", "I").lower()
    finders = issuers.find, syntax.find, labelled.find, tables.find, nearby.in_arguments
    spans = [span for find in finders for span in find(text, lowered)]
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def redact(text: str) -> str:
    """Return `text` with each credential replaced. Doing it again changes nothing."""
    for _ in range(_PASSES):
        before, text = text, _redact_once(text)
        if text == before:
            break
    return text


def _redact_field(name: object, value: object, leave: Container[str]) -> object:
    if isinstance(name, str) and isinstance(value, str) and labelled.is_secret_field(name, value):
        return REDACTED
    if name == "metadata" and isinstance(value, dict):
        return redact_metadata(value)
    return redact_within(value, leave)


def redact_metadata(metadata: Mapping[str, object]) -> dict[str, object]:
    """Redact both names and values, since the caller chose them all."""
    return {redact(name): _redact_field(name, value, ()) for name, value in metadata.items()}


def redact_within(value: object, leave: Container[str] = ()) -> object:
    """Redact every string in JSON-like data, except under the keys in `leave`."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {k: v if k in leave else _redact_field(k, v, leave) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redact_within(item, leave) for item in value)
    return value
