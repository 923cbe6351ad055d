"""What the hook keeps between its runs in one session: ids and hashes, never what was said."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from memlane.home import Home
from memlane_core.capture.identity import fingerprint

_KEPT_SECONDS = 30 * 86_400


@dataclass
class Session:
    project: list[Any] | None = None
    """The fields of its `Project`."""
    seen: dict[str, int] = field(default_factory=dict)
    """How often each text has been said, for the ids of repeats."""
    watched: list[str] = field(default_factory=list)
    """The exchanges that happened while the hook was recording, by their first turn's id."""
    recorded: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each turn that has been recorded, by its id."""
    scheduled: list[str] = field(default_factory=list)
    """The fingerprints of the prompts that the model has scheduled for itself."""
    given: dict[str, list[str]] = field(default_factory=dict)
    """The sentences that the agent has been given, by the id of the prompt that they came with."""
    asked_at: str | None = None
    """When the prompt came that has not been answered yet."""
    opening_due: bool = False
    compacted: bool = False
    compactions: int = 0
    warned: bool = False


def file_of(home: Home, space: str, thread: str) -> Path:
    return home.run / "hook" / f"{fingerprint(f'{space}/{thread}')}.json"


def load(file: Path) -> Session:
    with suppress(OSError, ValueError, TypeError):
        return Session(**json.loads(file.read_bytes()))
    return Session()


def save(session: Session, file: Path) -> None:
    for folder in reversed(file.parents[:3]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(asdict(session)))
    draft.replace(file)


def delete_old(folder: Path) -> None:
    for file in folder.glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()
