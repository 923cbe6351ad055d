"""The candidate turns that are scored in full, and which of them are neighbours."""

from functools import cached_property

import numkong
import numpy as np

from memlane_core.base.arrays import Floats, Ints, changes, ranges
from memlane_core.index.word_vectors import PackedWords
from memlane_core.text.features import TextFlag
from memlane_recall.index.pool_sentences import PoolSentences
from memlane_recall.index.timeline import Timeline

REACH = 4
"""How many utterances on each side affect a turn's score."""

_BURST_GAP = 10 * 60_000_000
_BURST_TURNS = 5
_LONG_SITTING = 100
_FLAG_BITS = np.array([flag.value for flag in TextFlag], np.uint16)[:, None]
_FLAG_ROW = {flag: row for row, flag in enumerate(TextFlag)}


def _since_start(starts: np.ndarray) -> Ints:
    counting = np.arange(len(starts))
    return np.asarray(counting - np.maximum.accumulate(counting * starts))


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
        self.text_flags = (turns.text_flags.values[self.rows] & _FLAG_BITS > 0).astype(np.float32)
        self.log_length = np.log1p(turns.keywords.lengths.values[self.rows], dtype=np.float32)
        self.lateness = timeline.lateness(self.said_at)
        self.sitting_starts = np.flatnonzero(opens := changes(self.sitting))
        self.sitting_number = opens.cumsum() - 1
        self.sitting_sizes = np.bincount(self.sitting_number)

        self._breaks = opens | changes(places - np.arange(len(places)))
        begins = self._breaks | changes(self.speaker, self.by_person)
        begins[1:] |= self.said_at[1:] - self.said_at[:-1] > _BURST_GAP
        self.into_utterance = _since_start(begins) % _BURST_TURNS
        begins = self.into_utterance == 0
        self.spot = (begins + REACH * self._breaks).cumsum() - 1
        self._spots = {offset: self.spot + offset for offset in range(-2, 3)}
        self._layers = [
            (own := np.flatnonzero(self.into_utterance == depth), self.spot[own])
            for depth in range(1, int(self.into_utterance.max()) + 1)
        ]
        self._heads = np.zeros(int(self.spot[-1]) + 1 + REACH, np.int64)
        self._heads[self.spot[begins]] = np.flatnonzero(begins) + 1

    def __len__(self) -> int:
        return len(self.places)

    def has(self, flag: TextFlag) -> Floats:
        return np.asarray(self.text_flags[_FLAG_ROW[flag]])

    def track(self, values: Floats) -> Floats:
        """Turn rows of values per turn into tracks, in which each utterance has its turns' highest
        value.
        """
        padded = np.zeros((len(values), len(self) + 1), np.float32)
        padded[:, 1:] = values
        laid = padded.take(self._heads, axis=1)
        for own, spots in self._layers:
            laid[:, spots] = np.maximum(laid[:, spots], values[:, own])
        return laid

    def beside(self, track: Floats, offset: int = 0) -> Floats:
        """Return, for each turn, the value of the utterance `offset` after its
        own, from -2 to 2.
        """
        return np.asarray(track.take(self._spots[offset], axis=-1))

    def within(self, track: Floats, before: int, after: int) -> Floats:
        """Return a track of the highest values from `before` utterances earlier
        to `after` later.
        """
        highest = track.copy()
        # Rows start and end with zeros, so they do not leak into each other.
        flat, given = highest.reshape(-1), track.reshape(-1)
        for offset in range(1, before + 1):
            np.maximum(flat[offset:], given[:-offset], out=flat[offset:])
        for offset in range(1, after + 1):
            np.maximum(flat[:-offset], given[offset:], out=flat[:-offset])
        return highest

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
    def first_passages(self) -> Ints:
        """The row of each turn's first passage. It is meaningless for a turn without a vector."""
        return np.asarray(self.timeline.vectors.offsets.values[np.maximum(self.vector_ids, 0)])

    @cached_property
    def words(self) -> tuple[Ints | slice, PackedWords] | None:
        """The turns that have codes of words, and those codes."""
        vectors, warm = self.timeline.vectors, np.flatnonzero(self.warm)
        offsets = vectors.word_offsets.values
        firsts = offsets[self.vector_ids[warm]]
        counts = offsets[self.vector_ids[warm] + 1] - firsts
        if not (coded := counts > 0).any():
            return None
        rows, starts = ranges(firsts[coded], counts[coded])
        turns = slice(None) if len(starts) == len(self) else warm[coded]
        return turns, PackedWords(vectors.words.values.take(rows, axis=0), starts)

    @cached_property
    def sentences(self) -> PoolSentences:
        return PoolSentences(self.timeline.vectors.sentences, self.vector_ids)

    @cached_property
    def echo(self) -> Floats:
        """The cosine between each turn and the one before it, or 0 where either is unknown."""
        echo = np.zeros(len(self), np.float32)
        if (known := self.warm[1:] & self.warm[:-1] & ~self._breaks[1:]).any():
            vectors = self.timeline.vectors
            matrix = vectors.matrix.values[self.first_passages]
            scale = vectors.inverse_norms.values[self.first_passages]
            dots = np.asarray(numkong.dot(matrix[1:], matrix[:-1]), np.float32)
            echo[1:] = dots * scale[1:] * scale[:-1] * known
        return echo
