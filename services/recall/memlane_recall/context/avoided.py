"""The people and subjects that the user has asked never to hear of again."""

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from memlane_core.statements.people import avoided_words, people_in
from memlane_core.text.terms import RUN, terms
from memlane_recall.index.statements import LIKELY, Statements
from memlane_recall.ranking.query import Question

_EARLIER_TURNS = 6
_MOST_WISHES = 50
_UNNAMED = "[someone not to be mentioned]"


class Wish(NamedTuple):
    number: int
    """The statement that asks for it."""
    terms: frozenset[int]
    of_person: bool


def _wish(statements: Statements, number: int) -> Wish:
    earlier = []
    if number < statements.said:
        turns, row = statements.sources.turns, statements.row.item(number)
        thread = turns.in_order(
            turns.thread[row] or "", turns.current() & turns.role.equals("user")
        )
        before = thread[: int(np.argmax(thread == row))][-_EARLIER_TURNS:]
        earlier = [turns.text[each] for each in before.tolist()]
        earlier.append(turns.text[row][: statements.span(statements.sentence.item(number))[0]])
    request = statements.text(number)
    subject = frozenset(terms(" ".join(avoided_words(request, earlier))))
    names = " ".join(person.name for text in (*earlier, request) for person in people_in(text))
    return Wish(number, subject, not subject.isdisjoint(terms(names)))


_WISHES: WeakKeyDictionary[Statements, list[Wish]] = WeakKeyDictionary()


def _wishes(statements: Statements) -> list[Wish]:
    """A wish holds in every project, until the owner hides, edits or erases it."""
    if statements not in _WISHES:
        _, turns, _, memories, _, _ = statements.sources
        periods = memories.periods.values
        standing = statements.visible(turns.current(), periods[:, 1] == np.iinfo(np.int64).max)
        asking = standing & (statements.speaker == 0) & (statements.about("answers.avoid") > LIKELY)
        numbers = np.flatnonzero(asking)[-_MOST_WISHES:].tolist()
        _WISHES[statements] = [_wish(statements, number) for number in numbers]
    return _WISHES[statements]


class Avoided:
    """A subject that the request itself names is not withheld from it."""

    def __init__(self, statements: Statements, question: Question) -> None:
        self.wishes = _wishes(statements)
        named = {word.term for word in question.wording.words}
        self._withheld = [each for each in self.wishes if each.terms and not each.terms & named]

    def is_in(self, text: str) -> bool:
        if not self._withheld:
            return False
        said = set(terms(text))
        return any(
            wish.terms & said if wish.of_person else wish.terms <= said for wish in self._withheld
        )

    def without_names(self, text: str) -> str:
        """The wish itself has to be told, and so has the news that a relationship has ended."""
        names = {term for wish in self.wishes if wish.of_person for term in wish.terms}

        def replace(word: re.Match[str]) -> str:
            return word[0] if names.isdisjoint(terms(word[0])) else _UNNAMED

        return RUN.sub(replace, text) if names else text
