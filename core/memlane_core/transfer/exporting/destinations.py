"""Where an export goes. It appears whole or not at all, and only its owner can read it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memlane import Conflict
from memlane_core.runtime import platform


@dataclass
class ExportResult:
    """What an export wrote, and what it left out."""

    path: str = ""
    format: str = ""
    position: int = 0
    events: int = 0
    invalid: int = 0
    """How many messages were left out because they are set aside."""
    unread: int = 0
    """How many of those stopped a worker. Unlike the others, they may hold valid turns."""
    turns: int = 0
    memories: int = 0

    def omission(self) -> str | None:
        """Say what the export lacks, if it lacks anything."""
        if not self.invalid:
            return None
        said = f"The export lacks the messages that were set aside ({self.invalid})."
        if self.unread:
            said += (
                f" Those that stopped a worker ({self.unread}) may hold turns or memories. Run"
                " `memlane rebuild --retry`, and then export again."
            )
        return f"{said} `memlane status` lists them."


def check_free(path: Path, replaceable: bool) -> None:
    if path.is_dir():
        if any(path.iterdir()):
            raise Conflict(f"The folder {path} is not empty. Name a new one, or add --keep.")
    elif path.exists() and not path.is_file():
        raise Conflict(f"{path} is not a file or a folder.")
    elif path.exists() and path.stat().st_size and not replaceable:
        raise Conflict(f"{path} exists, and is not an export of the log. --force replaces it.")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        platform.sync_to_disk(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_destination(path: Path) -> Iterator[Path]:
    """Yield the path of a file or folder to make, which replaces `path` at the end."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".memlane-draft-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        for made in (*draft.rglob("*"), draft):
            made.chmod(0o700 if made.is_dir() else 0o600)
            _sync(made)
        draft.replace(path)
        _sync(path.parent)


def dated(folder: Path, space: str, suffix: str, now: datetime) -> Path:
    return folder / f"memlane-{space}-{now:%Y%m%dT%H%M%S.%f}Z{suffix}"


def prune(folder: Path, space: str, suffix: str, keep: int) -> None:
    """Delete all but the newest `keep` exports that `dated` named for this space and format."""
    own = re.compile(rf"memlane-{re.escape(space)}-\d{{8}}T\d{{6}}\.\d{{6}}Z{re.escape(suffix)}")
    for old in sorted(path for path in folder.iterdir() if own.fullmatch(path.name))[:-keep]:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
