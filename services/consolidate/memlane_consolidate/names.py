"""Finds the capitalised names in a memory's text."""

import re
from collections.abc import Iterator

from memlane_core.text.dates import MONTHS, WEEKDAYS

EXTRACTIVE = "extractive"
"""The tag of a memory that only points into turns, such as a person's name."""

_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-ŽΑ-ΩЀ-Я][^\W_]+(?:-[^\W\d_]+)?"
_NAME = re.compile(rf"(?<![\w/@.-]){_CAPITALISED}(?: {_CAPITALISED}){{0,3}}(?![\w/@(=])")
_NOT_NAMES = frozenset(
    """the this that these those an my our your his her their its it we he
    she they you and but or so if in on at to for with from as is are was were do did does can could
    would should what when where who why how yes no not ok okay hey hi hello thanks thank wow oh
    dear please sure sorry great good congrats yeah yep well also then today yesterday tomorrow last
    next dr mr mrs ms prof am pm user assistant redacted
    feb apr jun jul aug sep sept oct nov dec mon tue wed thu fri""".split()
).union(MONTHS, WEEKDAYS, (f"{day}s" for day in WEEKDAYS))


def names(text: str) -> Iterator[tuple[str, int]]:
    """Yield each run of capitalised words, and where it starts."""
    for found in _NAME.finditer(text):
        words, start = found[0].split(" "), found.start()
        while words and words[0].lower() in _NOT_NAMES:
            start += len(words.pop(0)) + 1
        while words and words[-1].lower() in _NOT_NAMES:
            words.pop()
        if words:
            yield " ".join(words), start
