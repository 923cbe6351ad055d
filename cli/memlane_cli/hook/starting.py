"""Starts the stack for a hook that finds it down."""

import subprocess
import time
from contextlib import suppress

from memlane.errors import Unavailable
from memlane.home import Home
from memlane_cli import command_line

# A start that has failed is not tried again at every prompt.
_RETRY_SECONDS = 120


def start(home: Home, seconds: float) -> None:
    """Return once the stack is ready. If that takes longer than `seconds`, it goes on starting."""
    from memlane.settings import ConnectionSettings  # This is too slow to import at every prompt.

    if ConnectionSettings.load(home).nats_url:
        raise Unavailable("Its gateway is down, and workers of an outside server are not started.")
    home.create()
    report = home.run / "hook-start.log"
    with suppress(FileNotFoundError):
        failure = report.read_text(errors="replace").partition("memlane: ")[2].strip()
        if failure and time.time() - report.stat().st_mtime < _RETRY_SECONDS:
            raise Unavailable(failure)
    with report.open("wb") as file:
        starting = subprocess.Popen(
            command_line("up", "--detach"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=file,
            cwd=home.path,
            start_new_session=True,  # The stack serves other agents after this one has gone.
        )
    try:
        failed = starting.wait(seconds)
    except subprocess.TimeoutExpired:
        raise Unavailable("It is still starting, and will serve a later prompt.") from None
    if failed:
        raise Unavailable(report.read_text(errors="replace").rpartition("memlane: ")[2].strip())
