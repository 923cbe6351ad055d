"""The file to which a detached stack writes its diagnostics."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from memlane.errors import MemlaneError
from memlane.home import Home

_MOST_BYTES = 10 << 20


def path(home: Home) -> Path:
    return home.run / "memlane.log"


def open_for_appending(home: Home) -> BinaryIO:
    return open(path(home), "ab", opener=partial(os.open, mode=0o600))


def rotate(home: Home) -> None:
    """Move the contents of a full file to memlane.old.

    Every process has the file open for appending, so it is copied and emptied, not renamed.
    """
    file = path(home)
    with suppress(OSError):
        if file.stat().st_size > _MOST_BYTES:
            try:
                shutil.copy(file, file.with_suffix(".old"))
            finally:
                os.truncate(file, 0)


def last_errors(home: Home) -> list[str]:
    """Return the last two recent lines that tell of a failure."""
    try:
        lines = path(home).read_text(errors="replace").splitlines()[-60:]
    except FileNotFoundError:
        return []
    marks = ("rror", "FTL", "memlane:")
    return [line for line in lines if any(mark in line for mark in marks)][-2:]


def failure(home: Home, what: str) -> MemlaneError:
    """Make an error that says `what` happened, and quotes the file's last errors."""
    return MemlaneError("\n".join([f"{what} (see {path(home)})", *last_errors(home)]))
