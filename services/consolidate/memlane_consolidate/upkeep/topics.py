"""Clusters turns by meaning, and sums each cluster up in its own sentences."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from memlane_consolidate.run.history import History, HistoryTurn, groups, unit
from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.words import EXTRACTIVE, sentences
from memlane_core.base.arrays import Floats, Ints
from memlane_core.base.hashing import turn_key
from memlane_core.domain.state import State
from memlane_core.text.features import TextFlag, text_flags
from memlane_core.text.terms import fold, stems
from memlane_schemas.operations import Operations

# Clustering takes the square of its input, so long histories go a stretch of time at a time.
_EPISODE_TURNS = 2_000
_TOPICS_A_RUN = 400
_TOPICS_AN_EPISODE = 60
_LEAST_TURNS = 3
# Of words that carry meaning. Greetings and reactions have fewer, and make no topic.
_LEAST_WORDS = 3
_COSINE = 0.25
_CITED_TURNS = 12
_QUOTES = 3
_LABEL_WORDS = 3
_QUOTE_CHARACTERS = 300
_READ_CHARACTERS = 2_000
# A speaker's mean counts for half once it rests on this many turns.
_TURNS_TO_TRUST_A_MEAN = 40
_CHATTER = frozenset(
    stems(
        """about all also always amazing any anything awesome bye can catch chat cheers congrats
        cool could don even every fun get glad go going good got great happy hear hello help here
        hey hi into just keep know let like long look lot love make more much need new nice no not
        now oh one out over photo pic really see should since some something soon sounds still
        such super sure take talk than thanks then there these things think those time too totally
        up use very want way well will wow yeah yes"""
    )
)


class Topic(NamedTuple):
    label: tuple[str, ...]
    quotes: list[tuple[HistoryTurn, str]]
    cited: list[HistoryTurn]

    @property
    def text(self) -> str:
        lines = (f"{turn.who} ({turn.at:%Y-%m-%d}): {quote}" for turn, quote in self.quotes)
        return "\n".join([f"On {', '.join(self.label)}:", *lines])


def episodes(history: History, rows: Ints) -> list[Ints]:
    """Never across projects."""
    return [
        episode
        for scope in groups(history.in_spoken_order(rows), history.project)
        for episode in np.array_split(scope, math.ceil(len(scope) / _EPISODE_TURNS))
    ]


def quota(turns: int, of_all: int) -> int:
    return min(math.ceil(_TOPICS_A_RUN * turns / of_all), _TOPICS_AN_EPISODE)


def _centred(vectors: Floats, speakers: Sequence[str]) -> Floats:
    """Without what a speaker's turns all share, or they would cluster by who spoke."""
    _, codes = np.unique(speakers, return_inverse=True)
    for rows in groups(np.arange(len(codes)), codes):
        vectors[rows] -= vectors[rows].sum(axis=0) / (len(rows) + _TURNS_TO_TRUST_A_MEAN)
    return unit(vectors)


class Vocabulary:
    """The words of an episode that carry meaning, and how common each is."""

    def __init__(self, said: Sequence[HistoryTurn]) -> None:
        dull = _CHATTER.union(*map(stems, {turn.speaker or "" for turn in said}))
        self._words = {turn.key: set(stems(turn.text[:_READ_CHARACTERS])) - dull for turn in said}
        self._counts = Counter(chain.from_iterable(self._words.values()))

    def of(self, turn: HistoryTurn) -> set[str]:
        return self._words[turn.key]

    def weights(self, cited: Sequence[HistoryTurn]) -> dict[str, float]:
        """Of the words that these turns share and others lack."""
        shared = Counter(stem for turn in cited for stem in sorted(self.of(turn)))
        return {
            stem: count * math.log(1 + len(self._words) / self._counts[stem])
            for stem, count in shared.items()
            if count > 1 and len(stem) > 1 and not stem.isdigit()
        }


def clusters(
    said: Sequence[HistoryTurn], vectors: Floats, vocabulary: Vocabulary
) -> list[list[HistoryTurn]]:
    """The largest first, and in each the most central turn first."""
    sizable = np.array([len(vocabulary.of(turn)) >= _LEAST_WORDS for turn in said], bool)
    kept = np.flatnonzero(sizable & vectors.any(axis=1))
    if len(kept) < _LEAST_TURNS:
        return []
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and often not needed
    from scipy.spatial.distance import squareform

    vectors = _centred(vectors[kept], [said[row].who for row in kept.tolist()])
    distances = squareform(np.maximum(1 - vectors @ vectors.T, 0), checks=False)
    labels = fcluster(linkage(distances, "average"), 1 - _COSINE, "distance")
    found = []
    for rows in groups(np.arange(len(kept)), labels):
        if len(rows) >= _LEAST_TURNS:
            centrality = vectors[rows] @ vectors[rows].sum(axis=0)
            found.append(kept[rows[np.argsort(-centrality, kind="stable")]])
    found.sort(key=lambda rows: (-len(rows), rows.min()))
    return [[said[row] for row in rows] for rows in found]


