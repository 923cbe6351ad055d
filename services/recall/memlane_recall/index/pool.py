"""The candidate turns that are scored in full, and which of them are neighbours."""

from functools import cached_property

import numkong
import numpy as np

from memlane_core.base.arrays import Floats, Ints, changes
from memlane_core.text.features import TextFlag
from memlane_recall.index.pool_passages import PoolPassages
from memlane_recall.index.pool_sentences import PoolSentences
from memlane_recall.index.timeline import Timeline

REACH = 4
"""How many utterances on each side affect a turn's score."""

_BURST_GAP = 10 * 60_000_000
_BURST_TURNS = 5
_LONG_SITTING = 100
# These are logarithms. Past about 60 keywords, a longer turn is no likelier to be wanted.
_LONGEST = (4, 3)
_FLAG_BITS = np.array([flag.value for flag in TextFlag], np.uint16)[:, None]
_FLAG_ROW = {flag: row for row, flag in enumerate(TextFlag)}


def _since_start(starts: np.ndarray) -> Ints:
    counting = np.arange(len(starts))
    return np.asarray(counting - np.maximum.accumulate(counting * starts))


def widened(track: Floats, before: int, after: int) -> Floats:
    """Return a track of the higher of the values `before` utterances earlier and `after` later.

    Applied to its own result, it gives the highest value of an ever wider window.
    """
    wider = np.zeros(track.shape, np.float32)
    # Rows start and end with zeros, so they do not leak into each other.
    given, reach = track.ravel(), before + after
    np.maximum(given[:-reach], given[reach:], out=wider.ravel()[before : len(given) - after])
    return wider


class CandidatePool:
    """The candidate turns, grouped into utterances.

    An utterance is a turn, or several that one speaker sent in quick succession. A track is an
    array with a value for each utterance in order, and with zeros between stretches that are not
    adjacent in the conversation, so that shifting it gives a turn's neighbours.
    """

    def __init__(self, timeline: Timeline, places: Ints) -> None:
        self.timeline, self.places = timeline, places
        turns = timeline.turns
        self.rows = timeline.rows[places]
        self.said_at, self.vector_ids = timeline.said_at[places], timeline.vector_ids[places]
        self.speaker, self.by_person = timeline.speaker[places], timeline.by_person[places]
        self.sitting, self.damping = timeline.sitting[places], timeline.damping[places]
        self.warm = self.vector_ids >= 0
        self.all_warm = bool(self.warm.all())
        flags = turns.text_flags.values[self.rows] & _FLAG_BITS > 0
        self.text_flags: list[Floats] = [*flags.astype(np.float32)]
        length = np.log1p(turns.keywords.lengths.values[self.rows], dtype=np.float32)
        self.lengths = [np.minimum(length, longest) for longest in _LONGEST]
        self.lateness = timeline.lateness(self.said_at)
        self.sitting_starts = np.flatnonzero(opens := changes(self.sitting))
        self.sitting_number = opens.cumsum() - 1
        self.sitting_sizes = np.bincount(self.sitting_number).astype(np.float32)

        self._breaks = opens | changes(places - np.arange(len(places)))
        begins = self._breaks | changes(self.speaker, self.by_person)
        begins[1:] |= self.said_at[1:] - self.said_at[:-1] > _BURST_GAP
        self.into_utterance = _since_start(begins) % _BURST_TURNS
        begins = self.into_utterance == 0
        self.spot = (begins + REACH * self._breaks).cumsum() - 1
        self._spots = {offset: self.spot + offset for offset in (-1, 0, 1)}
        self._layers = [
            (own := np.flatnonzero(self.into_utterance == depth), self.spot[own])
            for depth in range(1, int(self.into_utterance.max()) + 1)
        ]
        self._heads = np.zeros(int(self.spot[-1]) + 1 + REACH, np.int64)
        self._spoken = np.zeros(len(self._heads), np.float32)
        self._heads[self.spot[begins]] = np.flatnonzero(begins)
        self._spoken[self.spot[begins]] = 1

    def __len__(self) -> int:
        return len(self.places)

    def has(self, flag: TextFlag) -> Floats:
        return self.text_flags[_FLAG_ROW[flag]]

    def track(self, values: Floats) -> Floats:
        """Turn rows of values per turn into tracks. An utterance gets its turns' highest value."""
        laid = values.take(self._heads, axis=1)
        laid *= self._spoken
        for own, spots in self._layers:
            laid[:, spots] = np.maximum(laid.take(spots, axis=1), values.take(own, axis=1))
        return laid

    def beside(self, track: Floats, offset: int = 0) -> Floats:
        """Return, for each turn, the value of its own utterance, the one before or the next."""
        return np.asarray(track.take(self._spots[offset], axis=-1))

    @cached_property
    def previous(self) -> Ints:
        """For each turn, the one before it. A turn that opens a stretch is given itself."""
        return np.asarray(np.arange(len(self)) - ~self._breaks)

    @cached_property
    def earliness(self) -> Floats:
        """Three measures of how far into its sitting a turn is."""
        timeline = self.timeline
        into = self.places - timeline.sitting_starts[self.sitting]
        whole = np.diff(timeline.sitting_starts, append=len(timeline))[self.sitting]
        steps = np.log1p(np.minimum(into, _LONG_SITTING))
        return np.array([2 / (2 + into), steps, into / whole], np.float32)

    @cached_property
    def after_question(self) -> Floats:
        return self.beside(self.track(self.has(TextFlag.ASKS)[None])[0], -1)

    @cached_property
    def responses(self) -> Floats:
        """Whether the next utterance reacts, asks or speaks to the speaker, and how it echoes."""
        flags = (TextFlag.REACTION, TextFlag.ASKS, TextFlag.MOSTLY_ADDRESSING)
        following = self.beside(self.track(np.array([*map(self.has, flags)])), 1)
        return np.vstack([following, np.roll(self.echo, -1)])

    @cached_property
    def passages(self) -> PoolPassages:
        return PoolPassages(self.timeline, self.vector_ids)

    @cached_property
    def words(self) -> tuple[Ints, Ints]:
        """Where each turn's word codes start, and how many it has."""
        offsets, ids = self.timeline.vectors.word_offsets.values, np.maximum(self.vector_ids, 0)
        return offsets[ids], (offsets.take(ids + 1, mode="clip") - offsets[ids]) * self.warm

    @cached_property
    def sentences(self) -> PoolSentences:
        return PoolSentences(self.timeline.vectors.sentences, self.vector_ids)

    @cached_property
    def echo(self) -> Floats:
        """The cosine between each turn and the one before it, or 0 where either is unknown."""
        echo = np.zeros(len(self), np.float32)
        if (known := self.warm[1:] & self.warm[:-1] & ~self._breaks[1:]).any():
            vectors, first = self.timeline.vectors, self.passages.first
            matrix, scale = (
                vectors.matrix.values.take(first, 0),
                vectors.inverse_norms.values[first],
            )
            dots = np.asarray(numkong.dot(matrix[1:], matrix[:-1]), np.float32)
            echo[1:] = dots * scale[1:] * scale[:-1] * known
        return echo
