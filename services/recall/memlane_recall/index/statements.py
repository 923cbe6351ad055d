"""A space's statements and memories as one table, with the owner's corrections applied."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from memlane_core.base.arrays import Floats, Ints, Mask, changes, ranges
from memlane_core.base.times import DAY, micros
from memlane_core.domain.state import State
from memlane_core.domain.state.threads import statement_hash
from memlane_core.index.vectors import VectorSet
from memlane_core.statements import details, speakers
from memlane_core.statements.labels import TOPIC, Kind
from memlane_core.text.sentences import Span
from memlane_recall.index.memories import MemoryIndex
from memlane_recall.index.sentences import FICTION, OPENS_PLAY, OWN, QUOTED, SentenceIndex
from memlane_recall.index.turns import TurnIndex

Made = TypeVar("Made")
Pure = TypeVar("Pure", bound=Callable[..., Any])

LIKELY = 0.5
_POSSIBLE = 0.04
_FOREIGN, _FOREIGN_TO_OWN = 0.2, 0.8
_NEARLY = 0.85
_USUAL_CHARACTERS = 80
_MOST_TEXTS, _MOST_RESULTS = 5_000, 600
# These are about work and not about a life. A longer memory is a document.
_OTHER_KINDS = ("summary", "runbook", "incident", "lesson", "project")
_MEMORY_SENTENCES = 4


class Sources(NamedTuple):
    state: State
    turns: TurnIndex
    sentences: SentenceIndex
    memories: MemoryIndex
    extractive: Mask
    vectors: VectorSet
    memos: dict[object, Any]
    """They outlast the table of statements, but not the space's index, and so no erasure."""


def _owners(turns: TurnIndex, owner_name: str) -> Mask:
    codes = (turns.speaker.codes.values, turns.thread.codes.values)
    roles = (turns.role.equals("user"), turns.role.equals("assistant"))
    return speakers.owners(turns.speaker.names, *codes, *roles, owner_name)


def _between_people(turns: TurnIndex) -> Mask:
    """The turns of the threads in which several people speak, and no assistant does."""
    thread, speaker = turns.thread.codes.values, turns.speaker.codes.values
    several = speakers.with_several(thread, speaker, turns.role.equals("user"))
    return several & ~speakers.with_assistant(thread, turns.role.equals("assistant"))


