"""The file in which the supervisor lists its processes, and the locks that show which still run.

Each process holds the lock on a file of its own, and the system releases it however the process
ends. So neither a reused process id nor a change of the clock can mislead a reader.
"""

import fcntl
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from memlane.home import Home, write_private

SUPERVISOR = "supervisor"
SERVER = "nats-server"


class StackProcess(NamedTuple):
    name: str
    pid: int
    lock: str
    """The path of the file that it keeps locked."""
    failures: int = 0
    """How often in a row it has exited soon after starting."""
    killed: bool = False
    """Whether a signal ended it the last time."""

    def is_alive(self) -> bool:
        try:
            with open(self.lock, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def process(self) -> psutil.Process | None:
        """Return the process, or None once it has ended, even if another now has its pid."""
        with suppress(psutil.Error):
            return psutil.Process(self.pid) if self.is_alive() else None
        return None

    def send_signal(self, number: int) -> None:
        if self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _list_file(home: Home) -> Path:
    return home.run / "processes.json"


def _lock_folder(home: Home) -> Path:
    return home.run / "alive"


def new_lock(home: Home, name: str) -> tuple[int, str]:
    """Lock a new empty file, and return its descriptor, for a process to inherit, and its path."""
    _lock_folder(home).mkdir(parents=True, exist_ok=True)
    descriptor, path = tempfile.mkstemp(prefix=f"{name}-", dir=_lock_folder(home))
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor, path


def write(home: Home, members: list[StackProcess]) -> None:
    """Replace the list, and delete the lock files of the processes that are no longer in it."""
    names = [Path(member.lock).name for member in members]
    entries = [member._replace(lock=name) for member, name in zip(members, names, strict=True)]
    write_private(_list_file(home), json.dumps(entries))
    for file in _lock_folder(home).glob("*"):
        if file.name not in names:
            file.unlink(missing_ok=True)


def read(home: Home) -> list[StackProcess]:
    try:
        members = [StackProcess(*entry) for entry in json.loads(_list_file(home).read_bytes())]
    except FileNotFoundError:
        return []
    # The locks are named relative to the home, so that a copy of it does not seem to be running.
    return [member._replace(lock=str(_lock_folder(home) / member.lock)) for member in members]


def living(home: Home, name: str) -> StackProcess | None:
    return next((m for m in read(home) if m.name == name and m.is_alive()), None)
