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
