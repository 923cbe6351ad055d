"""A query's words, looked up in the whole of a timeline."""

from itertools import accumulate

import numpy as np

from memlane_core.base.arrays import Ints, changes, ranges
from memlane_recall.index.keywords import Occurrences, rarity_in_space
from memlane_recall.index.pool import CandidatePool
from memlane_recall.index.timeline import Timeline
from memlane_recall.ranking.query_words import QueryWord, QueryWords
from memlane_recall.ranking.speakers import named_speakers

_MOST_WORDS = 24
_MOST_EXTRA_TERMS = 8


def _rarest(timeline: Timeline, words: list[QueryWord]) -> list[QueryWord]:
    """Limit a long query, such as a pasted document, to its rarest words that the space has."""
    distinct = list({word.term: word for word in words}.values())
    if len(distinct) <= _MOST_WORDS:
        return distinct
    counts = timeline.turns.keywords.counts([word.term for word in distinct])
    chosen = sorted(range(len(distinct)), key=lambda n: counts[n] or np.inf)[:_MOST_WORDS]
    return [distinct[n] for n in sorted(chosen)]


def _in_titles(timeline: Timeline, terms: list[int]) -> Occurrences | None:
    """A thread's title is searched as a part of its first turn."""
    if len(timeline.turns.title.names) == 1:
        return None
    if not len((found := timeline.turns.title_keywords.find(terms)).word):
        return None
    codes, places = timeline.titles
    firsts = codes.searchsorted(found.document)
    counts = codes.searchsorted(found.document, "right") - firsts
    threads, _ = ranges(firsts, counts)
    return Occurrences(found.word.repeat(counts), places[threads], found.detail.repeat(counts))


class Lookup:
    """The query's terms and where they occur.

    The topic's words come first, then names, date words and identifiers. `whole` is the pool of
    all the turns, if the timeline is small enough to have one.
    """

    def __init__(
        self, timeline: Timeline, wording: QueryWords, whole: CandidatePool | None
    ) -> None:
        self.timeline, self.whole = timeline, whole
        self.named = named_speakers(timeline, wording.words)[:_MOST_EXTRA_TERMS]
        names = {named.word.folded for named in self.named}
        plain = [word for word in wording.words if not word.dated and word.folded not in names]
        topic = [word for word in plain if not word.framing]
        self.has_topic = bool(topic)
        self.words = _rarest(timeline, topic or wording.telling)
        groups = (
            [word.term for word in self.words],
            [named.word.term for named in self.named],
            [word.term for word in wording.words if word.dated][:_MOST_EXTRA_TERMS],
            wording.identifiers[:_MOST_EXTRA_TERMS],
        )
        terms = [term for group in groups for term in group]
        ends = [0, *accumulate(map(len, groups))]
        self.topic, self.names, self.dates, self.identifiers = map(slice, ends, ends[1:])

        found = timeline.turns.keywords.find(terms)
        places = timeline.place.take(found.document)
        self.found = Occurrences(found.word, places, found.detail)
        if len(timeline) < len(timeline.place):
            self.found = self.found.where(places >= 0)
        self.in_titles = _in_titles(timeline, terms)
        if self.in_titles:
            both = Occurrences(*map(np.concatenate, zip(self.found, self.in_titles, strict=True)))
            self.found = both.where(np.lexsort((both.document, both.word)))
        distinct = self.found.word[changes(self.found.word, self.found.document)]
        self.containing: Ints = np.bincount(distinct, minlength=len(terms))
        self.rarity = rarity_in_space(self.containing, len(timeline))

    def has_most_words(self) -> bool:
        """Tell whether the turns use more than half of the query's words, names and dates aside.

        If they do not, the ranking rests on meaning alone, which the query table gives only
        roughly.
        """
        counts = self.containing.tolist()
        used = [
            count > 0
            for word, count in zip(self.words, counts, strict=False)
            if not word.dated and not (word.capitalised and word.start)
        ]
        return 2 * sum(used) > len(used) if used else any(counts)
