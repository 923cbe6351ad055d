"""The turns that lead after the first round, and the signals that compare them with each other."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask
from memlane_recall.ranking.evidence import Evidence, shares
from memlane_recall.ranking.query_words import Intent
from memlane_recall.ranking.signals import Measures, SignalTable, tabulate

FINALISTS = 56
_ADJOINING = 2


@lru_cache(maxsize=4)
def _ahead(count: int) -> Mask:
    return np.tri(count, k=-1, dtype=bool)


class Finalists:
    """The leading turns, best first.

    `chances` is the first round's probability that each is the answer.
    """

    def __init__(self, seen: Evidence, points: Floats, columns: Ints) -> None:
        self.seen, self.columns = seen, columns
        self.behind = points[columns] - points[columns[0]]
        odds = np.exp(self.behind)
        self.chances: Floats = odds / odds.sum()


def variety(field: Finalists) -> Measures:
    """The turn's sitting has no better turn, which counts for more if the answer is spread out."""
    pool, chances, ahead = field.seen.pool, field.chances, _ahead(len(field.columns))
    sitting, spot = pool.sitting_number[field.columns], pool.spot[field.columns]
    together = sitting[:, None] == sitting
    outdone = np.log1p((together & ahead).sum(axis=1), dtype=np.float32)
    scatter = -float(chances @ np.log(chances + 1e-9))
    return (
        outdone,
        outdone * scatter,
        outdone if (Intent.SEVERAL | Intent.ORIGIN) & field.seen.asks else 0,
        np.bincount(sitting, chances)[sitting] - chances,
        field.behind - field.behind[together.argmax(axis=1)],
        ((abs(spot[:, None] - spot) <= _ADJOINING) & ahead).any(axis=1),
    )


def company(field: Finalists) -> Measures:
    """The turn is on the same subject as the other finalists, and does not repeat a better one."""
    seen, columns = field.seen, field.columns
    if seen.meaning.passages is None:
        return 0, 0, 0, 0, 0
    warm, said_at = seen.pool.warm[columns], seen.pool.said_at[columns]
    cosines = seen.pool.timeline.vectors.mutual(seen.meaning.passages[columns])
    cosines *= warm & warm[:, None]
    np.fill_diagonal(cosines, 0)
    votes = shares(np.sqrt(field.chances))
    repeats = (cosines * _ahead(len(columns))).max(axis=1)
    return (
        cosines @ votes / (1.001 - votes),
        cosines[0],
        repeats,
        repeats if Intent.SEVERAL in seen.asks else 0,
        (cosines * (said_at[:, None] > said_at)).max(axis=1),
    )


COMPARING: tuple[Callable[[Finalists], Measures], ...] = (variety, company)


def final_measures(field: Finalists, first: SignalTable) -> SignalTable:
    """Return the measures that compare the finalists, followed by their own
    from the first round.
    """
    given = [(signal.__name__, row) for signal in COMPARING for row in signal(field)]
    names, values = tabulate(given, len(field.columns))
    return SignalTable(
        names + first.names, np.concatenate([values, first.values.take(field.columns, axis=1)])
    )
