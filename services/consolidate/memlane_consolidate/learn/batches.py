"""Packs what is unread into batches, each of which is one call to the model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memlane_consolidate.learn.selection import Line
from memlane_core.domain.projects import scope
from memlane_schemas.sleep import Bookmark

_BATCH_TOKENS = 4_500
_BATCH_LINES = 120
_MOST_EARLY, _PIECES_PER_EARLY = 4, 8


class Part(NamedTuple):
    """Consecutive turns of a thread. `first` and `last` include those that are not shown."""

    lines: Sequence[Line]
    first: Bookmark
    last: Bookmark
    early: bool = False
    """It is read ahead of its turn, which does not move its thread's bookmark."""

    @property
    def thread(self) -> str:
        return self.first.turn.thread

    @property
    def tokens(self) -> int:
        return sum(line.tokens for line in self.lines)

    def halves(self) -> list["Part"]:
        """Divide it, unless it has just one new turn. The second half repeats a line as context."""
        new = [place for place, line in enumerate(self.lines) if line.new]
        if len(new) < 2:
            return [self]
        last, next_ = new[len(new) // 2 - 1], new[len(new) // 2]
        earlier, later = self.lines[: last + 1], self.lines[last + 1 :]
        context = [self.lines[0]._replace(new=False)]
        context += [earlier[-1]._replace(new=False)] if last else []
        return [
            self._replace(lines=earlier, last=earlier[-1].turn.bookmark()),
            self._replace(lines=[*context, *later], first=self.lines[next_].turn.bookmark()),
        ]


@dataclass(eq=False)
class Batch:
    """Parts of threads of one project. `room` shrinks when the model's context proves too small."""

    parts: list[Part] = field(default_factory=list)
    room: float = 1

    @property
    def project(self) -> str | None:
        return self.parts[0].lines[-1].turn.project

    @property
    def threads(self) -> set[str]:
        return {part.thread for part in self.parts}

    @property
    def lines(self) -> list[Line]:
        """The lines in the order in which the model reads them, the oldest thread first."""
        parts = sorted(self.parts, key=lambda part: part.lines[-1].turn.at)
        return [line for part in parts for line in part.lines]

    def halves(self, room: float) -> list["Batch"]:
        parts = self.parts if len(self.parts) > 1 else self.parts[0].halves()
        middle = (len(parts) + 1) // 2
        return [Batch(half, room) for half in (parts[:middle], parts[middle:]) if half]


def _fitting(part: Part) -> Iterator[Part]:
    fits = part.tokens <= _BATCH_TOKENS and len(part.lines) <= _BATCH_LINES
    if fits or len(halves := part.halves()) == 1:
        yield part
    else:
        for half in halves:
            yield from _fitting(half)


def with_end_first(parts: Sequence[Part]) -> list[Part]:
    """Repeat the end of a very long thread at its start, so that what is true now is known early.

    The thread must still be read in order, because it has only one bookmark.
    """
    pieces = [piece for part in parts for piece in _fitting(part)]
    count = min(len(pieces) // _PIECES_PER_EARLY, _MOST_EARLY)
    return [*(piece._replace(early=True) for piece in pieces[len(pieces) - count :]), *pieces]


def pack(parts: Iterable[Part]) -> list[Batch]:
    """Fill batches with the parts, keeping those of each thread in their order."""
    batches: list[Batch] = []
    filling: dict[str | None, tuple[int, int, int]] = {}
    latest: dict[str, int] = {}
    for part in (piece for whole in parts for piece in _fitting(whole)):
        project = scope(part.lines[-1].turn.project)
        number, tokens, lines = filling.get(project, (-1, 0, 0))
        tokens, lines = tokens + part.tokens, lines + len(part.lines)
        if number <= latest.get(part.thread, -1) or tokens > _BATCH_TOKENS or lines > _BATCH_LINES:
            number, tokens, lines = len(batches), part.tokens, len(part.lines)
            batches.append(Batch())
        batches[number].parts.append(part)
        filling[project], latest[part.thread] = (number, tokens, lines), number
    return batches
