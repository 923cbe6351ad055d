"""What the network can say of a sentence or a request.

training/statements/README.md defines each label.
"""

from enum import IntEnum

import numpy as np

_SUBJECTS = {
    "identity": "name age gender origin language body temperament",
    "answers": "style avoid",
    "home": "place dwelling household",
    "work": "job people conditions project skill",
    "study": "course method",
    "partner": "status details",
    "family": "children relatives",
    "friends": "people",
    "pets": "animals",
    "food": "diet taste drink",
    "health": "allergy condition medication injury mind sleep",
    "sport": "activity",
    "leisure": "hobby books music screen games outings",
    "travel": "trips preferences",
    "transport": "vehicle",
    "money": "budget assets",
    "tech": "devices software",
    "shopping": "style",
    "beliefs": "values",
    "routine": "schedule",
    "plans": "event goal",
}
FACETS = tuple(_SUBJECTS)
TOPICS = tuple(f"{facet}.{name}" for facet, names in _SUBJECTS.items() for name in names.split())
TOPIC = {name: number for number, name in enumerate(TOPICS)}

# What a friend would say first when asked who somebody is.
_FIRST = {
    1.0: "identity.name work.job home.place",
    0.6: "partner.status family.children identity.age",
    0.4: "pets.animals home.household study.course health.allergy health.condition food.diet",
    0.2: "identity.gender identity.origin identity.language plans.goal beliefs.values "
    "leisure.hobby sport.activity work.project work.skill partner.details health.medication",
    0.1: "home.dwelling health.mind health.injury family.relatives transport.vehicle",
}
IMPORTANCE = np.full(len(TOPICS), 0.04, np.float32)
for _worth, _topics in _FIRST.items():
    IMPORTANCE[[TOPIC[name] for name in _topics.split()]] = _worth


class Kind(IntEnum):
    """What a sentence is. Exactly one applies."""

    STATEMENT = 0
    NONE = 1
    FICTION = 2
    BORROWED = 3
    SUPPOSED = 4
    STRANGER = 5
    OPENS_PLAY = 6
    OPENS_QUOTE = 7
    OPENS_SUPPOSE = 8
    CLOSES_PLAY = 9


class Purpose(IntEnum):
    """What a request wants of memory, apart from topics. Any number apply."""

    IMPERSONAL = 0
    ROUTINE = 1
    EVERYTHING = 2
    CONVERSATIONS = 3
    LATEST = 4
    RECOLLECTION = 5
    ADVICE = 6
    UPCOMING = 7
    FOLLOWUP = 8
    STORY = 9
