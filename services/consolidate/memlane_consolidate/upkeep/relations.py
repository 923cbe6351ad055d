"""Decides how somebody is related to the owner, from the statements that name them.

The tagger and a statement's topic each guess too readily alone, so one has to bear the other out.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from memlane_core.statements.people import Person, Relation, relation_named_by
from memlane_core.text.terms import RUN
from memlane_schemas.profile import ProfileEntry

SURE = 0.8
_NEAR, _BESIDE = 5, 2
_STATUS = "partner.status"
# The relations that a statement on each topic can tell. The first is meant if no word says which.
_TOLD_UNDER: dict[str, tuple[Relation, ...]] = {
    _STATUS: ("partner", "ex"),
    "partner.details": ("partner", "ex"),
    "family.children": ("child", "relative"),
    "family.relatives": ("relative", "parent", "sibling", "child"),
    "friends.people": ("friend", "best friend", "other"),
    "work.people": ("colleague", "boss", "other"),
    "pets.animals": ("pet",),
}
# A later change on this topic may have ended the relation without naming the person.
_ENDED_BY: dict[Relation | None, str] = {"partner": _STATUS, "boss": "work.job"}
# A name after one of these is mostly a place, or not the person whom the statement describes.
_PREPOSITIONS = frozenset("in at from near to into of since à en em nach aus".split())


class PersonMention(NamedTuple):
    person: Person
    statement: ProfileEntry
    is_alone: bool
    """The statement names nobody else."""

    def _sides(self) -> tuple[list[str], list[str]]:
        text = self.statement.text
        return RUN.findall(text[: self.person.start]), RUN.findall(text[self.person.end :])

    @property
    def _is_aside(self) -> bool:
        return not _PREPOSITIONS.isdisjoint(map(str.lower, self._sides()[0][-1:]))

    @property
    def is_doubtful(self) -> bool:
        """Whether the name is in lower case although its writer uses capitals elsewhere."""
        return self.person.name.islower() and not self.statement.text.islower()

    @property
    def told(self) -> Relation | None:
        """The relation that the tagger found, if a word nearby or the topic agrees."""
        person, (before, after) = self.person, self._sides()
        if min(person.confidence, person.relation_confidence) <= SURE or self._is_aside:
            return None
        possible = _TOLD_UNDER.get(self.statement.topic, ())
        if person.relation not in possible:
            reach = _BESIDE
        elif person.name.istitle() and self.statement.topic in (_STATUS, "pets.animals"):
            return person.relation  # "We broke up" tells a relation without a word for it.
        else:
            reach = _NEAR
        sides = [before[-1:]] if self.is_doubtful else [before[-reach:], after[:reach]]
        phrases = [word for side in sides for word in side]
        phrases += [" ".join(pair) for side in sides for pair in pairwise(side)]
        is_worded = any(relation_named_by(each) == person.relation for each in phrases)
        return person.relation if is_worded else None

    @property
    def implied(self) -> Relation | None:
        """The relation that the topic suggests, if the statement seems to be about this person."""
        person, possible = self.person, _TOLD_UNDER.get(self.statement.topic, ())
        is_plausible = possible and person.name.istitle() and not self._is_aside
        return possible[0] if is_plausible and person.relation in (None, *possible) else None


class Related(NamedTuple):
    relation: Relation
    latest: PersonMention
    """The last mention that shows it."""


def _most_told(mentions: list[PersonMention]) -> Related | None:
    told: defaultdict[Relation, list[PersonMention]] = defaultdict(list)
    for mention in mentions:
        if relation := mention.told:
            told[relation].append(mention)
    if "best friend" in told:
        told.pop("friend", None)
    if "partner" in told and "ex" in told:
        together = told["partner"][-1].statement.at > told["ex"][-1].statement.at
        del told["ex" if together else "partner"]
    best = max(told, key=lambda each: (len(told[each]), told[each][-1].statement.at), default=None)
    return best and Related(best, told[best][-1])


def _most_implied(mentions: list[PersonMention]) -> Related | None:
    """Return the relation that the topics of a person's statements agree on, if any.

    A single statement is enough only if it surely names one person, and not a partner.
    """
    implied: defaultdict[Relation, list[PersonMention]] = defaultdict(list)
    for mention in mentions:
        if relation := mention.implied:
            implied[relation].append(mention)
    # The topic of relatives also takes in daughters, in-laws' languages and family friends.
    if len(implied) != 1 or "relative" in implied:
        return None
    [(relation, own)] = implied.items()
    possible = (None, *_TOLD_UNDER[own[0].statement.topic])
    sure = (each.person for each in mentions if each.person.relation_confidence > SURE)
    if any(person.relation not in possible for person in sure):
        return None
    is_sure = own[0].is_alone and own[0].person.confidence > SURE and relation != "partner"
    return Related(relation, own[-1]) if len(mentions) > 1 or is_sure else None


def _may_have_ended(
    found: Related, mentions: list[PersonMention], changes: list[ProfileEntry]
) -> bool:
    topic, last = _ENDED_BY.get(found.relation), mentions[-1].statement
    if any(each.topic == topic and each.at > last.at for each in changes):
        return True
    # News of a partner who was known before may be a wedding or a parting.
    is_news = last.change and last.topic == _STATUS and last.at > mentions[0].statement.at
    return found.relation == "partner" and is_news and mentions[-1].told != "partner"


def relation_of(mentions: list[PersonMention], changes: list[ProfileEntry]) -> Related | None:
    """`mentions` are one person's, oldest first. `changes` are all that tell of a change."""
    found = _most_told(mentions) or _most_implied(mentions)
    return None if found and _may_have_ended(found, mentions, changes) else found
