"""The turns that lead after the first round, and the signals that are measured only for them.

Those either compare the turns with each other, or would take too long for a whole pool.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask
from memlane_recall.ranking.evidence import Evidence, shares
from memlane_recall.ranking.meaning import closest_words
from memlane_recall.ranking.query_words import Intent
from memlane_recall.ranking.signals import Measures, SignalTable, tabulate

FINALISTS = 56
_ADJOINING = 2
_CLOSE_CEILING = 0.35
_SPREAD_OUT = Intent.SEVERAL | Intent.ORIGIN


@lru_cache(maxsize=4)
def _ahead(count: int) -> Mask:
    return np.tri(count, k=-1, dtype=bool)


class Finalists:
    """The leading turns, best first.

    `chances` is the first round's probability that each is the answer.
    """

    def __init__(self, seen: Evidence, points: Floats, columns: Ints) -> None:
        self.seen, self.columns = seen, columns
        self.behind = points[columns] - points.item(columns[0])
        self.chances = shares(np.exp(self.behind))
        self.said_at = seen.pool.said_at[columns]
        self.cosines: Floats | None = None
        """The cosine of each pair. It is 0 for a turn with itself, and for one with no vector."""
        if seen.meaning.passages is not None:
            self.cosines = seen.pool.timeline.vectors.mutual(seen.meaning.passages[columns])
            self.cosines.ravel()[:: len(columns) + 1] = 0
            if not seen.pool.all_warm:
                self.cosines *= (warm := seen.pool.warm[columns]) & warm[:, None]


def close_words(field: Finalists) -> Measures:
    """The turn, or the one before, has a word of similar meaning for each word of the query."""
    seen, pool, count = field.seen, field.seen.pool, len(field.columns)
    turns = np.concatenate([field.columns, pool.previous[field.columns]])
    present = seen.present[seen.lookup.topic].take(turns, axis=1)
    both = closest_words(pool, turns, seen.words, present)
    close, before = both[:, :count], both[:, count:]
    summed = seen.weights @ both
    return (
        summed[:count],
        seen.weights @ np.minimum(close, _CLOSE_CEILING),
        close.min(axis=0, initial=1),
        summed[count:] * pool.after_question[field.columns],
        seen.weights @ np.maximum(close, before),
    )


def sentence(field: Finalists) -> Measures:
    """One sentence of the turn is on the topic, and ideally it is a statement."""
    if (topic := field.seen.meaning.sought) is None:
        return 0, 0
    turns, cosines, certainty = field.seen.pool.sentences.of(field.columns, topic.vector)
    standing = (cosines - topic.usual) * topic.scale
    closest, stated = np.zeros((2, len(field.columns)), np.float32)
    np.maximum.at(closest, turns, standing)
    np.maximum.at(stated, turns, standing * certainty)
    return closest, stated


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
        outdone if _SPREAD_OUT & field.seen.asks else 0,
        np.bincount(sitting, chances)[sitting] - chances,
        field.behind - field.behind[together.argmax(axis=1)],
        ((abs(spot[:, None] - spot) <= _ADJOINING) & ahead).any(axis=1),
    )


def company(field: Finalists) -> Measures:
    """The turn is on the same subject as the other finalists, and does not repeat a better one."""
    if (cosines := field.cosines) is None:
        return 0, 0, 0, 0, 0
    votes = shares(np.sqrt(field.chances))
    # The cosines are symmetric, and numpy finds the highest of each column faster than of each row.
    repeats = (cosines * _ahead(len(cosines)).T).max(axis=0)
    return (
        cosines @ votes / (1.001 - votes),
        cosines[0],
        repeats,
        repeats if Intent.SEVERAL in field.seen.asks else 0,
        (cosines * (field.said_at[:, None] < field.said_at)).max(axis=0),
    )


FINAL: tuple[Callable[[Finalists], Measures], ...] = (close_words, sentence, variety, company)


def final_measures(field: Finalists, first: SignalTable) -> SignalTable:
    """Return the finalists' own measures, followed by those from the first round."""
    own = tabulate({signal.__name__: signal(field) for signal in FINAL}, len(field.columns))
    values = np.concatenate([own.values, first.values.take(field.columns, axis=1)])
    return SignalTable(own.signals | first.signals, values)
