"""Pages through a list with cursors that neither later writes nor erasures can move.

A cursor names the gap between two items by their identities. If both are gone, it falls back on
the rank that one of them had. Items of that rank may then come again, but none is skipped.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from memlane.errors import InvalidRequest
from memlane_core.base.hashing import digest
from memlane_schemas.base import Paged

Item = TypeVar("Item")
View = TypeVar("View", bound=BaseModel)

_BACKWARDS, _FORWARDS = "b", "f"


class Gap(NamedTuple):
    place: int
    """How many items come before it."""
    backwards: bool


@dataclass(frozen=True)
class Listing(Generic[Item]):
    """Items in ascending order of `rank`, which several may share. An erasure changes no rank."""

    items: Sequence[Item]
    rank: Callable[[Item], tuple[int, ...]]
    name: Callable[[Item], str]

    def _mark(self, place: int) -> str:
        item = self.items[place]
        return ".".join(map(str, (digest(self.name(item)), *self.rank(item))))

    def cursor(self, gap: Gap) -> str | None:
        """Return the cursor of a gap, or None at either end."""
        if not 0 < gap.place < len(self.items):
            return None
        direction = _BACKWARDS if gap.backwards else _FORWARDS
        return f"{direction}_{self._mark(gap.place - 1)}_{self._mark(gap.place)}"

    def _of_rank(self, rank: list[int]) -> range:
        wanted, items = tuple(rank), self.items
        return range(
            bisect_left(items, wanted, key=self.rank), bisect_right(items, wanted, key=self.rank)
        )

    def gap(self, cursor: str) -> Gap:
        direction, *marks = cursor.split("_")
        try:
            before, after = ([int(number) for number in mark.split(".")] for mark in marks)
        except ValueError:
            raise InvalidRequest("cursor: must be the `next` of an earlier page") from None
        backwards = direction == _BACKWARDS
        for (name, *rank), offset in ((after, 0), (before, 1)):
            for place in self._of_rank(rank):
                if digest(self.name(self.items[place])) == name:
                    return Gap(place + offset, backwards)
        place = self._of_rank(before[1:]).stop if backwards else self._of_rank(after[1:]).start
        return Gap(place, backwards)

    def take(
        self, gap: Gap, view: Callable[[Item], View], limit: int, room: int
    ) -> tuple[tuple[View, ...], Gap]:
        """Return the items from a gap on, as many as fit, and the gap that follows them."""
        places = range(gap.place)[::-1] if gap.backwards else range(gap.place, len(self.items))
        views: list[View] = []
        left = room * 3 // 4
        for place in places[:limit]:
            shown = view(self.items[place])
            left -= len(to_json(shown))
            if views and left < 0:
                break
            views.append(shown)
        moved = -len(views) if gap.backwards else len(views)
        return tuple(views), Gap(gap.place + moved, gap.backwards)

    def page(
        self, view: Callable[[Item], View], asked: Paged, room: int, *, descending: bool = True
    ) -> tuple[tuple[View, ...], str | None]:
        """Return a page of the items, and the cursor of the next one."""
        first = Gap(len(self.items) if descending else 0, descending)
        views, end = self.take(
            self.gap(asked.cursor) if asked.cursor else first, view, asked.limit, room
        )
        return views, self.cursor(end)
