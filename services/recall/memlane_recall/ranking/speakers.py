"""Which speakers a query names, by their own names or by what they are called."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memlane_core.text.features import called, greeted, introduced
from memlane_recall.index.timeline import Timeline
from memlane_recall.ranking.query_words import QueryWord

_NAMES_TRIED = 6
_TURNS_READ = 24
_LOOK_AROUND = 6
# One greeting or introduction is enough. A name after a comma counts less, since it could end a
# list.
_VOTES = (1, 0.4, 1)
_SHARE_OF_USES = 0.2


class NamedSpeakers(NamedTuple):
    word: QueryWord
    speakers: list[int]


def _addressee(timeline: Timeline, place: int) -> Iterator[int]:
    """Yield the nearest other speaker of the sitting, if there is one."""
    for distance in range(1, _LOOK_AROUND + 1):
        for other in (place - distance, place + distance):
            if (
                0 <= other < len(timeline)
                and timeline.sitting[other] == timeline.sitting[place]
                and timeline.speaker[other] != timeline.speaker[place]
            ):
                yield int(timeline.speaker[other])
                return


def _nicknamed(timeline: Timeline, word: QueryWord) -> list[int]:
    """Find the speaker who is greeted by this name, or who gives it as their own."""
    keywords = timeline.turns.keywords
    naming = [mark(word.folded) for mark in (greeted, called, introduced)]
    if not any(keywords.counts(naming)):
        return []
    forms, rows, _ = keywords.find([*naming, word.term]).postings()
    places = timeline.place[rows]
    forms, places = forms[places >= 0], places[places >= 0]
    uses = np.count_nonzero(forms == len(naming))
    if len(forms) - uses < _SHARE_OF_USES * uses:
        return []
    votes: defaultdict[int, float] = defaultdict(float)
    for form, weight in enumerate(_VOTES):
        for place in places[forms == form][-_TURNS_READ:].tolist():
            own = naming[form] == introduced(word.folded)
            for speaker in [int(timeline.speaker[place])] if own else _addressee(timeline, place):
                votes[speaker] += weight
    likeliest = max(votes, key=votes.__getitem__, default=0)
    return [likeliest] if likeliest and votes[likeliest] >= 1 else []


def _heard(timeline: Timeline, speakers: list[int]) -> list[int]:
    return [speaker for speaker in speakers if timeline.has_spoken[speaker]]


def _otherwise_called(timeline: Timeline, word: QueryWord) -> list[int]:
    names, keywords = timeline.turns.speaker_names, timeline.turns.keywords
    # Any first word has a capital, and "Car insurance?" is not about Caroline.
    if word.start and (speakers := _heard(timeline, names.shortened(word.folded))):
        return speakers
    if speakers := _nicknamed(timeline, word):
        return speakers
    speakers = _heard(timeline, names.resembling(word.folded))
    # A word that the space uses, such as Marina beside Maria, is someone or something else.
    if speakers and (timeline.place[keywords.find([word.term]).document] >= 0).any():
        return []
    return speakers


def named_speakers(timeline: Timeline, words: list[QueryWord]) -> list[NamedSpeakers]:
    found, tried = [], 0
    for word in {word.folded: word for word in words if not word.dated}.values():
        # "Will" is a name only where it is written as one.
        if word.framing and not (word.capitalised and word.start):
            continue
        speakers = _heard(timeline, timeline.turns.speaker_names.exactly(word.folded))
        if not speakers and word.capitalised and (tried := tried + 1) <= _NAMES_TRIED:
            speakers = _otherwise_called(timeline, word)
        if speakers:
            found.append(NamedSpeakers(word, speakers))
    return found
