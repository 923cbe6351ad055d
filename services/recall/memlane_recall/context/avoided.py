"""The people and subjects that the user has asked never to hear of again."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memlane_core.base.times import NEVER
from memlane_core.statements.labels import TOPIC
from memlane_core.statements.people import avoided_words, people_in
from memlane_core.text.terms import RUN, terms
from memlane_recall.index.statements import Statements

_EARLIER_TURNS = 6
_EARLIER_CHARACTERS = 2_000
_POSSIBLE, _CERTAIN, _TAGGER_SURE = 0.03, 0.4, 0.8
_MOST_WISHES = 50
_TEXTS_KEPT = 2_000
_UNNAMED = "[someone not to be mentioned]"


class Wish(NamedTuple):
    number: int
    """The statement that asks for it."""
    terms: frozenset[int]
    of_person: bool


def _wish(statements: Statements, number: int, *, sure: bool) -> Wish | None:
    """Unless the network is `sure` that this is such a wish, the tagger has to be."""
    earlier = []
    if number < statements.said:
        turns, row = statements.sources.turns, statements.row.item(number)
        thread = turns.in_order(
            turns.thread[row] or "", turns.current() & turns.role.equals("user")
        )
        before = thread[: int(np.argmax(thread == row))][-_EARLIER_TURNS:]
        earlier = [turns.text[each][-_EARLIER_CHARACTERS:] for each in before.tolist()]
        start, _ = statements.span(statements.sentence.item(number))
        earlier.append(turns.text[row][:start][-_EARLIER_CHARACTERS:])
    request = statements.text(number)
    if not sure and not avoided_words(request, earlier, least=_TAGGER_SURE):
        return None
    subject = frozenset(terms(" ".join(avoided_words(request, earlier))))
    names = " ".join(person.name for text in (*earlier, request) for person in people_in(text))
    return Wish(number, subject, not subject.isdisjoint(terms(names)))


def _wishes(statements: Statements) -> list[Wish]:
    """A wish holds in every project, until the owner hides, edits or erases it."""
    _, turns, _, memories, _, _ = statements.sources
    standing = statements.visible(turns.current(), memories.periods.values[:, 1] == NEVER)
    # A wish is worded like a passing order, so it counts even if it is a doubtful statement.
    chance = statements.column(TOPIC["answers.avoid"]) * statements.certainty**0.3
    numbers = np.flatnonzero(standing & (statements.speaker == 0) & (chance > _POSSIBLE))
    likeliest = np.sort(numbers[np.argsort(-chance[numbers], kind="stable")][:_MOST_WISHES])
    wishes = (_wish(statements, n, sure=chance[n] > _CERTAIN) for n in likeliest.tolist())
    return [wish for wish in wishes if wish]


def _terms_once(_: Statements) -> Callable[[str], frozenset[int]]:
    return lru_cache(_TEXTS_KEPT)(lambda text: frozenset(terms(text)))


class Avoided:
    def __init__(self, statements: Statements) -> None:
        self.wishes = statements.derived(_wishes)
        self._terms = statements.derived(_terms_once)
        self._names = {term for wish in self.wishes if wish.of_person for term in wish.terms}
        self._withheld = [each for each in self.wishes if each.terms]

    def allow_named_in(self, request: str) -> None:
        """A subject that the request itself names is not withheld from it."""
        if self._withheld:
            named = terms(request)
            self._withheld = [each for each in self._withheld if each.terms.isdisjoint(named)]
            self._names &= {term for wish in self._withheld for term in wish.terms}

    @property
    def withholds(self) -> bool:
        return bool(self._withheld)

    def is_in(self, text: str) -> bool:
        if not self._withheld:
            return False
        said = self._terms(text)
        return any(
            wish.terms & said if wish.of_person else wish.terms <= said for wish in self._withheld
        )

    def without_names(self, text: str) -> str:
        """The wish itself has to be told, and so has the news that a relationship has ended."""
        if not self._names or self._names.isdisjoint(self._terms(text)):
            return text

        def replace(word: re.Match[str]) -> str:
            return word[0] if self._names.isdisjoint(terms(word[0])) else _UNNAMED

        return RUN.sub(replace, text)
