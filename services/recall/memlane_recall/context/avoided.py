"""The people and subjects that the user has asked never to hear of again."""

import re
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Ints
from memlane_core.base.times import NEVER
from memlane_core.statements.labels import TOPIC
from memlane_core.statements.people import avoided_words, people_in
from memlane_core.text.terms import RUN, terms
from memlane_recall.index.statements import Statements

_EARLIER_TURNS = 6
_EARLIER_CHARACTERS = 2_000
_POSSIBLE, _CERTAIN, _TAGGER_SURE = 0.03, 0.4, 0.8
_MOST_WISHES = 50
_UNNAMED = "[someone not to be mentioned]"


class Wish(NamedTuple):
    number: int
    """The statement that asks for it."""
    terms: frozenset[int]
    of_person: bool


def _subject(
    request: str, earlier: tuple[str, ...], *, sure: bool
) -> tuple[frozenset[int], bool] | None:
    """Return what is to be avoided, and whether it is a person.

    Unless the network is `sure` that this is such a wish, the tagger has to be.
    """
    if not sure and not avoided_words(request, earlier, least=_TAGGER_SURE):
        return None
    subject = _term_set(" ".join(avoided_words(request, earlier)))
    names = " ".join(person.name for text in (*earlier, request) for person in people_in(text))
    return subject, not subject.isdisjoint(terms(names))


def _said_before(statements: Statements, number: int, by_user: Ints) -> tuple[str, ...]:
    """`by_user` holds the rows of the user's turns, in reading order."""
    if number >= statements.said:
        return ()
    turns, row = statements.sources.turns, statements.row.item(number)
    before, thread = by_user[: (by_user == row).argmax()][-_EARLIER_TURNS:], turns.thread.codes
    before = before[thread.values[before] == thread.values[row]]
    start, _ = statements.span(statements.sentence.item(number))
    texts = (*(turns.text[each] for each in before.tolist()), turns.text[row][:start])
    return tuple(text[-_EARLIER_CHARACTERS:] for text in texts)


def _wishes(statements: Statements) -> list[Wish]:
    """A wish holds in every project, until the owner hides, edits or erases it."""
    turns, memories = statements.sources.turns, statements.sources.memories
    standing = statements.visible(turns.current(), memories.periods.values[:, 1] == NEVER)
    # A wish is worded like a passing order, so it counts even if it is a doubtful statement.
    chance = statements.column(TOPIC["answers.avoid"]) * statements.certainty**0.3
    numbers = np.flatnonzero(standing & (statements.speaker == 0) & (chance > _POSSIBLE))
    likeliest = np.sort(numbers[np.argsort(-chance[numbers], kind="stable")][:_MOST_WISHES])
    sure = (chance > _CERTAIN) & statements.foremost(chance)
    order = turns.order.rows()
    by_user = order[(turns.current() & turns.role.equals("user"))[order]]
    subject_of, wishes = statements.memoised(_subject), []
    for number in likeliest.tolist():
        said = statements.text(number), _said_before(statements, number, by_user)
        if subject := subject_of(*said, sure=sure.item(number)):
            wishes.append(Wish(number, *subject))
    return wishes


def _term_set(text: str) -> frozenset[int]:
    return frozenset(terms(text))


class Avoided:
    def __init__(self, statements: Statements) -> None:
        self.wishes = statements.derived(_wishes)
        self._terms = statements.memoised(_term_set)
        self._names = {term for wish in self.wishes if wish.of_person for term in wish.terms}
        self._withheld = [each for each in self.wishes if each.terms]

    def allow_named_in(self, request: str) -> None:
        """A subject that the request itself names is not withheld from it."""
        if self._withheld:
            named = terms(request)
            self._withheld = [each for each in self._withheld if each.terms.isdisjoint(named)]
            self._names &= {term for wish in self._withheld for term in wish.terms}

    def is_wish(self, number: int) -> bool:
        return any(wish.number == number for wish in self.wishes)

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
