"""Prompts that the person cancelled or rewound, which wait in the home folder to be erased.

The hook has only an agent's key, and an agent may not erase. But whoever can write in the home
folder is the owner, so the gateway erases the turns that it finds named there.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memlane.errors import InvalidRequest, NotFound
from memlane.home import Home, write_private
from memlane_core.capture.identity import fingerprint

if TYPE_CHECKING:
    from memlane.client import Memlane

# What looks like a rewind can turn out to be a second terminal on the same conversation.
GRACE_SECONDS = 3600


def _folder(home: Home) -> Path:
    return home.path / "taken-back"


def _file(home: Home, space: str, thread: str, turn: str) -> Path:
    return _folder(home) / f"{fingerprint(f'{space}/{thread}/{turn}')}.json"


def erase_later(home: Home, space: str, thread: str, turn: str) -> None:
    _folder(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(_file(home, space, thread, turn), json.dumps([space, thread, turn]))


def keep(home: Home, space: str, thread: str, turn: str) -> None:
    """Call off the erasure of a turn that has been recorded again."""
    _file(home, space, thread, turn).unlink(missing_ok=True)


async def erase_due(home: Home, owner: "Memlane", grace: float = GRACE_SECONDS) -> None:
    for file in _folder(home).glob("*.json"):
        if file.stat().st_mtime <= time.time() - grace:
            with suppress(NotFound, InvalidRequest, ValueError):
                space, thread, turn = json.loads(file.read_bytes())
                await owner.using(space).erase(thread=thread, turn=turn)
            file.unlink(missing_ok=True)
