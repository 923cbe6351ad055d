"""Cutting a long text into pieces at its headings, paragraphs, sentences or words."""

import re
from collections.abc import Iterator, Sequence

from memlane_core.text.sentences import SENTENCE_END

_HEADING, _PARAGRAPH, _LINE, _WORD = map(re.compile, (r"\n(?=#{1,6} )", r"\n\n", r"\n", " "))
# A part's id comes from its text, so other breaks would make every long note look changed.
NOTE_BREAKS = (_HEADING, _PARAGRAPH, _LINE, _WORD)
PASSAGE_BREAKS = (_HEADING, _PARAGRAPH, SENTENCE_END, _LINE, _WORD)


def cut(text: str, size: int, places: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """Cut a text into pieces of up to `size`, each at the first kind of place that it has."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            found = (list(at.finditer(text, start + size // 4, end)) for at in places)
            if last := next((breaks[-1] for breaks in found if breaks), None):
                end = last.start() + len(last[0].rstrip())  # A full stop stays with its sentence.
        if part := text[start:end].strip():
            yield part
        start = end
