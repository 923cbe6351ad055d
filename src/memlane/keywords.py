"""Finding which of many keywords a text holds, in one pass over the text."""

from collections.abc import Iterable

import ahocorasick


class KeywordFinder:
    def __init__(self, keywords: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for place, keyword in enumerate(dict.fromkeys(keywords)):
            self._automaton.add_word(keyword, (place, keyword))
        self._automaton.make_automaton()

    def within(self, text: str) -> list[str]:
        """Return each keyword that is in the text, in the order in which they were given."""
        found = {entry for _, entry in self._automaton.iter(text)}
        return [keyword for _, keyword in sorted(found)]
