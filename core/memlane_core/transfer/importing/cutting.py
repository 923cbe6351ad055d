"""Cutting a long text into pieces at its headings, paragraphs, sentences or words."""

import re
from collections.abc import Iterator, Sequence

_HEADING, _PARAGRAPH, _LINE, _WORD = map(re.compile, (r"\n(?=#{1,6} )", r"\n\n", r"\n", " "))
_SENTENCE = re.compile(r"(?<=[.!?])\s|(?<=\u3002)")
# A part's id comes from its text, so other breaks would make every long note look changed.
NOTE_BREAKS = (_HEADING, _PARAGRAPH, _LINE, _WORD)
PASSAGE_BREAKS = (_HEADING, _PARAGRAPH, _SENTENCE, _LINE, _WORD)


def cut(text: str, size: int, places: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """Cut a text into pieces of up to `size`, each at the first kind of place that it has."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            found = (list(at.finditer(text, start + size // 4, end)) for at in places)
            end = next((breaks[-1].start() for breaks in found if breaks), end)
        if part := text[start:end].strip():
            yield part
        start = end
