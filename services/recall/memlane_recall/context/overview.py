"""Orders everything that is known of the user, for when there is no room for all of it."""

from collections.abc import Iterator

import numpy as np

from memlane_core.base.arrays import Mask
from memlane_core.statements import details
from memlane_core.statements.labels import IMPORTANCE
from memlane_recall.index.statements import Statements

# How much of a topic's worth one statement on it uses up.
_COVERED = 0.35
_RECENCY = 0.3
_COMPARED, _CHOSEN = 400, 60


def by_importance(statements: Statements, among: Mask) -> Iterator[int]:
    """Yield the statement that adds most to those before it, so that every topic is heard."""
    if not len(numbers := np.flatnonzero(among)):
        return
    topics = details.probabilities(statements.details(numbers)[:, details.TOPIC_COLUMNS])
    lateness = statements.at[numbers].argsort(kind="stable").argsort() / len(numbers)
    worth = statements.certainty[numbers] * (1 + _RECENCY * lateness) / statements.bulk[numbers]
    order = np.argsort(-worth * (topics @ IMPORTANCE), kind="stable")
    numbers, topics, worth = numbers[order], topics[order[:_COMPARED]], worth[order]
    wanting = IMPORTANCE.copy()
    for _ in range(min(len(numbers), _CHOSEN)):
        chosen = int(
            np.argmax(np.where(worth < 0, -1, worth)[:_COMPARED] * (topics @ wanting + 1e-6))
        )
        yield numbers.item(chosen)
        wanting *= 1 - _COVERED * topics[chosen]
        worth[chosen] = -1
    yield from numbers[worth >= 0].tolist()
