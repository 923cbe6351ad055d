"""The spaces that this replica holds, kept current by following the log."""

import asyncio
import math
import time
from array import array
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from nats.aio.msg import Msg

from memlane.errors import Unavailable
from memlane_core.index import vectors
from memlane_core.log.records import Stored, change_types
from memlane_core.log.stream import Cursor, Log, is_notice
from memlane_recall.index.loading import Loader
from memlane_recall.index.space import SpaceIndex
from memlane_schemas import subjects

Result = TypeVar("Result")

# With more than this queued, it is cheaper to load the space again when it is next asked for.
_QUEUED_BYTES = 32 << 20
_FOLD_BYTES = 1 << 20
# Below these sizes, handing work to a thread takes longer than the work.
_INLINE_BYTES = 20_000
_INLINE_ROWS = 20_000
_FOLLOWER_SECONDS = 0.25
_QUIET_SECONDS = 0.25
_TEXTS_PER_SECOND = 1500
_CHECK_SECONDS = 30
_LOADS = 3
_TALKING_SECONDS = 600
_TAKES_AWAY = ("turns.cooled.", "erasure.")


def _is_small(space: SpaceIndex) -> bool:
    return len(space.turns) + len(space.memories) < _INLINE_ROWS


@dataclass(frozen=True)
class LockedSpace:
    """A space whose lock is held, with the position that its index has reached."""

    space: SpaceIndex
    position: int
    complete: bool

    async def compute(self, work: Callable[[], Result]) -> Result:
        return work() if _is_small(self.space) else await asyncio.to_thread(work)


@dataclass
class _Held:
    space: SpaceIndex
    loading: asyncio.Task[None]
    nbytes: int = 0
    heard: float = field(default_factory=time.monotonic)
    checked: float = field(default_factory=time.monotonic)
    asked: float = -math.inf
    missed: bool = False
    """A turn may have been restated, and its original deleted, just as it was to be read."""
    followed: "array[int]" = field(default_factory=lambda: array("q"))
    """The sequences of the messages that have been queued since it was loaded."""

    @property
    def is_talking(self) -> bool:
        return time.monotonic() - self.asked < _TALKING_SECONDS

    def has_seen(self, sequence: int) -> bool:
        place = bisect_left(self.followed, sequence)
        return sequence in self.followed[place : place + 1]


def _outdates(stored: Stored, held: _Held) -> bool:
    """Tell whether a message removes something, as erasure and cooling do.

    The index must then be reloaded.
    """
    if is_notice(stored):
        # Turns are screened as they are folded, so a restatement of them says nothing new,
        # unless the original was deleted before this replica could read it.
        return stored.lane != "turns" or not held.has_seen(stored.replaces or 0)
    return any(name.startswith(_TAKES_AWAY) for name in change_types(stored))


