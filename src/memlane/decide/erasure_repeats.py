"""Finding where the assistant repeated erased words. What it writes names no source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memlane.terms import stems

_SENTENCE_END = re.compile(r"[.!?]\s|[\n\u3002]|\\n")
# Alone enough to give a text away: a code or number, a name within a sentence, a very long word.
_UNUSUAL = re.compile(r"\b(?:(?=\w{0,30}\d)\w{4,}|(?<=[\w,:] )[A-Z]\w{2,}|\w{12,})")


def _sentences(text: str) -> Iterator[tuple[str, frozenset[str]]]:
    for sentence in _SENTENCE_END.split(text):
        yield sentence, frozenset(stems(sentence))


class Repeats:
    """Knows a repeat by the words that the erased texts have, and no text that stays."""

    def __init__(self, erased: Iterable[str] = ()) -> None:
        self._unusual: set[str] = set()
        self._said_in: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for text in erased:
            for sentence, words in _sentences(text):
                self._unusual.update(stems(" ".join(_UNUSUAL.findall(sentence))))
                for word in words:
                    self._said_in[word].add(words)

    def discount(self, staying: Iterable[str]) -> None:
        for text in staying:
            for word in self._said_in.keys() & stems(text):
                del self._said_in[word]

    def found_in(self, text: str) -> bool:
        """An everyday word is a coincidence, unless much of its sentence comes with it."""
        return bool(self._said_in) and any(
            word in self._unusual or any(_alike(words, said) for said in self._said_in[word])
            for _, words in _sentences(text)
            for word in self._said_in.keys() & words
        )


def _alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= max(2, min(len(one), len(other)) / 2)
