"""What a request needs of memory, read together with the conversation that it continues."""

from dataclasses import dataclass

import numpy as np

from memlane_core.base.arrays import Floats, Ints
from memlane_core.index.vectors import QueryVectors
from memlane_core.statements.details import Probe
from memlane_core.statements.labels import TOPIC, Purpose
from memlane_core.statements.network import unit
from memlane_core.statements.reader import Reader, Request
from memlane_core.text.features import TextFlag, text_flags
from memlane_recall.index.space import SpaceIndex

_LIKELY = 0.5
# To miss most purposes is worse than to serve them without need. A routine request gets nothing,
# so that has to be certain: a few bare keywords look much like one.
_NEEDED = {
    Purpose.RECOLLECTION: 0.15,
    Purpose.IMPERSONAL: 0.5,
    Purpose.STORY: 0.5,
    Purpose.ROUTINE: 0.8,
}
_USUALLY_NEEDED = 0.3
_CALLED_FOR = 0.35
_OWN_SUBJECT = 0.6
_FOOD = [TOPIC["food.taste"], TOPIC["food.diet"], TOPIC["health.allergy"]]
_FIRST_PERSON, _PERSONAL_WEIGHT = 0.8, 0.8
_EARLIER_CHARACTERS = 300
LOOK_BACK = 4
PAST = [Purpose.RECOLLECTION, Purpose.ADVICE, Purpose.STORY]
# Even a request that stands on its own is a little about what was said just before it.
_LEAST_CARRIED = 0.15


@dataclass(frozen=True)
class Needs:
    query: str
    """The request, followed by what it refers to if it cannot stand alone."""
    vectors: QueryVectors | None
    probe: Probe
    purposes: Floats
    thread: Ints
    """The rows of the conversation so far, in order."""

    def wants(self, *purposes: Purpose) -> bool:
        return any(self.purposes[each] > _NEEDED.get(each, _USUALLY_NEEDED) for each in purposes)

    def calls_for(self, *topics: int) -> bool:
        return bool(self.probe.topics[list(topics) or slice(None)].max() > _CALLED_FOR)

    @property
    def recollects(self) -> bool:
        """Whether it asks what was said before."""
        return self.wants(*PAST) and not self.wants(Purpose.IMPERSONAL)


def _earlier(space: SpaceIndex, thread: Ints, query: str) -> list[int]:
    """Choose the person's last turn and the reply to it. The request may be recorded already."""
    turns = space.turns
    rows = [row for row in thread[-LOOK_BACK:].tolist() if turns.text[row].strip() != query.strip()]
    last = max((n for n, row in enumerate(rows) if turns.role_of(row) == "user"), default=0)
    return rows[last : last + 2]


def _vector(space: SpaceIndex, rows: list[int]) -> Floats | None:
    ids = space.turns.vector_ids.ids.values[rows]
    if (ids < 0).any():
        return None
    own = unit(space.vectors.matrix.values[space.vectors.offsets.values[ids]].astype(np.float32))
    return unit(own[0] + own[1:].sum(axis=0) / 2)


def _blend(own: Probe, earlier: Probe, share: float) -> Probe:
    vector = unit(own.vector + share * earlier.vector) if len(earlier.vector) else own.vector
    topics = np.maximum(own.topics, share * earlier.topics)
    query = (own.query + share * earlier.query) / np.float32(1 + share / 2)
    return Probe(topics, np.asarray(query), vector)


def _impersonal(query: str, asked: Request) -> float:
    """Weigh the signs that a request is general against those that it is about the user.

    "Who painted it?" could ask about anybody's past, so such a request says little either way.
    """
    own = [Purpose.EVERYTHING, Purpose.UPCOMING, Purpose.FOLLOWUP, Purpose.ADVICE, Purpose.STORY]
    first_person = _FIRST_PERSON * bool(text_flags(query) & TextFlag.PERSONAL)
    personal = max(asked.probe.topics.max(), asked.purposes[own].max(), first_person)
    general = asked.purposes[[Purpose.IMPERSONAL, Purpose.ROUTINE]].max()
    return float(max(general, general / (general + personal * _PERSONAL_WEIGHT)))


def _called_for(asked: Request) -> Floats:
    """Add what the network tends to miss: the request's own subject, and an allergy beside food."""
    personal = 1 - asked.purposes[Purpose.IMPERSONAL]
    topics: Floats = np.maximum(asked.probe.topics, _OWN_SUBJECT * personal * asked.subjects)
    topics[TOPIC["health.allergy"]] = topics[_FOOD].max()
    return topics


def needs_of(
    reader: Reader, space: SpaceIndex, query: str, vectors: QueryVectors | None, thread: Ints
) -> Needs:
    """`thread` holds the rows of the conversation so far, in order."""
    usable = vectors if reader.ready else None
    asked: Request = reader.request(query, usable and usable.pooled)
    asked.purposes[Purpose.IMPERSONAL] = _impersonal(query, asked)
    asked.probe.topics[:] = _called_for(asked)
    if not (rows := _earlier(space, thread, query)):
        return Needs(query, vectors, asked.probe, asked.purposes, thread)

    said = " ".join(space.turns.text[row][:_EARLIER_CHARACTERS] for row in rows)
    before = reader.request(said, _vector(space, rows) if usable else None)
    follows = float(asked.purposes[Purpose.FOLLOWUP])
    probe = _blend(asked.probe, before.probe, min(max(2 * follows, _LEAST_CARRIED), 1))
    purposes = asked.purposes.copy()
    if follows > _LIKELY / 2:
        query = f"{query} {space.turns.text[rows[0]][:_EARLIER_CHARACTERS]}"
        vectors = usable._replace(pooled=probe.vector) if usable else vectors
        purposes[Purpose.IMPERSONAL] = 0
        purposes[PAST] = np.maximum(purposes[PAST], before.purposes[PAST])
    return Needs(query, vectors, probe, purposes, thread)
