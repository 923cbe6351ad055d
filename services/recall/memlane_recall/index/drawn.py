"""Ties each memory that sleep drew from a turn to the sentences that it quotes."""

from collections import defaultdict

import numpy as np

from memlane_core.base.arrays import Mask
from memlane_core.base.hashing import turn_key
from memlane_core.base.times import micros
from memlane_core.domain.state.stamp import SLEEP
from memlane_core.text.sentences import overlaps
from memlane_recall.index.statements import Statements


class Drawn:
    """Memories are named by their rows. It is worked out turn by turn, as it is asked for."""

    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._of_turn: dict[int, dict[int, list[int]]] = {}

    def from_sentence(self, sentence: int) -> list[int]:
        statements = self._statements
        state, turns, sentences = statements.sources[:3]
        if (row := sentences.turn.values.item(sentence)) not in self._of_turn:
            found = self._of_turn[row] = defaultdict(list)
            key = turns.key.values.item(row)
            for entry in state.memories.by_source_turn.get(key, ()):
                source = entry.memory.sources[0]
                quoted = source.quote and turn_key(source.thread or "", source.id or "") == key
                if quoted and entry.memory.author == SLEEP and entry.memory.kind != "person":
                    for each in sentences.of_turn(row):
                        if overlaps(statements.sentence_text(each), source.quote or ""):
                            found[each].append(entry.order)
        return self._of_turn[row].get(sentence, [])

    def sentences_of(self, memory_row: int) -> list[int]:
        """Find the sentences that a memory was drawn from, in the current version of their turn."""
        state, turns, sentences = self._statements.sources[:3]
        sources = state.memories.in_order[memory_row].memory.sources
        if not sources or not sources[0].thread:
            return []
        row = turns.latest(turn_key(sources[0].thread, sources[0].id or ""))
        own = () if row is None else sentences.of_turn(row)
        return [sentence for sentence in own if memory_row in self.from_sentence(sentence)]


def disowned(statements: Statements) -> set[int]:
    """Find the memories drawn from a statement that the owner hid, or from a turn of fiction."""
    state, turns, sentences = statements.sources[:3]
    cited = state.memories.by_source_turn
    marked = np.flatnonzero(statements.marks == 1)
    rows = marked[np.isin(turns.key.values[marked], list(cited))] if len(marked) else marked
    fiction = (sentence for row in rows.tolist() for sentence in sentences.of_turn(row))
    drawn = statements.derived(Drawn)
    return {row for each in (*statements.hidden, *fiction) for row in drawn.from_sentence(each)}


def passed_over(statements: Statements) -> Mask:
    """The rows from turns that a language model has read, and from which it drew no memory."""
    state, turns = statements.sources[:2]
    passed, rows = np.zeros(len(statements), bool), statements.row[: statements.said]
    if state.sleeps.extracted:
        through = np.full(len(turns.thread.names), -1)
        for thread, bookmark in state.sleeps.extracted.items():
            through[turns.thread.code_of.get(thread, 0)] = micros(bookmark.recorded_at)
        read = turns.recorded_at.values[rows] <= through[turns.thread.codes.values[rows]]
        cited = np.isin(turns.key.values[rows], list(state.memories.by_source_turn))
        passed[: statements.said] = read & ~cited
    return passed
