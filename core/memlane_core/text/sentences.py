"""Splitting text into sentences, in any script and in time linear in its length."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

LONGEST = 400
"""Characters. Text with no sentence end for longer is cut at a comma or a space."""

_CLOSERS = "\"')\\]*_\u201d\u2019\u00bb\u300d"
_ABBREVIATIONS = "Dr Mr Mrs Ms Prof St vs e.g i.e approx dr mr mrs".split()
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(short)}\.)" for short in _ABBREVIATIONS)
SENTENCE_END = re.compile(
    # A number that begins a line is an item of a list, and a single capital is an initial.
    rf"[.!?\u2026\u061f\u0964]{_NOT_ABBREVIATED}(?<!^\d\.)(?<!^\d\d\.)(?<!\b[A-HJ-Z]\.)"
    rf"[{_CLOSERS}]{{0,3}}(?=\s)|[\u3002\uff01\uff1f]++[{_CLOSERS}]{{0,3}}",
    re.MULTILINE,
)
_END = re.compile(rf"{SENTENCE_END.pattern}|\n", re.MULTILINE)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = min(end, start + LONGEST)
        if stop < end:
            pauses = (text.rfind(pause, start + LONGEST // 2, stop) for pause in (", ", " "))
            stop = next((pause + 1 for pause in pauses if pause > 0), stop)
        piece = text[start:stop]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = stop


def sentence_spans(text: str) -> Iterator[Span]:
    """Yield where each sentence starts and ends. A line break also ends one."""
    start = 0
    for end in _END.finditer(text):
        yield from _pieces(text, start, end.end())
        start = end.end()
    yield from _pieces(text, start, len(text))


def without_code(text: str) -> str:
    """Blank out fenced code blocks, so that every other character keeps its position."""
    return _CODE_BLOCK.sub(lambda block: "\n".ljust(len(block[0])), text)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def overlaps(passage: str, quote: str) -> bool:
    """Tell whether a passage of a text holds a quote from that text, or a sentence of it."""
    return quote in passage or any(
        passage.rstrip(".!?… ") in part or part in passage for part in sentences(quote)
    )
