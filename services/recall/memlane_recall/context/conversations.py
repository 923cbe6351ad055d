"""Answers "what did we talk about?" for some days, or for the latest conversations."""

import numpy as np

from memlane_core.base.arrays import Ints
from memlane_core.statements.labels import Purpose
from memlane_core.text.features import TextFlag
from memlane_recall.context.budget import Budget
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import Needs
from memlane_recall.context.passages import Passages
from memlane_recall.context.told import Told
from memlane_recall.index.statements import LIKELY
from memlane_recall.ranking import days
from memlane_recall.ranking.query import Ranked

_LATEST, _RECENT = 2, 5
_HEADING_TOKENS = 14
_LEAST_TOKENS, _MOST_TOKENS = 14, 70
_MOST_TURNS = 200
_WHY = "It was said at the time that the request asks about."


def _places(known: Knowledge, needs: Needs, passages: Passages) -> Ints:
    timeline, question = passages.timeline, known.question
    wanted = known.space.turns.text_flags.values[timeline.rows] & TextFlag.FILLER.value == 0
    if question.wording.periods:
        spans = days.spans(question.wording.periods, question.zone, timeline)
        during = days.said_during(spans, timeline.said_at)
        return np.flatnonzero(wanted & (during > 0) & (during == during.max()))
    wanted &= timeline.said_at <= question.now
    wanted &= ~np.isin(timeline.rows, needs.thread)
    ends = np.maximum.reduceat(np.where(wanted, timeline.said_at, -1), timeline.sitting_starts)
    latest = np.argsort(ends, kind="stable")[
        -(_LATEST if needs.wants(Purpose.LATEST) else _RECENT) :
    ]
    return np.flatnonzero(wanted & np.isin(timeline.sitting, latest))


def _tell_news(known: Knowledge, rows: Ints, told: Told) -> None:
    """News that names an avoided person has no passage, and is told without the name."""
    statements = known.statements
    news = np.isin(statements.row, rows) & known.own & (statements.change > LIKELY)
    for number in np.flatnonzero(news[: statements.said]).tolist():
        if known.avoided.is_in(statements.text(number)):
            told.add(number, _WHY)


def tell_conversations(
    known: Knowledge, needs: Needs, budget: Budget, told: Told, passages: Passages
) -> bool:
    """Give each conversation's opening, then what else the person said, and then the replies.

    Return whether the request asks for that, and there was any conversation then.
    """
    timeline = passages.timeline
    if not needs.wants(Purpose.CONVERSATIONS, Purpose.LATEST):
        return False
    if not len(places := _places(known, needs, passages)):
        return False
    if known.avoided.withholds:
        _tell_news(known, timeline.rows[places], told)
    sitting, by_person = timeline.sitting[places], timeline.by_person[places]
    rank = np.zeros(len(places))
    for side in (by_person, ~by_person):
        rank[side] = np.arange(side.sum()) - np.searchsorted(sitting[side], sitting[side])
    # A reply matters most at the end, where it says how things were left.
    last = np.append(sitting[1:] != sitting[:-1], True)
    rank[~by_person] = np.where(last, 2.5, rank + 4.5)[~by_person]
    if needs.wants(Purpose.LATEST) and not known.question.wording.periods:
        newest = sitting[np.argmax(timeline.said_at[places])]
        rank[sitting != newest] += 4
    each = budget.left // len(np.unique(sitting)) - _HEADING_TOKENS
    tokens = min(max(each, _LEAST_TOKENS), max(_MOST_TOKENS, budget.left // 20))
    for place in places[np.lexsort((-timeline.said_at[places], rank))][:_MOST_TURNS].tolist():
        if budget.left < _LEAST_TOKENS:
            break
        ranked = Ranked(int(timeline.rows[place]), 0, {})
        passages.show(place, tokens, _WHY, ranked)
    return True
