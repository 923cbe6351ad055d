"""Starts one of the supervisor's processes.

Where it is safe, a worker is forked from the supervisor after that has imported the libraries which
the workers have in common. They are then loaded once, and their memory is shared. Elsewhere each
worker is a new Python process.
"""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from memlane_cli.stack import workers
from memlane_core.runtime import platform

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def preload(name: str) -> None:
    """Import what this kind of worker shares with others, if it is going to be forked."""
    if name in workers.NAMES and platform.can_fork():
        # The worker meets the same error itself and reports it, while the supervisor goes on.
        with suppress(Exception):
            workers.import_shared_libraries(name)


def start(
    name: str, command: Sequence[str] | None, streams: Mapping[int, int], private: Collection[int]
) -> int:
    """Start `command`, or else the worker `name`, in its own process group, and return its pid.

    `streams` gives descriptors to use as its standard ones, and `private` those it must not keep.
    """
    parent = os.getpid()
    if not platform.can_fork():
        command = command or workers.command(name, parent)
        actions = [(os.POSIX_SPAWN_DUP2, own, standard) for standard, own in streams.items()]
        return os.posix_spawn(
            command[0], list(command), os.environ, file_actions=actions, setpgroup=0
        )
    # A collection in the child would write to every shared object, and so copy its page.
    gc.freeze()
    # Until the child has dropped the supervisor's handlers, they would swallow these signals.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        return os.fork() or _become(name, command, streams, private, parent)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _become(
    name: str,
    command: Sequence[str] | None,
    streams: Mapping[int, int],
    private: Collection[int],
    parent: int,
) -> NoReturn:
    try:
        os.setpgid(0, 0)
        platform.end_with_parent(parent, signal.SIGKILL)
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        for standard, own in streams.items():
            os.dup2(own, standard)
        for descriptor in {*streams.values(), *private}:
            os.close(descriptor)
        if command:
            os.execv(command[0], list(command))
        # A worker that restarts itself runs this command line, which must not be the supervisor's.
        sys.orig_argv = workers.command(name, parent)
        workers.run(name)
    except Exception:  # noqa: BLE001  (the child must never return into the supervisor's code)
        traceback.print_exc()
    finally:
        os._exit(1)
