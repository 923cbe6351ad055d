"""Finds the event that hangs or kills a worker, and has it set aside.

Work on an event is done inside `working_on`, which notes the event in a small mapped file. The
file outlives the process, so the next worker on this host sees what each death interrupted.
"""

import asyncio
import mmap
import os
import signal
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import nats.errors
import structlog
from filelock import FileLock, Timeout

from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_core.log.stream import Log

logger = structlog.get_logger()
SOME_EVENT = 0
"""In place of a sequence, for work on many events at once."""
EVENT_SECONDS = 15
"""The seconds of CPU time after which a worker counts as hung on one event."""
# A process can die for reasons of its own, but not three times in a row at the same event.
_DEATHS = 3
_NOTE_BYTES = 128
_KEPT_SECONDS = 86_400
# These say nothing about the event.
_OUTSIDE_FAILURES = (MemlaneError, MemoryError, OSError)


@dataclass(eq=False)
class _Work:
    space: str
    sequence: int
    stage: str
    allowance: int
    """As a multiple of the time limit."""
    seconds: int = 0


class _Notes:
    """A note is `space sequence stage weight`. While its worker lives, it is locked."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.running: list[_Work] = []
        self.suspect_spaces: set[str] = set()
        self.earlier: defaultdict[tuple[str, int, str], set[Path]] = defaultdict(set)
        """The notes of dead workers, by space, sequence and stage."""
        self.failed = False
        self._changing = threading.Lock()
        own = folder / uuid.uuid4().hex
        self._alive = FileLock(f"{own}.lock", thread_local=False)
        self._alive.acquire()
        with own.with_suffix(".note").open("w+b") as file:
            file.write(b" " * _NOTE_BYTES)
            file.flush()
            self._mapped = mmap.mmap(file.fileno(), _NOTE_BYTES)

    def change(self, work: _Work, *, running: bool) -> None:
        """Note the work that began last, since nothing can begin after work that freezes us."""
        with self._changing:
            (self.running.append if running else self.running.remove)(work)
            last = self.running[-1] if self.running else None
            note = f"{last.space} {last.sequence} {last.stage} 1" if last else ""
            self._mapped[:] = note.encode()[:_NOTE_BYTES].ljust(_NOTE_BYTES)

    def close(self) -> None:
        """Clear the note, so that an orderly stop is not blamed on the event in hand."""
        with self._changing:
            self._mapped[:] = b" " * _NOTE_BYTES
            self._mapped = mmap.mmap(-1, _NOTE_BYTES)

    def blame(self, work: _Work) -> None:
        """Record a failure that is certainly this event's, so that it need not happen again."""
        self.suspect_spaces.add(work.space)
        with suppress(OSError):
            note = self.folder / f"{uuid.uuid4().hex}.note"
            note.write_text(f"{work.space} {work.sequence} {work.stage} {_DEATHS}")
            self.failed = True

    def acquit(self, work: _Work) -> None:
        """Delete the notes of earlier deaths during this work, since it has now succeeded."""
        for note in self.earlier.pop((work.space, work.sequence, work.stage), ()):
            with suppress(OSError):
                note.unlink()

    def of_dead_workers(self) -> dict[tuple[str, int], list[tuple[Path, int]]]:
        """Collect dead workers' notes by space and sequence, and delete blank and old ones."""
        found = defaultdict(list)
        for note in self.folder.glob("*.note"):
            lock = note.with_suffix(".lock")
            with suppress(Timeout, OSError):
                with FileLock(lock, timeout=0):
                    recent = time.time() - note.stat().st_mtime < _KEPT_SECONDS
                    match note.read_text(errors="replace").split():
                        case [space, at, stage, weight] if recent and (at + weight).isdecimal():
                            found[space, int(at)].append((note, int(weight)))
                            if int(at) != SOME_EVENT and int(weight) < _DEATHS:
                                self.earlier[space, int(at), stage].add(note)
                        case _:
                            note.unlink()
                lock.unlink()
        return found


_notes: _Notes | None = None


@contextmanager
def working_on(space: str, sequence: int, stage: str, *, allowance: int = 1) -> Iterator[None]:
    """Note an event while code that does not await works on it, if there is a watchdog."""
    if (notes := _notes) is None:
        yield
        return
    notes.change(work := _Work(space, sequence, stage, allowance), running=True)
    try:
        yield
    except Exception as error:
        if not isinstance(error, _OUTSIDE_FAILURES):
            notes.blame(work)
        raise
    else:
        notes.acquit(work)
    finally:
        notes.change(work, running=False)


def suspects(space: str) -> bool:
    """Tell whether a space's events should be worked on one by one, to find the faulty one."""
    return _notes is not None and space in _notes.suspect_spaces


class Watchdog:
    def __init__(self, log: Log, home: Home, worker: str) -> None:
        global _notes
        self._log = log
        _notes = self._notes = _Notes(home.run / "working-on" / log.id / worker)

    async def review(self) -> None:
        """Set aside each event that has stopped a worker often enough. Call it before folding."""
        self._notes.failed = False
        for (space, sequence), notes in self._notes.of_dead_workers().items():
            if sequence == SOME_EVENT:
                self._notes.suspect_spaces.add(space)
            elif sum(weight for _, weight in notes) >= _DEATHS:
                logger.error("setting aside what stops a worker", space=space, position=sequence)
                await self._log.set_aside(space, sequence)
                for note, _ in notes:
                    note.unlink(missing_ok=True)

    async def run(self) -> None:
        try:
            while True:
                # A hang that holds the interpreter keeps this timer from being set again, and its
                # signal ends the process. It counts CPU time, so a pause or a busy host does not.
                signal.setitimer(signal.ITIMER_PROF, EVENT_SECONDS + (os.cpu_count() or 1))
                await asyncio.sleep(1)
                self._stop_if_overdue()
                if self._notes.failed:
                    try:
                        await self.review()
                    except (MemlaneError, nats.errors.Error):
                        self._notes.failed = True
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._notes.close()

    def _stop_if_overdue(self) -> None:
        """End the process if work in a thread is overdue, since a thread cannot be stopped.

        Such work is timed by the clock and not by CPU time, so its limit is higher.
        """
        for work in list(self._notes.running):
            work.seconds += 1
            if work.seconds > 5 * EVENT_SECONDS * work.allowance:
                logger.error("an event takes too long", space=work.space, position=work.sequence)
                self._notes.blame(work)
                os.kill(os.getpid(), signal.SIGKILL)
