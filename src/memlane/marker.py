"""The marker around recalled text, by which it is kept from being learned again."""

import re

OPEN = "<memlane-context>"
CLOSE = "</memlane-context>"
# A model takes `< /Memlane_context >` for the tag too, so any spacing and case count.
_GAP = r"(?:[^\w<\uff1c]|_)*+"
_LIKE_A_TAG = rf"(?i)[<\uff1c](?={_GAP}{_GAP.join('memlanecontext')})"


def escape(text: str) -> str:
    """Escape whatever a model could read as one of the marker's tags."""
    return re.sub(_LIKE_A_TAG, "&lt;", text)


def wrap(text: str) -> str:
    return "\n".join([OPEN, escape(text), CLOSE])


def strip(text: str) -> str:
    """Remove every marked stretch. A tag without its partner is kept as ordinary text."""
    if CLOSE not in text:
        return text
    kept: list[str] = []
    opened: list[int] = []
    for piece in re.split(f"({OPEN}|{CLOSE})", text):
        if piece == CLOSE and opened:
            del kept[opened.pop() :]
            continue
        if piece == OPEN:
            opened.append(len(kept))
        kept.append(piece)
    stripped = "".join(kept)
    return text if stripped == text else stripped.strip()