class SpaceCache:
    def __init__(self, log: Log, loader: Loader, head: int, limit_bytes: int) -> None:
        self._log = log
        self._loader = loader
        self._cursor = Cursor(head)
        self._limit_bytes = limit_bytes
        self._held: OrderedDict[str, _Held] = OrderedDict()
        self._nbytes = 0
        self._behind: asyncio.Queue[_Held] = asyncio.Queue()

    @property
    def position(self) -> int:
        """How far this replica has followed the log."""
        return self._cursor.position

    async def follow(self) -> None:
        """Queue each message for its space. Nothing is parsed for a space that nobody asks."""
        async with aclosing(self._log.read(after=self._cursor.position, follow=True)) as messages:
            async for stored in messages:
                self._loader.checkpoints.note(stored)
                if held := self._held.get(stored.space):
                    held.space.unfolded.append(stored)
                    held.followed.append(stored.sequence)
                    self._queued(held, len(stored.data))
                    if _outdates(stored, held):
                        held.missed = stored.lane == "turns"
                        self._drop(stored.space)
                    elif held.is_talking and held.space.queued_bytes >= _INLINE_BYTES:
                        self._behind.put_nowait(held)
                self._cursor.advance(stored.sequence)

    async def keep_up(self) -> None:
        """Fold an import as it arrives in a space that is in use, to keep its answers quick."""
        while held := await self._behind.get():
            space = held.space
            async with space.lock:
                if space.unfolded and self._held.get(space.name) is held:
                    # After a failure the space is loaded again, by a request that can report it.
                    with suppress(Exception):
                        await self._absorb(held, self._cursor.position, deadline=0)
                        self._weigh(held, space.nbytes)
            del held, space  # An index that has been dropped must not be kept while this waits.

    async def load_latest_space(self) -> None:
        """Load the space that was written last.

        It is the likeliest to be asked for, and a large one takes seconds to load.
        """
        with suppress(Exception):  # A request for the space meets the same failure and reports it.
            if (last := await self._log.find(subjects.LOG)) and subjects.is_space(last.space):
                held = await self._hold(last.space)
                self._weigh(held, held.space.nbytes)

    async def hear_vectors(self, message: Msg) -> None:
        if held := self._held.get(message.subject.rpartition(".")[2]):
            held.space.announced.append(batch := vectors.from_bytes(message.data))
            held.heard = time.monotonic()
            held.space.news.set()
            self._queued(held, batch.nbytes)
            await self._get_ready(held)

    async def _get_ready(self, held: _Held) -> None:
        """Fold an active conversation now, so that its next question need not wait."""
        space = held.space
        if held.is_talking and space.queued_bytes < _INLINE_BYTES and not space.lock.locked():
            async with space.lock:
                await self._absorb(held, self._cursor.position, math.inf)
                if _is_small(space):
                    space.renew_statements()

    def _queued(self, held: _Held, size: int) -> None:
        held.space.queued_bytes += size
        if held.space.queued_bytes > _QUEUED_BYTES and held.loading.done():
            self._drop(held.space.name)
        else:
            self._weigh(held, held.nbytes + size)

    def _drop(self, name: str) -> None:
        if held := self._held.pop(name, None):
            self._nbytes -= held.nbytes

    def _weigh(self, held: _Held, nbytes: int) -> None:
        if self._held.get(held.space.name) is held:
            self._nbytes += nbytes - held.nbytes
            held.nbytes = nbytes
        while self._nbytes > self._limit_bytes and len(self._held) > 1:
            self._drop(next(iter(self._held)))

    async def _load(self, space: SpaceIndex, until: int) -> None:
        await self._loader.load(space, until)
        # The follower must hear of any restatement that overtook the load.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._cursor.reach(await self._log.head()), _FOLLOWER_SECONDS)

    async def _hold(self, name: str) -> _Held:
        for _ in range(_LOADS):
            if not (held := await self._hold_once(name)).missed:
                break
        return held

    async def _hold_once(self, name: str) -> _Held:
        if (held := self._held.get(name)) is None:
            space = SpaceIndex(name)
            loading = asyncio.create_task(self._load(space, self._cursor.position))
            held = self._held[name] = _Held(space, loading)
        self._held.move_to_end(name)
        try:
            await asyncio.shield(held.loading)
        except Exception:
            if self._held.get(name) is held:
                self._drop(name)
            raise
        return held

    @asynccontextmanager
    async def read(
        self, name: str, head: int, wait: float, *, vectors: bool
    ) -> AsyncIterator[LockedSpace]:
        """Wait up to `wait` seconds for a space to have every write up to `head`, and lock it."""
        if self._cursor.position < head:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._cursor.reach(head), max(wait, _FOLLOWER_SECONDS))
        followed = self._cursor.position
        held = await self._hold(name)
        held.asked = time.monotonic()
        space, deadline = held.space, held.asked + wait
        while True:
            async with space.lock:
                position = await self._absorb(held, followed, deadline)
                missing = len(space.missing_digests()) if vectors else 0
                if missing and time.monotonic() - held.heard > _QUIET_SECONDS:
                    missing = await self._look_in_lance(held)
                left = deadline - time.monotonic()
                if not missing or missing > left * _TEXTS_PER_SECOND:
                    self._weigh(held, space.nbytes)
                    yield LockedSpace(space, position, position >= head and not missing)
                    return
            with suppress(TimeoutError):
                await asyncio.wait_for(space.news.wait(), min(left, _QUIET_SECONDS))

    @asynccontextmanager
    async def read_rows(self, name: str) -> AsyncIterator[LockedSpace]:
        """Lock a fully current space, for replies that cannot say that they are incomplete."""
        async with self.read(name, await self._log.head(), 20, vectors=False) as reading:
            if not reading.complete:
                raise Unavailable("Recall is still catching up with the log.")
            yield reading

    async def _absorb(self, held: _Held, followed: int, deadline: float) -> int:
        """Fold what is queued up to `followed`, and return the position that the index has."""
        space = held.space
        while space.unfolded and space.unfolded[0].sequence <= followed:
            messages, size = [], 0
            while space.unfolded and space.unfolded[0].sequence <= followed and size < _FOLD_BYTES:
                messages.append(space.unfolded.popleft())
                size += len(messages[-1].data)
            space.queued_bytes -= size
            held.heard = time.monotonic()  # The vectors of these messages are on their way.
            try:
                if size < _INLINE_BYTES:
                    space.fold(messages)
                else:
                    await asyncio.to_thread(space.fold, messages)
            except BaseException:
                self._drop(space.name)  # The index is only half updated.
                raise
            if space.unfolded and time.monotonic() > deadline:
                followed = min(followed, space.unfolded[0].sequence - 1)
        batches = list(space.announced)
        space.announced.clear()
        space.news.clear()
        space.queued_bytes -= sum(batch.nbytes for batch in batches)
        space.take_vectors(batches)
        return followed

    async def _look_in_lance(self, held: _Held) -> int:
        """Fetch missing vectors from Lance. Announcements are not stored, so one can be missed."""
        await self._loader.fetch_vectors(held.space)
        held.heard = now = time.monotonic()
        missing = len(held.space.missing_digests())
        if missing and now - held.checked > _CHECK_SECONDS:
            held.checked = now
            await self._loader.ask_for_check(held.space.name)
        return missing
