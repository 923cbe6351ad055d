"""Fits statements and memories into a budget, each with whatever has replaced it since."""

from itertools import groupby
from typing import NamedTuple

from memlane_core.base.hashing import canonical_text
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.tokens import count_tokens
from memlane_recall.context.budget import Budget, Section, cost
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import GAP, day, memory_line, outdated_note
from memlane_recall.ranking.query import Ranked
from memlane_recall.search.hits import memory_hit, turn_hit
from memlane_schemas.recall import Hit

_HEADING = "The user said, oldest first:"
_HEADING_WITH_OTHERS = "People said, oldest first:"
_HEADING_UNDATED = "About the user, in their words:"
_HEADING_TOKENS = max(map(cost, (_HEADING, _HEADING_WITH_OTHERS, _HEADING_UNDATED)))
_ANTECEDENT_TOKENS = 40
_MOST_TOGETHER = 5
NO_ROOM = "There was no room left for it."


class _Quote(NamedTuple):
    order: tuple[int, int, int]
    label: str
    """The day, and the speaker unless that is the owner. Neighbours with one label share a line."""
    text: str


class Told:
    """The statements and memories of one part of a context."""

    def __init__(
        self, known: Knowledge, budget: Budget, *, dated: bool = True, after: "Told | None" = None
    ) -> None:
        """It repeats nothing of the part that it comes `after`."""
        self._known, self._budget, self._dated = known, budget, dated
        self._statements = known.statements
        self._quotes: dict[int, _Quote] = {}
        self.memories = Section("Memories:", budget)
        self.sentences: set[int] = set(after.sentences) if after else set()
        self._memory_rows: set[int] = set(after._memory_rows) if after else set()
        self._texts: set[tuple[int, str]] = set()
        self._heading = _HEADING if dated else _HEADING_UNDATED

    def has(self, number: int) -> bool:
        statements = self._statements
        if number < statements.said:
            return statements.sentence.item(number) in self.sentences
        return statements.row.item(number) in self._memory_rows

    def add_memory(self, ranked: Ranked, why: str, *, cut: bool = False) -> bool:
        if ranked.row in self._memory_rows:
            return True
        space, question = self._known.space, self._known.question
        hit = memory_hit(space, ranked, question)
        if self._known.avoided.is_in(hit.text):
            return self._leave_out(hit, hit.text, "The user asked never to hear of this.")
        memory = space.state.memories.in_order[ranked.row].memory
        if not self.memories.add(memory_line(memory, hit, question.zone), cut=cut):
            return self._leave_out(hit, hit.text, NO_ROOM)
        self._memory_rows.add(ranked.row)
        self._budget.used(hit, hit.text, why)
        return True

    def add(self, number: int, why: str, score: float = 0) -> bool:
        """Add a statement together with its successors, or add none of them."""
        statements = self._statements
        if self.has(number):
            return True
        if number >= statements.said:
            added = self.add_memory(Ranked(statements.row.item(number), 0, {"score": score}), why)
            if added:
                self.add_successors(number)
            return added
        hit, text = self._hit(statements.sentence.item(number), score), statements.text(number)
        if self._known.is_withheld(number):
            return self._leave_out(hit, text, "The user asked never to hear of this.")
        repeat = (statements.speaker.item(number), canonical_text(text))
        if repeat in self._texts:
            return True
        if not self._add_together({number: why} | self._successors(number), score):
            return self._leave_out(hit, text, NO_ROOM)
        self._texts.add(repeat)
        return True

    def add_successors(self, number: int) -> bool:
        return self._add_together(self._successors(number), 0)

    def explain_absence(self, number: int, why: str) -> None:
        statements, known = self._statements, self._known
        if number < statements.said:
            hit = self._hit(statements.sentence.item(number), 0)
        else:
            hit = memory_hit(
                known.space, Ranked(statements.row.item(number), 0, {}), known.question
            )
        self._leave_out(hit, statements.text(number), why)

    def _leave_out(self, hit: Hit, text: str, why: str) -> bool:
        self._budget.note(hit, text, why, included=False)
        return False

    def _hit(self, sentence: int, score: float) -> Hit:
        space = self._known.space
        ranked = Ranked(space.sentences.turn.values.item(sentence), 0, {"score": score})
        return turn_hit(space, ranked, self._known.question, excerpt=False)

    def _successors(self, number: int) -> dict[int, str]:
        chain = [number]
        for each in chain:
            later = self._known.successors(each)[: None if each == number else 1]
            chain += [n for n in later if n not in chain and len(chain) < _MOST_TOGETHER]
        said = self._statements.said
        new = (
            n for n in chain[1:] if n < said and not self.has(n) and not self._known.is_withheld(n)
        )
        return dict.fromkeys(new, "It may have replaced an earlier statement that is given.")

    def _quote(self, sentence: int, hit: Hit) -> _Quote:
        statements, turns = self._statements, self._known.space.turns
        row = self._known.space.sentences.turn.values.item(sentence)
        assert hit.at
        label = [day(hit.at, self._known.question.zone)] if self._dated else []
        if not statements.owners[turns.speaker.codes.values[row]]:
            label.append(name_for_prompt(hit.speaker or ""))
            self._heading = _HEADING_WITH_OTHERS
        text = self._known.avoided.without_names(statements.sentence_text(sentence))
        order = (turns.said_at.values.item(row), turns.first.values.item(row), sentence)
        return _Quote(order, " ".join(label), for_prompt(text + outdated_note(hit)))

    def _add_together(self, reasons: dict[int, str], score: float) -> bool:
        statements, whys = self._statements, {}
        for number, why in reasons.items():
            whys[statements.sentence.item(number)] = why
            earlier = self._known.antecedent(number)
            if earlier is not None and earlier not in self.sentences:
                text = statements.sentence_text(earlier)
                if count_tokens(text) <= _ANTECEDENT_TOKENS and not self._known.avoided.is_in(text):
                    whys.setdefault(earlier, "The next statement cannot be understood without it.")
        hits = {sentence: self._hit(sentence, score) for sentence in whys}
        quotes = self._quotes | {each: self._quote(each, hit) for each, hit in hits.items()}
        added = sum(count_tokens(f" {quotes[each].text}") for each in hits)
        if not self._budget.spend(added + _framing(quotes) - _framing(self._quotes)):
            return False
        self._quotes = quotes
        self.sentences.update(hits)
        for sentence, hit in hits.items():
            self._budget.used(hit, statements.sentence_text(sentence), whys[sentence])
        return True

    def text(self) -> str:
        lines = ["".join(parts) for parts in _lines(self._quotes)]
        return "\n".join([self._heading, *lines]) if lines else ""


def _lines(quotes: dict[int, _Quote], *, texts: bool = True) -> list[list[str]]:
    lines = []
    for label, together in groupby(sorted(quotes.values()), lambda quote: quote.label):
        last = None
        for (_, turn, sentence), _, text in together:
            if last is None or (not label and last[0] != turn):
                lines.append([f"{label}:" if label else "-"])
            elif last != (turn, sentence - 1):
                lines[-1].append(f" {GAP}")
            lines[-1].append(f" {text}" if texts else "")
            last = (turn, sentence)
    return lines


def _framing(quotes: dict[int, _Quote]) -> int:
    """Count the tokens of the heading, the labels and the gaps."""
    frames = "\n".join("".join(parts) for parts in _lines(quotes, texts=False))
    return cost(frames) + _HEADING_TOKENS if quotes else 0