def _label(cited: Sequence[HistoryTurn], weights: dict[str, float]) -> tuple[str, ...]:
    spellings = {stem: Counter[str]() for stem in sorted(weights, key=lambda s: -weights[s])[:8]}
    for turn in cited:
        for token in turn.text[:_READ_CHARACTERS].split():
            word = token.strip(".,;:!?\"'()[]*`#").casefold()
            if len(own := stems(word)) == 1 and own[0] in spellings and word.isalnum():
                spellings[own[0]][word] += 1
    # Unspaced scripts have no words to find, and their stems are as they were written.
    words = (
        seen.most_common(1)[0][0] if seen else stem
        for stem, seen in spellings.items()
        if seen or (not stem.isascii() and any(stem in fold(turn.text) for turn in cited))
    )
    return tuple(words)[:_LABEL_WORDS]


class _Sentence(NamedTuple):
    turn: HistoryTurn
    text: str
    words: list[str]
    merit: float


def _quotable(turn: HistoryTurn) -> Iterator[_Sentence]:
    for text in sentences(turn.text[:_READ_CHARACTERS]):
        words = sorted(set(stems(text)) - _CHATTER)
        if len(words) > 1 and len(text) <= _QUOTE_CHARACTERS:
            shown = text_flags(text)
            merit = (1 if turn.role == "user" else 0.5) * (2 if shown & TextFlag.PERSONAL else 1)
            merit *= 0.3 if shown & TextFlag.ASKS else 1
            yield _Sentence(turn, text, words, merit / math.sqrt(len(words) + 8))


def _quotes(
    cited: Sequence[HistoryTurn], weights: dict[str, float]
) -> list[tuple[HistoryTurn, str]]:
    """Statements that cover the topic's words between them, one a turn."""
    choices = [sentence for turn in cited for sentence in _quotable(turn)]
    left, chosen = dict(weights), list[tuple[HistoryTurn, str]]()

    def worth(sentence: _Sentence) -> float:
        return sentence.merit * sum(left.get(stem, 0) for stem in sentence.words)

    while choices and len(chosen) < _QUOTES and worth(best := max(choices, key=worth)):
        chosen.append((best.turn, best.text))
        left |= {stem: left[stem] / 2 for stem in best.words if stem in left}
        choices = [s for s in choices if s.turn is not best.turn and s.text != best.text]
    return sorted(chosen, key=lambda quote: quote[0].at)


def find_topics(said: Sequence[HistoryTurn], vectors: Floats, most: int) -> list[Topic]:
    vocabulary, topics = Vocabulary(said), []
    for cluster in clusters(said, vectors, vocabulary)[:most]:
        cited = cluster[:_CITED_TURNS]
        weights = vocabulary.weights(cited)
        topic = Topic(_label(cited, weights), _quotes(cited, weights), cited)
        if topic.label and len(topic.quotes) > 1:
            topics.append(topic)
    return topics


def _summarised(state: State, said: Sequence[HistoryTurn]) -> set[int]:
    """The turns that a run cut short has cited already, in a memory or a proposal."""
    drawn = state.memories.by_source_turn
    standing = {entry for turn in said for entry in drawn.get(turn.key, ())}
    memories = [entry.memory for entry in standing if entry.status != "retracted"]
    memories += filter(None, (proposal.memory for proposal in state.proposals.pending.values()))
    return {
        turn_key(source.thread or "", source.id or "")
        for memory in memories
        if memory.kind == "summary" and EXTRACTIVE in memory.tags
        for source in memory.sources
    }


async def summarise(
    writer: MemoryWriter, said: Sequence[HistoryTurn], vectors: Floats, most: int
) -> None:
    done = _summarised(writer.state, said)
    for topic in find_topics(said, vectors, most):
        if any(turn.key in done for turn in topic.cited):
            continue
        quoted = {turn.key: quote for turn, quote in topic.quotes}
        await writer.write(
            Operations.remember,
            ("topic", sorted((turn.key, turn.recorded_at) for turn in topic.cited)),
            ("summaries", topic.text),
            text=topic.text,
            kind="summary",
            project=topic.cited[0].project,
            topics=topic.label,
            tags=[EXTRACTIVE],
            importance=0.3,
            valid_from=min(turn.at for turn in topic.cited),
            sources=[turn.source(quoted.get(turn.key)) for turn in topic.cited],
        )
