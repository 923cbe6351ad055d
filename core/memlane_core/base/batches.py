"""Working through many items a few at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, Protocol, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Any: ...


Items = TypeVar("Items", bound=_Sliceable)
Page = TypeVar("Page")


def batched(items: Items, size: int) -> Iterator[Items]:
    """Yield consecutive slices of a list, text or array. Only the last may be shorter."""
    return (items[start : start + size] for start in range(0, len(items), size))


async def pages(ask: Callable[..., Awaitable[Page]], **fields: Any) -> AsyncIterator[Page]:
    """Yield every page of an operation that lists things."""
    page: Any = await ask(**fields)
    yield page
    while page.next:
        page = await ask(**fields, cursor=page.next)
        yield page
