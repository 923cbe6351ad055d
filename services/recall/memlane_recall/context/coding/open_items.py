"""Finds the work that a conversation left open, and that no later exchange has taken up."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from memlane_core.capture import work
from memlane_core.capture.narration import closing_question, left_open, subject_of
from memlane_core.text.terms import stems
from memlane_recall.context.coding.work_history import Exchange, WorkHistory

_EXCHANGES_READ = 30
_READ_CHARACTERS = 2_000
# The share of an item's words that a later exchange must repeat, if it changed no file of the item.
_REPEATED_SHARE = 0.6


class OpenItems:
    def __init__(self, history: WorkHistory) -> None:
        self._history = history
        self._later: list[tuple[set[str], list[set[str]]]] = []
        """The words of each exchange that has been read, and of each file that it changed."""

    def _text(self, row: int | None) -> str:
        return "" if row is None else self._history.turns.text[row]

    def _is_taken_up(self, item: str) -> bool:
        words = set(stems(subject_of(item)))
        return any(
            len(words & said) >= _REPEATED_SHARE * len(words)
            or any(name and name <= words for name in files)
            for said, files in self._later
        )

    def _read(self, exchange: Exchange) -> list[str]:
        answer = self._text(exchange.answer)
        items = left_open(answer)
        still_open = [item for item in items if not self._is_taken_up(item)]
        # A question about an item does not settle it, and neither does a request with no answer.
        if exchange.answer is not None:
            prompt = self._text(exchange.prompt)[:_READ_CHARACTERS]
            said = "" if prompt.endswith("?") else f"{prompt} {answer[:_READ_CHARACTERS]}"
            changed = self._history.facts(exchange.work)[work.CHANGED]
            files = [set(stems(PurePosixPath(path).stem)) for path in changed]
            self._later.append((set(stems(said)), files))
        return still_open

    def of(self, exchanges: Sequence[Exchange]) -> list[str]:
        """Return one conversation's open items. Call this for the latest conversation first."""
        last = exchanges[-1]
        work_rows = (each.work for each in exchanges[::-1] if each.work is not None)
        facts = self._history.facts(next(work_rows, None))
        items = [*facts[work.OPEN], *(f"`{command}` failed" for command in facts[work.FAILING])]
        if last.answer is None:
            items.append("the last request got no final answer")
        items += closing_question(self._text(last.answer))
        for exchange in exchanges[::-1][:_EXCHANGES_READ]:
            items += self._read(exchange)
        return [item.removesuffix(".") for item in dict.fromkeys(items)]
