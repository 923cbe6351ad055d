"""The process that starts the others, starts them again when they die, and stops them."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import structlog
from filelock import FileLock, Timeout

from memlane.home import Home
from memlane_cli.stack import process_list, server_watch
from memlane_cli.stack.process_list import StackProcess
from memlane_core.runtime import diagnostics

logger = structlog.get_logger()
ALREADY_RUNNING = 3
_PR_SET_PDEATHSIG = 1
_STEADY_SECONDS = 20
_LONGEST_BACKOFF = 5
_LONGEST_BACKOFF_AFTER_SIGNAL = 2
_STOP_SECONDS = 8


def end_with_parent(number: int = signal.SIGKILL) -> None:
    """Have Linux signal this process when its parent ends.

    Elsewhere the next start or `down` cleans up.
    """
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


@dataclass
class SupervisedProcess:
    name: str
    command: list[str]
    process: subprocess.Popen[bytes] | None = None
    member: StackProcess | None = None
    started: float = 0
    due: float = 0
    failures: int = 0
    killed: bool = False

    def tend(self, home: Home) -> bool:
        """Start the process if it is not running and is due. Returns whether it was started."""
        now = time.monotonic()
        if self.process and (status := self.process.poll()) is not None:
            self.failures = self.failures + 1 if now - self.started < _STEADY_SECONDS else 0
            self.killed = status < 0
            longest = _LONGEST_BACKOFF_AFTER_SIGNAL if self.killed else _LONGEST_BACKOFF
            self.due = now + min(0.1 * 2 ** min(self.failures, 10), longest)
            self.process = None
            logger.warning("exited", name=self.name, status=status)
        if self.process or now < self.due:
            return False
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE if self.name == process_list.SERVER else None,
            preexec_fn=end_with_parent,
            process_group=0,
        )
        if self.process.stderr:
            server_watch.watch(self.process, home.log)
        self.member = StackProcess.of(self.name, self.process.pid, self.failures, self.killed)
        self.started = now
        return True


def stop(processes: list[psutil.Process]) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        deadline = time.monotonic() + _STOP_SECONDS
        while (processes := list(filter(_runs, processes))) and time.monotonic() < deadline:
            time.sleep(0.02)


def _runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop_members(members: list[StackProcess]) -> None:
    """Stop the processes, with the server last so that workers can finish their replies."""
    for is_server in (False, True):
        group = (m for m in members if (m.name == process_list.SERVER) == is_server)
        stop([process for member in group if (process := member.process())])


def supervise(home: Home, children: list[SupervisedProcess]) -> None:
    stopping: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: stopping.append(number))
    stop_members(
        [member for member in process_list.read(home) if member.name != process_list.SUPERVISOR]
    )
    own = StackProcess.of(process_list.SUPERVISOR, os.getpid())
    try:
        while not stopping:
            if [child for child in children if child.tend(home)]:
                with suppress(OSError):  # A full disk must not end the supervisor.
                    process_list.write(
                        home, [own, *(child.member for child in children if child.member)]
                    )
            time.sleep(0.1)
    finally:
        stop_members([child.member for child in children if child.member])
        for child in children:
            if child.process:
                child.process.wait()


def main() -> None:
    plan = json.loads(sys.argv[1])
    home = Home(Path(plan["home"]))
    diagnostics.configure(process_list.SUPERVISOR, *plan["logging"])
    os.umask(0o077)
    try:
        with FileLock(home.run / "supervisor.lock", timeout=0.5):
            supervise(home, [SupervisedProcess(*child) for child in plan["children"]])
    except Timeout:
        sys.exit(ALREADY_RUNNING)


if __name__ == "__main__":
    main()
