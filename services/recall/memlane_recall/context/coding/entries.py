"""Writes entries about past work: a dated line, and under it what was asked and concluded."""

from collections.abc import Mapping

from memlane_core.capture.narration import gist
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.sentences import sentence_spans, without_code
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.coding.work_history import Exchange, WorkHistory
from memlane_recall.context.excerpts import excerpt
from memlane_recall.context.lines import GAP, weekday_and_day
from memlane_recall.ranking.query import Ranked
from memlane_recall.search.hits import turn_hit

_PROMPT_CHARACTERS = 4_000
_SHORT_ANSWER_CHARACTERS = 100
_LEAST_TOKENS = 45
_CHOICES = 4


class Entries:
    def __init__(
        self,
        history: WorkHistory,
        budget: Budget,
        heading: str,
        why: str,
        worth: Mapping[int, float] | None = None,
    ) -> None:
        """A long text is cut to the sentences with the terms in `worth`, or else to its start."""
        self._turns, self._known = history.turns, history.known
        self._why, self._worth = why, worth or {}
        self.section = Section(heading, budget)

    def begin(self, exchanges: list[Exchange], about: str = "") -> bool:
        """Start an entry with its day and branch, if there is room for more than that."""
        rows = [row for each in exchanges for row in each.rows]
        if not rows or self.section.room() < _LEAST_TOKENS:
            return False
        branches = (self._turns.metadata(row).get("branch") for row in reversed(rows))
        branch = str(next(filter(None, branches), ""))
        labels = (about, branch and f"branch {name_for_prompt(branch)}")
        said_on = weekday_and_day(self._turns.time(max(rows)), self._known.question.zone)
        return self.section.add(f"[{said_on}] {', '.join(filter(None, labels))}".rstrip())

    def line(self, label: str, text: str, tokens: int, row: int) -> None:
        text = cut_to_tokens(" ".join(text.split()), tokens)
        if not text or self._known.avoided.is_in(text):
            return
        if self.section.add(f"- {label}: {for_prompt(text)}"):
            space, question = self._known.space, self._known.question
            hit = turn_hit(space, Ranked(row, 0, {}), question, excerpt=False)
            self.section.budget.used(hit, text, self._why)

    def _passage(self, label: str, text: str, tokens: int, row: int) -> None:
        shown = excerpt(text, self._worth, tokens)
        # Whole sentences can leave most of the room unused.
        is_scant = not self._worth and len(shown) < min(len(text), tokens)
        self.line(label, text if is_scant else shown, tokens, row)

    def asked(self, label: str, exchange: Exchange, tokens: int, *, matched: bool = False) -> None:
        """Give a prompt's start, which says what it is about, and more if it `matched`."""
        if (row := exchange.prompt) is not None:
            text = self._turns.text[row][:_PROMPT_CHARACTERS].replace("\\\n", "\n")
            text = without_code(text).strip() or text
            end = next((end for _, end in sentence_spans(text)), 0)
            if matched and count_tokens(text) > tokens:
                start = cut_to_tokens(text[:end], tokens // 2)
                text = f"{start} {GAP} {excerpt(text[end:], self._worth, tokens // 2)}"
            self.line(label, text, tokens + 2, row)

    def chosen(self, exchanges: list[Exchange], tokens: int) -> None:
        if rows := [row for each in exchanges for row in each.choices][-_CHOICES:]:
            said = ((self._turns.role_of(row), self._turns.text[row]) for row in rows)
            parts = (
                f"The user chose: {cut_to_tokens(text, tokens)}."
                if role == "user"
                else cut_to_tokens(text, tokens // 2)
                for role, text in said
            )
            self.line("Question", " ".join(parts), 2 * tokens + 10, rows[-1])

    def concluded(self, exchange: Exchange, tokens: int, finding: int | None = None) -> None:
        """Give the final answer. Before one as short as "Done." comes what was found on the way."""
        whole = "" if exchange.answer is None else self._turns.text[exchange.answer]
        answer = gist(whole)
        if finding is None and len(answer) < _SHORT_ANSWER_CHARACTERS and exchange.findings:
            finding = exchange.findings[-1]
        if finding is not None:
            self._passage("Found", gist(self._turns.text[finding]), tokens, finding)
        if exchange.answer is not None:
            self._passage("Concluded", answer or whole, tokens, exchange.answer)
