"""The file in which the supervisor lists its processes, for other commands to read."""

import json
from contextlib import suppress
from typing import NamedTuple

import psutil

from memlane.home import Home, write_private

SUPERVISOR = "supervisor"
SERVER = "nats-server"


class StackProcess(NamedTuple):
    name: str
    pid: int
    born: float
    failures: int = 0
    """How often in a row it has exited soon after starting."""
    killed: bool = False
    """Whether a signal ended it the last time."""

    @classmethod
    def of(cls, name: str, pid: int, failures: int = 0, killed: bool = False) -> "StackProcess":
        return cls(name, pid, _born(psutil.Process(pid)), failures, killed)

    def process(self) -> psutil.Process | None:
        """Return the process, or None once it has ended, even if another now has its pid."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(_born(process) - self.born) < 1 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def _born(process: psutil.Process) -> float:
    # This counts from the boot, because setting the clock moves both times alike.
    return process.create_time() - psutil.boot_time()


def write(home: Home, members: list[StackProcess]) -> None:
    write_private(home.run / "roster.json", json.dumps([psutil.boot_time(), members]))


def read(home: Home) -> list[StackProcess]:
    try:
        booted, members = json.loads((home.run / "roster.json").read_bytes())
    except FileNotFoundError:
        return []
    return [StackProcess(*member) for member in members if abs(booted - psutil.boot_time()) < 60]


def living(home: Home, name: str) -> psutil.Process | None:
    return next((member.process() for member in read(home) if member.name == name), None)
