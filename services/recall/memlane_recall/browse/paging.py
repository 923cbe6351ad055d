"""Pages through a list. Later writes do not move a cursor, so paging skips and repeats nothing."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from memlane.errors import InvalidRequest
from memlane_schemas.base import Paged

Item = TypeVar("Item")
View = TypeVar("View", bound=BaseModel)


def place(asked: Paged) -> int | None:
    try:
        return None if asked.cursor is None else int(asked.cursor)
    except ValueError:
        raise InvalidRequest("cursor: must be the `next` of an earlier page") from None


def page(
    items: Sequence[Item],
    number: Callable[[Item], int],
    view: Callable[[Item], View],
    asked: Paged,
    room: int,
    *,
    descending: bool = True,
) -> tuple[tuple[View, ...], str | None]:
    """Return a page of the items, which are in order of `number`, and the next cursor."""
    start, left = place(asked), room * 3 // 4
    views: list[View] = []
    for item in reversed(items) if descending else items:
        if start is not None and (number(item) > start if descending else number(item) < start):
            continue
        shown = view(item)
        left -= len(to_json(shown))
        if len(views) == asked.limit or (views and left < 0):
            return tuple(views), str(number(item))
        views.append(shown)
    return tuple(views), None
