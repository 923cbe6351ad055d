"""Restarts the embedded server after it has failed to write.

From version 2.14 a stream takes no more messages after one failed write, and does not answer them.
Only the server's diagnostics show this, unless a monitoring port is opened to everyone on the
machine.
"""

import os
import re
import select
import shutil
import time
from contextlib import suppress
from pathlib import Path

_COULD_NOT_WRITE = re.compile(
    rb"\[ERR\] .*(?:failed to store a msg|[Cc]ritical write error|DISABLED)"
)
# This is room for two blocks of the log. Until there is, the old process serves what it holds.
_ROOM_BYTES = 16 << 20
_PAUSE_SECONDS = 2


class ServerWatch:
    """Passes on what the server writes to `stderr`, and notes the failed writes in it."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self.output, self.stderr = os.pipe()
        self._unfinished_line = b""
        self._failed_at: float | None = None

    def relay(self, seconds: float) -> None:
        """Wait up to this long for the server to write something, and pass it on."""
        if not select.select([self.output], [], [], seconds)[0]:
            return
        written = os.read(self.output, 1 << 16)
        lines, newline, self._unfinished_line = (self._unfinished_line + written).rpartition(b"\n")
        with suppress(OSError):  # The full disk may also hold the diagnostics.
            os.write(2, lines + newline)
        if self._failed_at is None and _COULD_NOT_WRITE.search(lines):
            self._failed_at = time.monotonic()

    def should_restart(self) -> bool:
        """Return whether the server has failed to write, and there is room again."""
        if self._failed_at is None or time.monotonic() < self._failed_at + _PAUSE_SECONDS:
            return False
        with suppress(OSError):
            return shutil.disk_usage(self._store).free >= _ROOM_BYTES
        return False

    def forget_failure(self) -> None:
        self.relay(0)
        self._failed_at = None
