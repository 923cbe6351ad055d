"""Fitting text into Discord's messages."""

import re

from memlane_schemas.actions import WaitingAction

MESSAGE_LENGTH = 2_000
_FENCE = "```"
_FENCES = re.compile(r"```([\w+-]{0,20}(?=\n))?")
_ROOM = MESSAGE_LENGTH - 40  # This leaves room to close a code block and to open it again.


def _fitting(text: str) -> int:
    """Count the characters that fit, with an emoji counting as two, as it does in JavaScript."""
    units = text[:_ROOM].encode("utf-16-le", "replace")[: 2 * _ROOM]
    return len(units.decode("utf-16-le", "ignore"))


def split(text: str) -> list[str]:
    """Split text at the end of a line or word if possible.

    A code block continues in the next part.
    """
    parts, opening, start = [], "", 0
    while start < len(text):
        part = text[start : start + _ROOM]
        part = part[: _fitting(part)]
        if start + len(part) < len(text):
            ends = (part.rfind(end, len(part) // 2) + 1 for end in ("\n\n", "\n", " "))
            part = part[: next(filter(None, ends), len(part.rstrip("`")) or len(part))]
        start += len(part)
        reopened = opening
        for fence in _FENCES.finditer(part):
            opening = "" if opening else f"{fence[0]}\n"
        if part.strip():
            parts.append(reopened + part + (f"\n{_FENCE}" if opening else ""))
    return parts


def question(action: WaitingAction) -> list[str]:
    """Show the whole call for approval. A backtick would end the code block, so it is escaped."""
    call = action.spelt_out().replace("`", "\\u0060")
    until = f"<t:{int(action.expires_at.timestamp())}:R>"
    return split(f"May I run this? It expires {until}.\n{_FENCE}json\n{call}\n{_FENCE}")
