"""Fits statements and memories into a budget, each with whatever has replaced it since."""

from typing import NamedTuple

from memlane_core.base.hashing import canonical_text
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.tokens import count_tokens
from memlane_recall.context.budget import Budget, Section, cost
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import (
    GAP,
    conflict_line,
    day,
    is_extracted,
    memory_line,
    outdated_note,
)
from memlane_recall.index.drawn import Drawn
from memlane_recall.ranking.query import Ranked
from memlane_recall.search.hits import memory_hit, turn_hit
from memlane_schemas.recall import Hit

NO_ROOM = "There was no room left for it."
AVOIDED = "The user asked never to hear of this."
_REPLACES = "It may have replaced an earlier statement that is given."
_HEADING = "The user said, oldest first:"
_HEADING_WITH_OTHERS = "People said, oldest first:"
_HEADING_UNDATED = "About the user, in their words:"
_HEADING_TOKENS = max(map(cost, (_HEADING, _HEADING_WITH_OTHERS, _HEADING_UNDATED)))
_ANTECEDENT_TOKENS = 40
_WITH_SOURCES = 2
_MOST_CONFLICTS = 2
_MOST_TOGETHER = 4


class _LineKey(NamedTuple):
    label: str
    """The day, and the speaker unless that is the owner."""
    turn: int
    """Without dates each turn has a line of its own. With them this is 0."""


class _Quote(NamedTuple):
    said_at: int
    turn: int
    sentence: int
    line: _LineKey
    text: str


