"""Loads a space's commits from its checkpoint and the log, and keeps the checkpoint recent."""

import asyncio
import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import aclosing, suppress
from typing import Generic, Protocol, TypeVar

import structlog

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_core.checkpoints import files
from memlane_core.domain.state import State
from memlane_core.log.records import Stored
from memlane_core.log.stream import Log, in_batches
from memlane_core.runtime.child_process import call_once
from memlane_schemas import subjects

logger = structlog.get_logger()
# About 800 commits, which fold in a tenth of a second.
_WORTH_SAVING_BYTES = 512 << 10
_FOLD_BYTES = 1 << 20
# Writers rest this many times as long as they worked, which leaves them a tenth of a core.
_REST = 9
_WRITE_SECONDS = 1800


class Fold(Protocol):
    """What is made of a space's commits. It must be picklable."""

    state: State

    def __init__(self, name: str, /) -> None: ...

    def fold(self, messages: Iterable[Stored], /) -> None: ...


Folded = TypeVar("Folded", bound=Fold)


class Checkpoints(Generic[Folded]):
    def __init__(self, log: Log, home: Home, kind: type[Folded]) -> None:
        self._log = log
        self._folder = files.folder(home, log.id)
        self._kind = kind
        self._package = kind.__module__.partition(".")[0]
        self._code = files.fingerprint(self._package)
        self._unsaved: Counter[str] = Counter()
        self._large: set[str] = set()
        self._due: asyncio.Queue[str] = asyncio.Queue()

    def note(self, stored: Stored) -> None:
        """Count a message, to find the spaces that have outgrown their checkpoints."""
        if stored.lane == "changes" and subjects.is_space(stored.space):
            before = self._unsaved[stored.space]
            # An erasure deletes the checkpoint, so a space that had one needs the next at once.
            lost = stored.form == "erased" and stored.space in self._large
            self._unsaved[stored.space] += _WORTH_SAVING_BYTES if lost else len(stored.data)
            if before < _WORTH_SAVING_BYTES <= self._unsaved[stored.space]:
                self._due.put_nowait(stored.space)

    async def _history(self, space: str, position: int) -> str:
        """Return a hash that changes when the log up to `position` is rewritten or replaced."""
        rewrites = (
            subjects.erased(space),
            subjects.restated(space, "changes"),
            subjects.set_aside(space),
        )
        latest = await asyncio.gather(*map(self._log.last, rewrites))
        last = [(stored.nanoseconds, stored.data) async for stored in self._log.fetch([position])]
        return hashlib.blake2b(repr([latest, last]).encode(), digest_size=16).hexdigest()

    async def _saved(self, space: str, until: int) -> tuple[Folded, int]:
        path = self._folder / f"{space}.{self._package}.checkpoint"
        if path.exists() and (found := await asyncio.to_thread(files.read, path)):
            header, body = found
            usable = header.code == self._code and header.position <= until
            if usable and header.history == await self._history(space, header.position):
                self._large.add(space)
                return await asyncio.to_thread(files.unpickle, body), header.position
        return self._kind(space), 0

    async def load(self, space: str, until: int) -> Folded:
        """Fold a space's commits up to `until`. The work is done in threads."""
        folded, after = await self._saved(space, until)
        await self._fold(folded, space, after, until)
        # An erasure that is under way may have deleted commits that the checkpoint still holds.
        if after and folded.state.erasures.unfinished:
            await self._fold(folded := self._kind(space), space, 0, until)
        return folded

    async def _fold(self, folded: Folded, space: str, after: int, until: int) -> None:
        if self._unsaved[space] < _WORTH_SAVING_BYTES:
            del self._unsaved[space]  # they are about to be counted again
        async with aclosing(self._log.read(space, "changes", after=after, until=until)) as commits:
            async for batch in in_batches(commits, "changes", _FOLD_BYTES):
                for stored in batch:
                    self.note(stored)
                await asyncio.to_thread(folded.fold, batch)

    async def save(self, space: str) -> None:
        """Write a checkpoint.

        Its draft file is made before the log is read, so that an erasure which ends later deletes
        it.
        """
        self._folder.mkdir(parents=True, exist_ok=True)
        for older in self._folder.glob(f"{space}.{self._package}.*.draft"):
            older.unlink(missing_ok=True)
        draft = self._folder / f"{space}.{self._package}.{os.getpid()}.draft"
        with draft.open("wb") as file:
            position = await self._log.last(subjects.log_of(space, "changes"))
            history = await self._history(space, position)
            header = files.Header(code=self._code, position=position, history=history)
            files.write(file, header, await self.load(space, position))
        with suppress(FileNotFoundError):
            draft.replace(self._folder / f"{space}.{self._package}.checkpoint")

    async def keep(self) -> None:
        """Keep writing checkpoints. A child process does it, so live states need not pause."""
        kind = f"{self._kind.__module__}:{self._kind.__qualname__}"
        while space := await self._due.get():
            del self._unsaved[space]
            self._large.add(space)
            started = time.monotonic()
            try:
                async with asyncio.timeout(_WRITE_SECONDS):
                    await call_once(
                        "memlane_core.checkpoints.writer", {"space": space, "fold": kind}
                    )
            except (MemlaneError, TimeoutError) as error:
                logger.warning("could not write a checkpoint", space=space, reason=repr(error))
            await asyncio.sleep(min(_REST * (time.monotonic() - started), 60))
