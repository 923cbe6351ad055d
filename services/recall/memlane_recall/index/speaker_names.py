"""Finds a space's speakers by a part of their names."""

from difflib import SequenceMatcher

from memlane_core.text.terms import RUN, fold

_SHORTEST = 3
_LONGEST = 24
_ALIKE = 0.7
# Labels that say what a speaker is and not who.
_GENERIC = frozenset("user assistant human ai bot model system tool agent me you the".split())


class SpeakerNames:
    """An index over a list of names that only grows.

    A speaker's code is their place in the list.
    """

    def __init__(self, names: list[str | None]) -> None:
        self._names = names
        self._known = 0
        self._by_start: dict[str, list[tuple[str, int]]] = {}

    def _starting_like(self, word: str) -> list[tuple[str, int]]:
        for code in range(self._known, len(self._names)):
            name = fold(self._names[code] or "").partition("@")[0]
            for part in set(RUN.findall(name)) - _GENERIC:
                if len(part) > 1 and not part.isdigit():
                    self._by_start.setdefault(part[:_SHORTEST], []).append((part, code))
        self._known = len(self._names)
        return self._by_start.get(word[:_SHORTEST], [])

    def exactly(self, word: str) -> list[int]:
        return [code for part, code in self._starting_like(word) if part == word]

    def shortened(self, word: str) -> list[int]:
        """Find the speakers whose name starts with the word, as Melanie does with Mel."""
        return [code for part, code in self._starting_like(word) if part.startswith(word)]

    def resembling(self, word: str) -> list[int]:
        """Find the speakers whose name is spelt like the word, as Emi is like Emily."""
        return [
            code
            for part, code in self._starting_like(word)
            if SequenceMatcher(None, part[:_LONGEST], word[:_LONGEST]).ratio() >= _ALIKE
        ]
