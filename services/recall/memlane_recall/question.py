"""A request's query and times, worked out once for every ranking."""

from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from memlane import times
from memlane.arrays import Floats
from memlane.terms import terms
from memlane.vectors import Vector
from memlane_recall.space import Space
from memlane_schemas.recall import GetContext, Recall

MEANING_WEIGHT = 0.6
KEYWORD_WEIGHT = 0.4
# Of `relevance`: below it, `context` leaves a hit out.
FLOOR = 0.25


class Ranked(NamedTuple):
    """`signals` add up to the score, on one scale for turns and memories."""

    row: int
    relevance: float
    signals: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.signals.values())


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[int]
    vector: Vector | None
    likeness: Floats
    """The cosine of each slot of the space's vectors; zeros if the query could not be embedded."""
    project: str | None
    zone: ZoneInfo
    now: int
    valid_at: int
    known_at: int


def present(space: Space) -> int:
    # Another host's clock may be ahead, and what it has just recorded must hold already.
    return max(times.micros(times.now()), space.last_recorded)


def pose(asked: Recall | GetContext, vector: Vector | None, space: Space) -> Question:
    now = times.micros(asked.now) if asked.now else present(space)
    valid_at, known_at = (
        (asked.valid_at, asked.known_at) if isinstance(asked, Recall) else (None, None)
    )
    blind = np.zeros(len(space.vectors), np.float32)
    return Question(
        text=asked.query,
        terms=terms(asked.query),
        vector=vector,
        likeness=blind if vector is None else space.vectors.likeness(vector),
        project=asked.project,
        zone=ZoneInfo(asked.timezone or space.state.configuration.timezone),
        now=now,
        valid_at=times.micros(valid_at) if valid_at else now,
        known_at=times.micros(known_at) if known_at else times.NEVER,
    )