class Statements:
    """Statements come first, and then memories. It is made anew whenever the space changes."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        state, turns, sentences, memories, _, vectors, memos = sources
        held = vectors.sentences
        self.marks, self.documents = self._marks(), turns.tagged("document")
        self.pasted = turns.tagged("pasted") | (self._taken_for("pasted") & (self.marks != 0))
        self.verdicts = self._as_marked(sentences.verdicts.values)
        detailed = held.detail_row.values[sentences.stored.values] >= 0
        own, foreign = self.verdicts[:, OWN], self.verdicts[:, [FICTION, QUOTED]].sum(axis=1)
        self.foreign: Mask = foreign > np.maximum(_FOREIGN_TO_OWN * own, _FOREIGN)
        """For each sentence: it may well not be the speaker's own, so it never passes for that."""
        kept = np.flatnonzero(detailed & (own > _POSSIBLE) & ~self.foreign)
        # In the order of the log, and not in that in which the vectors happened to arrive.
        self.sentence: Ints = kept[np.argsort(sentences.turn.values[kept], kind="stable")]
        self._numbers = np.full(len(own), -1)
        self._numbers[self.sentence] = np.arange(len(kept))
        self.said = len(self.sentence)
        """How many of the rows are statements."""
        turn = sentences.turn.values[self.sentence]
        memory, stored = self._memory_sentences()
        self.row: Ints = np.concatenate([turn, memory])
        """Of the turn or the memory."""
        self.stored: Ints = np.concatenate([sentences.stored.values[self.sentence], stored])
        self.detail: Ints = held.detail_row.values[self.stored]
        impersonal = held.rows.values["kinds"][stored, Kind.NONE].astype(np.float32)
        # Somebody thought a memory worth keeping, so it gets the benefit of the doubt.
        impersonal = impersonal**3 * ~memories.kind.equals("preference")[memory]
        self.certainty: Floats = np.concatenate([self.verdicts[self.sentence, OWN], 1 - impersonal])
        started = memories.periods.values[memory, 0]
        for undated in np.flatnonzero(started < 0):
            entry = state.memories.in_order[memory[undated]]
            started[undated] = micros(entry.memory.valid_from or entry.recorded.at)
        self.at: Ints = np.concatenate([turns.said_at.values[turn], started])
        owners = _owners(turns, state.configuration.owner_name)
        speaker = turns.speaker.codes.values[turn]
        self.speaker: Ints = np.append(np.where(owners[speaker], 0, speaker), 0 * memory)
        """0 for the owner, by whatever name."""
        self.owners = owners
        self._texts: dict[int, str] = memos.setdefault("sentences", {})
        self._derived: dict[Callable[[Any], object], object] = {}

    def __len__(self) -> int:
        return len(self.row)

    def derived(self, make: Callable[[Self], Made]) -> Made:
        """Work something out from this table once, and keep it for as long as the table is."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(Made, self._derived[make])

    def derive_as(self, earlier: Self) -> None:
        """Work out everything that was worked out from an earlier table."""
        for make in list(earlier._derived):
            self.derived(make)

    def memoised(self, function: Pure) -> Pure:
        """Return a function of text that keeps its latest results, also when the space changes."""
        if function not in (memos := self.sources.memos):
            memos[function] = lru_cache(_MOST_RESULTS)(function)
        return cast(Pure, memos[function])

    def _marks(self) -> Ints:
        """For each turn: 1 if it is known to be fiction, 0 if known to be real, and else -1."""
        state, turns = self.sources[:2]
        marks = np.full(len(turns.thread.names), -1)
        for thread, fiction in state.threads.fiction.items():
            marks[turns.thread.code_of.get(thread, 0)] = fiction
        marked = marks[turns.thread.codes.values]
        return np.where((marked < 0) & self._taken_for("fiction"), 1, marked)

    def _taken_for(self, verdict: str) -> Mask:
        """The turns that carry this tag, or of which a language model has said it."""
        state, turns = self.sources[:2]
        keys = [key for key, given in state.threads.judged.items() if given == verdict]
        return turns.tagged(verdict) | np.isin(turns.key.values, keys)

    def _as_marked(self, verdicts: Floats) -> Floats:
        """What the owner or an importer says of a turn overrules the network."""
        turns, sentences, vectors = self.sources.turns, self.sources.sentences, self.sources.vectors
        turn, verdicts = sentences.turn.values, verdicts.copy()
        # Dialogue reads like a role-play, but two people who chat are not playing with a machine.
        chat = np.flatnonzero(_between_people(turns)[turn])
        kinds = vectors.sentences.rows.values["kinds"][sentences.stored.values[chat]]
        verdicts[chat] = 0
        verdicts[chat, OWN] = kinds[:, [Kind.STATEMENT, Kind.FICTION, Kind.BORROWED]].sum(axis=1)
        real = np.flatnonzero(self.marks[turn] == 0)
        kinds = vectors.sentences.rows.values["kinds"][sentences.stored.values[real]]
        alone = kinds[:, [Kind.STATEMENT, Kind.FICTION]].sum(axis=1)
        verdicts[real, OWN] = np.maximum(verdicts[real, OWN], alone * verdicts[real, FICTION])
        verdicts[real, FICTION] = 0
        verdicts[self.marks[turn] == 1, :OPENS_PLAY] = (0, 1, 0)
        verdicts[self.pasted[turn]] = (0, 0, 1, 0)
        verdicts[self.documents[turn]] = 0
        return verdicts

    def _memory_sentences(self) -> tuple[Ints, Ints]:
        memories, held = self.sources.memories, self.sources.vectors.sentences
        ids = memories.vector_ids.ids.values
        fit = (ids >= 0) & ~self.sources.extractive
        fit &= ~memories.said_by_another()
        for kind in _OTHER_KINDS:
            fit &= ~memories.kind.equals(kind)
        rows = np.flatnonzero(fit)
        starts = held.offsets.values[ids[rows]]
        counts = held.offsets.values[ids[rows] + 1] - starts
        counts[counts > _MEMORY_SENTENCES] = 0
        stored, _ = ranges(starts, counts)
        detailed = held.detail_row.values[stored] >= 0
        return rows.repeat(counts)[detailed], stored[detailed]

    def details(self, numbers: Ints | Sequence[int] | int) -> details.Rows:
        return np.asarray(self.sources.vectors.sentences.details.values[self.detail[numbers]])

    def column(self, column: int) -> Floats:
        """One label's probability for every row."""
        held = self.sources.vectors.sentences.details.values
        return details.probabilities(held[self.detail, column]) if len(self) else self.certainty

    def about(self, *topics: str) -> Floats:
        """How certain it is that each row is a statement on one of these topics."""
        return np.asarray(np.max([self.column(TOPIC[each]) for each in topics], 0) * self.certainty)

    def foremost(self, chances: Floats) -> Mask:
        """Which rows have about the best chance in their turn. A topic rubs off on neighbours."""
        starts = np.flatnonzero(changes(self.row, np.arange(len(self)) < self.said))
        highest = np.maximum.reduceat(chances, starts) if len(starts) else chances
        return np.asarray(chances >= _NEARLY * highest.repeat(np.diff(starts, append=len(self))))

    @cached_property
    def adjacent(self) -> Mask:
        """For each row but the last, whether the next was said in the same conversation."""
        thread, at = (
            self.sources.turns.thread.codes.values[self.row[: self.said]],
            self.at[: self.said],
        )
        adjacent = np.zeros(max(len(self) - 1, 0), bool)
        adjacent[: max(self.said - 1, 0)] = (np.diff(thread) == 0) & (abs(np.diff(at)) < DAY // 2)
        return adjacent

    @cached_property
    def change(self) -> Floats:
        return self.column(details.CHANGE)

    @cached_property
    def leans(self) -> Floats:
        return self.column(details.LEANS)

    @cached_property
    def bulk(self) -> Floats:
        """About 1 for a short sentence. A long one costs more tokens, and so must be worth more."""
        rows = self.sources.vectors.sentences.rows.values
        lengths = rows["end"][self.stored] - rows["start"][self.stored]
        return np.asarray(np.maximum(lengths / _USUAL_CHARACTERS, 1) ** 0.4, np.float32)

    def span(self, sentence: int) -> Span:
        """Return where a sentence lies in its turn's text."""
        rows, stored = self.sources.vectors.sentences.rows.values, self.sources.sentences.stored
        start, end, *_ = rows[stored.values.item(sentence)].item()
        return start, end

    def sentence_text(self, sentence: int) -> str:
        if sentence not in self._texts:
            if len(self._texts) == _MOST_TEXTS:
                self._texts.clear()
            text = self.sources.turns.text[self.sources.sentences.turn.values.item(sentence)]
            self._texts[sentence] = text[slice(*self.span(sentence))].strip()
        return self._texts[sentence]

    def text(self, number: int) -> str:
        if number < self.said:
            return self.sentence_text(self.sentence.item(number))
        return self.sources.state.memories.in_order[self.row.item(number)].memory.text

    def number_of(self, sentence: int) -> int | None:
        return number if (number := self._numbers.item(sentence)) >= 0 else None

    @cached_property
    def hidden(self) -> frozenset[int]:
        """The sentences that the owner has hidden."""
        state, turns, sentences = self.sources[:3]
        if not (hidden := state.threads.hidden):
            return frozenset()
        return frozenset(
            sentence
            for row in np.flatnonzero(np.isin(turns.key.values, list(hidden))).tolist()
            for sentence in sentences.of_turn(row)
            if statement_hash(self.sentence_text(sentence)) in hidden[turns.key.values.item(row)]
        )

    def has_hidden(self, row: int) -> bool:
        """Whether a turn has a hidden sentence. One that has not been read is assumed to."""
        state, turns, sentences = self.sources[:3]
        if not state.threads.hidden.get(turns.key.values.item(row)):
            return False
        own = sentences.of_turn(row)
        return not own or not self.hidden.isdisjoint(own)

    def visible(self, turns: Mask, memories: Mask, *, hidden: bool = False) -> Mask:
        """Which rows come from these turns and memories."""
        said = turns[self.row[: self.said]]
        if self.hidden or hidden:
            said &= np.isin(self.sentence, list(self.hidden)) == hidden
        return np.concatenate([said, memories[self.row[self.said :]] & (not hidden)])
