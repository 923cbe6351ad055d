"""The marker around recalled text, by which it is kept from being learned again."""

import re

OPEN = "<memlane-context>"
CLOSE = "</memlane-context>"
_TAG = re.compile(r"<(/?memlane-context)>", re.IGNORECASE)


def wrap(text: str) -> str:
    # Stored text could otherwise close the marker early.
    return "\n".join([OPEN, _TAG.sub(r"[\1]", text), CLOSE])


def strip(text: str) -> str:
    """Remove every marked stretch. A lone tag is only someone talking about the marker."""
    if CLOSE not in text:
        return text
    *closed, tail = text.split(CLOSE)
    kept = [part[: part.rindex(OPEN)] if OPEN in part else part + CLOSE for part in closed]
    stripped = "".join([*kept, tail])
    return text if stripped == text else stripped.strip()
