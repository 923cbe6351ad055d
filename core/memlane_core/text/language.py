"""Tells whether much of a history is in a language other than English."""

import re
from collections.abc import Iterable

from memlane_core.text.sentences import without_code
from memlane_core.text.terms import RUN

# These make up about a quarter of English, and are rare in other languages.
_ENGLISH = frozenset(
    """the and of to you your is are it its that this these with what how why when where who which
    my we our he she his her they them have has had be been can could would should do does did not
    but for from at or if about just some any there than then up out get like please i'm i've it's
    don't can't what's""".split()
)
_LEAST_ENGLISH = 0.1
# Logs, tables and commands have no such words either, but they have many digits and signs.
_LEAST_LETTERS = 0.8
# Bytes, because a script that needs fewer letters for a sentence needs more bytes for a letter.
_SHORTEST_BYTES = 30
# A list of search terms has none of these words, but it has no other short ones either.
_SHORT_WORD, _LEAST_SHORT = 3, 0.25
_MUCH, _FEWEST = 0.25, 5
_CONTRACTION = re.compile(r"\w+'\w+")


def _is_english(text: str) -> bool | None:
    """Return None for a text that is too short to tell, or that is not prose."""
    text = without_code(text).lower().replace("\u2019", "'")
    words = [word for word in RUN.findall(text) if not word.isdigit() and "_" not in word]
    letters, printed = "".join(words), "".join(text.split())
    if len(letters.encode()) < _SHORTEST_BYTES or len(letters) < _LEAST_LETTERS * len(printed):
        return None
    english = sum(word in _ENGLISH for word in (*words, *_CONTRACTION.findall(text)))
    if english >= _LEAST_ENGLISH * len(words):
        return True
    short = sum(len(word) <= _SHORT_WORD for word in words)
    return None if letters.isascii() and short < _LEAST_SHORT * len(words) else False


def much_is_not_english(messages: Iterable[str]) -> bool:
    """Judge a sample of what people wrote. A single message can mislead, so several must agree."""
    verdicts = [verdict for verdict in map(_is_english, messages) if verdict is not None]
    return verdicts.count(False) >= max(_FEWEST, _MUCH * len(verdicts))
