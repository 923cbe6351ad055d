"""Finding a model's quote in a turn, and shortening a turn for a prompt."""

import re
from collections.abc import Iterable

from memlane_core.text.sentences import Span

GAP = " […] "
_WORD = re.compile(r"\w+")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")
_QUOTE_CHARACTERS = 2_000


def _find(quote: str, text: str) -> str | None:
    if not (words := _WORD.findall(quote)):
        return None
    # Scripts without spaces have no word boundaries to look for.
    start, end = (r"(?<![a-z\d])" * words[0][0].isascii(), r"(?![a-z\d])" * words[-1][-1].isascii())
    found = re.search(start + r"\W{0,8}".join(map(re.escape, words)) + end, text, re.IGNORECASE)
    return found[0] if found else None


def find_quote(quote: str, text: str) -> str | None:
    """Return the text's own spelling of the quote, since models tidy case and punctuation.

    Of a quote with words left out, every part must be there, and the longest is returned.
    """
    parts = [part for part in _ELLIPSIS.split(quote[:_QUOTE_CHARACTERS]) if _WORD.search(part)]
    found = [_find(part, text) or "" for part in parts]
    return max(found, key=len) if found and all(found) else None


def abridged(text: str, most: int, keep: Iterable[Span] = ()) -> str:
    """Keep the two ends of a long message, where people speak for themselves, and these spans."""
    if len(text) <= most:
        return text
    merged: list[Span] = []
    for start, end in sorted([(0, most * 2 // 3), *keep, (len(text) - most // 3, len(text))]):
        if merged and start <= merged[-1][1] + len(GAP):
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return GAP.join(text[start:end] for start, end in merged)
