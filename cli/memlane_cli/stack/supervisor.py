"""The process that starts the others, starts them again when they die, and stops them.

It runs no threads, so that it can fork.
"""

import fcntl
import json
import os
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memlane.home import Home
from memlane_cli.fast_imports import import_structlog
from memlane_cli.stack import diagnostics_file, launcher, process_list
from memlane_cli.stack.process_list import SERVER, SUPERVISOR, StackProcess
from memlane_cli.stack.server_watch import ServerWatch
from memlane_core.config import saving
from memlane_core.runtime import platform

ALREADY_RUNNING = 3
_STEADY_SECONDS = 20
_LONGEST_BACKOFF = 5
_LONGEST_BACKOFF_AFTER_SIGNAL = 2
_STOP_SECONDS = 8
_TICK_SECONDS = 0.2
_USING_THE_MODEL = ("consolidate", "scheduler", "gateway", "assistant")


@dataclass
class SupervisedProcess:
    name: str
    command: list[str] | None = None
    """None for a worker."""
    wanted: bool = True
    needs_model: bool = False
    """It runs only while a model is in use."""
    member: StackProcess | None = None
    running: bool = False
    started: float = 0
    due: float = 0
    failures: int = 0
    killed: bool = False

    def reap(self, *, wait: bool = False) -> int | None:
        """If the process has ended, decide when to start it again, and return its exit status."""
        if not (self.running and self.member):
            return None
        pid, status = os.waitpid(self.member.pid, 0 if wait else os.WNOHANG)
        if not pid:
            return None
        now = time.monotonic()
        self.failures = self.failures + 1 if now - self.started < _STEADY_SECONDS else 0
        self.running, self.killed = False, os.WIFSIGNALED(status)
        longest = _LONGEST_BACKOFF_AFTER_SIGNAL if self.killed else _LONGEST_BACKOFF
        self.due = now + min(0.1 * 2 ** min(self.failures, 10), longest)
        return os.waitstatus_to_exitcode(status)

    def is_due(self) -> bool:
        return self.wanted and not self.running and time.monotonic() >= self.due

    def start(self, home: Home, stderr: int | None = None, private: Collection[int] = ()) -> None:
        # The lock is the process's standard input, which any program keeps open and which reads as
        # empty. Workers give their own children another, so the lock ends with the process.
        lock, path = process_list.new_lock(home, self.name)
        try:
            streams = {0: lock} if stderr is None else {0: lock, 2: stderr}
            pid = launcher.start(self.name, self.command, streams, private)
        finally:
            os.close(lock)
        self.member = StackProcess(self.name, pid, path, self.failures, self.killed)
        self.running, self.started = True, time.monotonic()


def stop(members: list[StackProcess], seconds: float = _STOP_SECONDS) -> None:
    """Ask the processes to stop, and kill those that have not within this time."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for member in members:
            member.send_signal(number)
        deadline = time.monotonic() + seconds
        while any(member.is_alive() for member in members) and time.monotonic() < deadline:
            time.sleep(0.02)


def stop_members(members: list[StackProcess]) -> None:
    """Stop the processes, with the server last so that workers can finish their replies."""
    stop([member for member in members if member.name != SERVER])
    stop([member for member in members if member.name == SERVER])


def _warn(event: str, **details: object) -> None:
    import structlog

    structlog.get_logger().warning(event, **details)


class Supervisor:
    def __init__(self, home: Home, children: list[SupervisedProcess], home_lock: int) -> None:
        self._home = home
        self._children = children
        self._server = ServerWatch(home.log)
        lock, path = process_list.new_lock(home, SUPERVISOR)
        self._own = StackProcess(SUPERVISOR, os.getpid(), path)
        self._private = (home_lock, lock, self._server.output, self._server.stderr)
        self._stopping = False

    def run(self) -> None:
        for number in launcher.STOP_SIGNALS:
            signal.signal(number, self._ask_to_stop)
        stop_members(process_list.read(self._home))  # An earlier supervisor may have left some.
        saving.clear_announcement(self._home)
        self._write_list()
        try:
            while not self._stopping:
                if (in_use := saving.announced_model(self._home)) is not None:
                    self._apply_model(in_use)
                for child in self._children:
                    self._tend(child)
                if in_use is not None:
                    saving.clear_announcement(self._home)
                diagnostics_file.rotate(self._home)
                self._server.relay(_TICK_SECONDS)
        finally:
            self._stop(self._children)
            self._server.relay(0)

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _tend(self, child: SupervisedProcess) -> None:
        is_server = child.name == SERVER
        if (status := child.reap()) is not None:
            _warn("exited", name=child.name, status=status)
        if is_server and child.member and self._server.should_restart():
            self._server.forget_failure()
            child.member.send_signal(signal.SIGTERM)
        if self._stopping or not child.is_due():
            return
        if is_server:
            self._server.forget_failure()
        launcher.preload(child.name)
        try:
            child.start(self._home, self._server.stderr if is_server else None, self._private)
        except OSError as error:  # The disk or the table of processes is full.
            _warn("cannot start", name=child.name, error=str(error))
            child.due = time.monotonic() + _LONGEST_BACKOFF
        self._write_list()
        if child is [each for each in self._children if each.wanted][-1]:
            platform.release_library_pages()  # They were loaded only for the workers.

    def _write_list(self) -> None:
        """A process that has not been started yet is listed with pid 0, for `up` to wait for."""
        members = [
            child.member or StackProcess(child.name, 0, "not-started")
            for child in self._children
            if child.wanted
        ]
        with suppress(OSError):  # A full disk must not end the supervisor.
            process_list.write(self._home, [self._own, *members])

    def _stop(self, children: list[SupervisedProcess]) -> None:
        stop_members([child.member for child in children if child.member])
        for child in children:
            if child.running and child.member:
                os.kill(child.member.pid, signal.SIGKILL)  # Its lock file may have been deleted.
                child.reap(wait=True)

    def _apply_model(self, in_use: bool) -> None:
        """Stop the workers that read the model's settings. They start again with the new ones."""
        affected = [child for child in self._children if child.name in _USING_THE_MODEL]
        self._stop(affected)
        for child in affected:
            child.member, child.failures, child.killed, child.due = None, 0, False, 0
            child.wanted = in_use or not child.needs_model
        self._write_list()


def _lock_home(home: Home) -> int:
    """Become the home's one supervisor, or exit. Others lock the file briefly to look for one."""
    lock = os.open(saving.supervisor_lock(home), os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(10):
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return lock
        time.sleep(0.05)
    print("memlane: another supervisor is running in this home.", file=sys.stderr)
    sys.exit(ALREADY_RUNNING)


def main() -> None:
    import_structlog()
    from memlane_core.runtime import diagnostics

    plan = json.loads(sys.argv[1])
    home = Home(Path(plan["home"]))
    diagnostics.configure(SUPERVISOR, *plan["logging"])
    os.umask(0o077)
    if plan["parent"]:
        platform.end_with_parent(plan["parent"], signal.SIGTERM)
    children = [SupervisedProcess(*child) for child in plan["children"]]
    Supervisor(home, children, _lock_home(home)).run()


if __name__ == "__main__":
    main()
