"""Restarts the embedded server after it has failed to write.

From version 2.14 a stream takes no more messages after one failed write, and does not answer them.
Only the server's diagnostics show this, unless a monitoring port is opened to everyone on the
machine.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

_COULD_NOT_WRITE = re.compile(
    rb"\[ERR\] .*(?:failed to store a msg|[Cc]ritical write error|DISABLED)"
)
# This is room for two blocks of the log. Until there is, the old process serves what it holds.
_ROOM_BYTES = 16 << 20
_PAUSE_SECONDS = 2


def watch(server: "subprocess.Popen[bytes]", store: Path) -> None:
    """Watch and pass on what the server writes to its stderr, which must be a pipe."""
    Thread(target=_relay, args=(server, store), daemon=True).start()


def _relay(server: "subprocess.Popen[bytes]", store: Path) -> None:
    assert server.stderr
    failed = False
    with server.stderr as lines:
        for line in lines:
            with suppress(OSError):  # The full disk may also hold the diagnostics.
                os.write(sys.stderr.fileno(), line)
            if not failed and (failed := bool(_COULD_NOT_WRITE.search(line))):
                Thread(target=_end_once_there_is_room, args=(server, store), daemon=True).start()


def _end_once_there_is_room(server: "subprocess.Popen[bytes]", store: Path) -> None:
    while server.returncode is None:
        time.sleep(_PAUSE_SECONDS)
        with suppress(OSError):
            if shutil.disk_usage(store).free >= _ROOM_BYTES:
                server.terminate()
                return
