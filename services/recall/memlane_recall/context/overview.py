"""Orders everything that is known of the user, for when there is no room for all of it."""

from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Mask
from memlane_core.statements import details
from memlane_core.statements.labels import TOPICS
from memlane_recall.index.statements import Statements

# What a friend would say first when asked who somebody is. Other topics count for `_USUAL`.
_FIRST = {
    "identity.name": 1.0,
    "work.job": 1.0,
    "home.place": 1.0,
    "partner.status": 0.9,
    "family.children": 0.9,
    "identity.age": 0.8,
    "pets.animals": 0.8,
    "health.allergy": 0.7,
    "health.condition": 0.7,
    "food.diet": 0.7,
    "study.course": 0.65,
    "sport.activity": 0.6,
    "leisure.hobby": 0.6,
    "home.household": 0.6,
}
_USUAL = 0.4
_IMPORTANCE = np.array([_FIRST.get(topic, _USUAL) for topic in TOPICS], np.float32)
_REPEATED = 0.55
_RECENCY = 0.25


class Entry(NamedTuple):
    number: int
    topic: int


def by_importance(statements: Statements, among: Mask) -> list[Entry]:
    """Each further statement on a topic is worth less, so that every topic is heard."""
    if not len(numbers := np.flatnonzero(among)):
        return []
    topics = details.probabilities(statements.details(numbers)[:, details.TOPIC_COLUMNS])
    main = topics.argmax(axis=1)
    lateness = statements.at[numbers].argsort(kind="stable").argsort() / len(numbers)
    worth = (topics * _IMPORTANCE).max(axis=1) * statements.certainty[numbers]
    worth *= 1 + _RECENCY * lateness
    order = np.lexsort((-worth, main))
    rank = np.arange(len(order)) - np.searchsorted(main[order], main[order])
    worth[order] *= np.maximum(_REPEATED**rank, 0.1 / (1 + rank))
    order = np.argsort(-worth, kind="stable")
    return list(map(Entry, numbers[order].tolist(), main[order].tolist()))