class Told:
    """The statements and memories of one part of a context."""

    def __init__(
        self, known: Knowledge, budget: Budget, *, dated: bool = True, after: "Told | None" = None
    ) -> None:
        """It repeats nothing of the part that it comes `after`."""
        self._known, self._budget, self._dated = known, budget, dated
        self._statements = known.statements
        self._lines: dict[_LineKey, list[_Quote]] = {}
        self._hits: dict[int, Hit] = {}
        self._texts: set[tuple[int, str]] = set()
        self._heading = _HEADING if dated else _HEADING_UNDATED
        self._memory_rows: set[int] = set(after._memory_rows) if after else set()
        self.sentences: set[int] = set(after.sentences) if after else set()
        self.memories = Section("Memories:", budget)
        self._sources_left = _WITH_SOURCES * dated

    def has(self, number: int) -> bool:
        statements = self._statements
        if number < statements.said:
            return statements.sentence.item(number) in self.sentences
        return statements.row.item(number) in self._memory_rows

    def add_memory(self, ranked: Ranked, why: str, *, cut: bool = False) -> bool:
        if ranked.row in self._memory_rows or ranked.row in self._known.disowned:
            return True
        space, question = self._known.space, self._known.question
        hit = memory_hit(space, ranked, question)
        memory = space.state.memories.in_order[ranked.row].memory
        line = memory_line(memory, hit, question.zone, dated=self._dated)
        others = self._known.conflicting(ranked.row)[:_MOST_CONFLICTS]
        for row in others:
            line += f"\n{conflict_line(space.state.memories.in_order[row].memory)}"
        parts = (
            memory.rationale,
            memory.cause,
            memory.fix,
            *memory.rejected_options,
            *memory.steps,
        )
        withheld = self._known.avoided.is_in("\n".join(filter(None, (hit.text, *parts))))
        if withheld or not self.memories.add(line, cut=cut):
            self._budget.note(hit, hit.text, AVOIDED if withheld else NO_ROOM, included=False)
            return False
        self._memory_rows.update([ranked.row, *others])
        self._budget.used(hit, hit.text, why)
        self._add_source(ranked)
        return True

    def _add_source(self, ranked: Ranked) -> None:
        """The first few extracted memories come with the user's words, in case the model erred."""
        known, statements = self._known, self._statements
        if not self._sources_left:
            return
        quotes = {
            sentence: (self._hit(sentence, ranked.score), text)
            for sentence in statements.derived(Drawn).sentences_of(ranked.row)
            if sentence not in self.sentences
            and known.turns[known.space.sentences.turn.values.item(sentence)]
            and not known.avoided.is_in(text := statements.sentence_text(sentence))
        }
        if quotes and self._keep([self._quote(each, *said) for each, said in quotes.items()]):
            self._sources_left -= 1
            self.sentences.update(quotes)
            for hit, text in quotes.values():
                self._budget.used(hit, text, "A memory that is given was drawn from it.")

    def add(self, number: int, why: str, score: float = 0, topic: int | None = None) -> bool:
        """Add a statement together with its successors, or add none of them.

        If it is wanted for only one `topic`, what has become of its others is left out.
        """
        statements = self._statements
        if self.has(number):
            return True
        if number >= statements.said:
            ranked = Ranked(statements.row.item(number), 0, {"score": score})
            entry = self._known.space.state.memories.in_order[ranked.row]
            # The model that wrote a memory also ends it, so its successors need no guessing.
            if (added := self.add_memory(ranked, why)) and not is_extracted(entry.memory):
                self.add_successors(number)
            return added
        # What a model drew from a statement says the same in fewer words, and stands on its own.
        drawn = [Ranked(row, 0, {"score": score}) for row in self._known.drawn_from(number)]
        if drawn and not any(map(self._is_avoided, drawn)):
            return [self.add_memory(ranked, why) for ranked in drawn].count(False) == 0
        text = statements.text(number)
        if (repeat := (statements.speaker.item(number), canonical_text(text))) in self._texts:
            return True
        if self._known.is_withheld(number):
            return self.leave_out(number, AVOIDED)
        if (
            count_tokens(text) >= self._budget.left
            or not self._add_later_memories(number)
            or not self._add_together({number: why} | self._successors(number, topic), score)
        ):
            return self.leave_out(number, NO_ROOM)
        self._texts.add(repeat)
        return True

    def _is_avoided(self, ranked: Ranked) -> bool:
        entry = self._known.space.state.memories.in_order[ranked.row]
        return self._known.avoided.is_in(entry.memory.text)

    def add_successors(self, number: int) -> bool:
        return self._add_later_memories(number) and self._add_together(self._successors(number), 0)

    def _add_later_memories(self, number: int) -> bool:
        """A correction is often made with `remember`, and not in a conversation."""
        statements, entries = self._statements, self._known.space.state.memories.in_order
        later = [n for n in self._known.successors(number)[:2] if n >= statements.said]
        found = [Ranked(statements.row.item(n), 0, {}) for n in later]
        return all(
            self.add_memory(ranked, _REPLACES)
            for ranked in found
            if not is_extracted(entries[ranked.row].memory) and not self._is_avoided(ranked)
        )

    def lines_for(self, number: int) -> int:
        """Count a statement and the successors that would have to be added with it."""
        return 1 + len(self._successors(number))

    def add_part(self, number: int, part: str, why: str) -> None:
        """Add only a part of a statement. The whole may still be added elsewhere."""
        sentence = self._statements.sentence.item(number)
        hit = self._hit(sentence, 0)
        if self._keep([self._quote(sentence, hit, part)]):
            self._budget.used(hit, part, why)

    def leave_out(self, number: int, why: str) -> bool:
        """Note why a statement is not given, if that was asked."""
        statements, known = self._statements, self._known
        if self._budget.reasons is not None:
            ranked = Ranked(statements.row.item(number), 0, {})
            hit = (turn_hit if number < statements.said else memory_hit)(
                known.space, ranked, known.question
            )
            self._budget.note(hit, statements.text(number), why, included=False)
        return False

    def _hit(self, sentence: int, score: float) -> Hit:
        space = self._known.space
        if (row := space.sentences.turn.values.item(sentence)) not in self._hits:
            ranked = Ranked(row, 0, {"score": score})
            self._hits[row] = turn_hit(space, ranked, self._known.question, excerpt=False)
        return self._hits[row]

    def _successors(self, number: int, topic: int | None = None) -> dict[int, str]:
        known, chain = self._known, [number]
        for each in chain:
            later = known.successors(each, topic)[: 2 if each == number else 1]
            chain += [n for n in later if n not in chain][: _MOST_TOGETHER - len(chain)]
        said = (n for n in chain[1:] if n < self._statements.said)
        new = (n for n in said if not self.has(n) and not known.is_withheld(n))
        return dict.fromkeys(new, _REPLACES)

    def _quote(self, sentence: int, hit: Hit, text: str) -> _Quote:
        turns = self._known.space.turns
        row = self._known.space.sentences.turn.values.item(sentence)
        assert hit.at
        label = [day(hit.at, self._known.question.zone)] if self._dated else []
        if not self._statements.owners[turns.speaker.codes.values.item(row)]:
            label.append(name_for_prompt(hit.speaker or ""))
            self._heading = _HEADING_WITH_OTHERS
        line = _LineKey(" ".join(label) + ":", 0) if label else _LineKey("-", row)
        note = outdated_note(self._known.about_passage(hit, text))
        text = for_prompt(self._known.avoided.without_names(text) + note)
        return _Quote(
            turns.said_at.values.item(row), turns.first.values.item(row), sentence, line, text
        )

    def _keep(self, quotes: list[_Quote]) -> bool:
        new = {quote.line for quote in quotes} - self._lines.keys()
        needed = sum(count_tokens(f" {GAP} {quote.text}") for quote in quotes)
        needed += sum(cost(line.label) - 1 for line in new)
        if not self._budget.spend(needed + (0 if self._lines else _HEADING_TOKENS)):
            return False
        for quote in quotes:
            self._lines.setdefault(quote.line, []).append(quote)
        return True

    def _add_together(self, reasons: dict[int, str], score: float) -> bool:
        statements, known, whys = self._statements, self._known, {}
        for number, why in reasons.items():
            whys[statements.sentence.item(number)] = why
            # What comes before a wish never to hear of somebody is about them.
            earlier = None if known.avoided.is_wish(number) else known.antecedent(number)
            if earlier is not None and earlier not in self.sentences:
                text = statements.sentence_text(earlier)
                if count_tokens(text) <= _ANTECEDENT_TOKENS and not known.avoided.is_in(text):
                    whys.setdefault(earlier, "The next statement cannot be understood without it.")
        found = [(each, self._hit(each, score), statements.sentence_text(each)) for each in whys]
        if found and not self._keep([self._quote(*each) for each in found]):
            return False
        self.sentences.update(whys)
        for sentence, hit, text in found:
            self._budget.used(hit, text, whys[sentence])
        return True

    def text(self) -> str:
        lines = [self._heading]
        for quotes in sorted(map(sorted, self._lines.values())):
            parts = [quotes[0].line.label]
            for before, quote in zip([None, *quotes], quotes, strict=False):
                if before and (before.turn, before.sentence + 1) != (quote.turn, quote.sentence):
                    parts.append(GAP)
                parts.append(quote.text)
            lines.append(" ".join(parts))
        return "\n".join(lines) if self._lines else ""
