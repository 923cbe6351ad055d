"""What was asked, concluded and done in a project's conversations, for one request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from memlane_core.base.arrays import Ints
from memlane_core.capture import work
from memlane_core.capture.identity import THREAD_PREFIXES
from memlane_core.domain.projects import SEPARATOR, short_name
from memlane_recall.context.knowledge import Knowledge

_WORK_TURNS = 400
_INTERRUPTIONS = 3
_FILE_NAME = re.compile(r"[\w./\\-]{3,300}")


@dataclass
class Exchange:
    """The rows of a prompt and of what followed it."""

    prompt: int | None = None
    choices: list[int] = field(default_factory=list)
    findings: list[int] = field(default_factory=list)
    answer: int | None = None
    work: int | None = None

    @property
    def rows(self) -> list[int]:
        rows = (self.prompt, *self.choices, *self.findings, self.answer, self.work)
        return [row for row in rows if row is not None]


class WorkHistory:
    def __init__(self, known: Knowledge) -> None:
        self.known, self.turns = known, known.space.turns
        in_project = self.turns.project.codes.values != 0
        self._spoken = known.turns & in_project & (self.turns.said_at.values <= known.question.now)

    @property
    def project_name(self) -> str:
        return short_name((self.known.question.project or "").partition(SEPARATOR)[0])

    def is_in_project(self, row: int) -> bool:
        return bool(self._spoken[row])

    def _latest_first(self, rows: Ints) -> Ints:
        return rows[np.lexsort((rows, self.turns.said_at.values[rows]))[::-1]]

    def threads(self) -> Iterator[str]:
        """Yield the project's threads, latest first."""
        codes, left = self.turns.thread.codes.values, np.flatnonzero(self._spoken)
        while len(left):
            latest = left[::-1][np.argmax(self.turns.said_at.values[left[::-1]])]
            yield self.turns.thread[int(latest)] or ""
            left = left[codes[left] != codes[latest]]

    @property
    def is_coding(self) -> bool:
        """Whether the request is for one project, in which a coding agent worked last."""
        in_project = self.known.question.project is not None
        return in_project and next(self.threads(), "").startswith(THREAD_PREFIXES)

    @cached_property
    def work_rows(self) -> Ints:
        """The records of work in the threads that the request may see, latest first."""
        turns, project = self.turns, self.known.question.project
        rows = turns.tagged(work.TAG) & turns.synthetic.values & turns.current()
        rows &= turns.project.seen_from(project) if project else True
        visible = np.zeros(len(turns.thread.names), bool)
        visible[turns.thread.codes.values[self._spoken]] = True
        return self._latest_first(np.flatnonzero(rows & visible[turns.thread.codes.values]))

    def facts(self, row: int | None) -> work.Facts:
        return work.read("" if row is None else self.turns.text[row])

    def _is_hidden(self, row: int) -> bool:
        hidden = self.known.statements.hidden
        return not hidden.isdisjoint(self.known.space.sentences.of_turn(row))

    def exchanges(self, thread: str) -> list[Exchange]:
        """An exchange whose prompt has a hidden statement is left out, since replies repeat it."""
        turns, among, found = self.turns, self._spoken.copy(), [Exchange()]
        among[self.work_rows] = True
        for row in turns.in_order(thread, among).tolist():
            tags, latest = turns.tags(row), found[-1]
            if work.TAG in tags:
                latest.work = row
            elif work.CHOICE_TAG in tags:
                latest.choices.append(row)
            elif turns.role_of(row) == "user":
                found.append(Exchange(row))
            elif work.PROGRESS_TAG in tags:
                latest.findings.append(row)
            else:
                latest.findings += [] if latest.answer is None else [latest.answer]
                latest.answer = row
        shown = (each for each in found if each.rows)
        return [each for each in shown if each.prompt is None or not self._is_hidden(each.prompt)]

    def exchange_and_outcome(self, row: int) -> tuple[Exchange, Exchange] | tuple[None, None]:
        """Return a row's exchange, and the one that ends it if the person interrupted."""
        exchanges = self.exchanges(self.turns.thread[row] or "")
        for number, exchange in enumerate(exchanges):
            if row in exchange.rows:
                following = exchanges[number : number + _INTERRUPTIONS + 1]
                return exchange, next((e for e in following if e.answer is not None), exchange)
        return None, None

    def commands(self) -> dict[str, dict[str, int]]:
        """Return the commands of each kind that have succeeded, latest first, with their rows."""
        found: dict[str, dict[str, int]] = {}
        for row in self.work_rows[:_WORK_TURNS].tolist():
            for label, values in self.facts(row).items():
                for value in reversed(values):
                    found.setdefault(label, {}).setdefault(value, row)
        return found

    def changes_to(self, query: str) -> Iterator[tuple[str, int]]:
        """Yield each change to a file that the query names, as its path and the row of the work."""
        words = {word.replace("\\", "/").rstrip(".").lower() for word in _FILE_NAME.findall(query)}
        names = {word.rpartition("/")[2]: f"/{word.removeprefix('./')}" for word in words}
        for row in self.work_rows[: 10 * _WORK_TURNS].tolist():
            for path in self.facts(row)[work.CHANGED]:
                own = f"/{path.lower()}"
                named = names.get(own.rpartition("/")[2])
                if named and (own.endswith(named) or named.endswith(own)):
                    yield path, row
