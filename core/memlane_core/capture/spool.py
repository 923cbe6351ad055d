"""Turns that the hook or the chat proxy could not deliver, kept on disk until they can be."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memlane.errors import InvalidRequest, TooLarge
from memlane.home import Home, write_private

if TYPE_CHECKING:
    from memlane.client import Memlane


def folder(home: Home) -> Path:
    return home.path / "spool"


def endpoint_file(home: Home) -> Path:
    """Return the file in which the gateway leaves its address and a key for the hook."""
    return home.run / "hook.json"


def add(home: Home, space: str, turns: dict[str, Any]) -> None:
    """Write turns to the spool.

    `turns` holds the arguments of `Memlane.record`, already redacted.
    """
    for each in (home.path, folder(home)):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = f"{time.time_ns()}-{os.getpid()}.json"
    write_private(folder(home) / name, json.dumps({"space": space, **turns}))


def waiting(home: Home) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """Yield each file with its space and turns, oldest first.

    If two processes deliver the same file, its turns are still stored once.
    """
    for file in sorted(folder(home).glob("*.json")):
        try:
            turns = json.loads(file.read_bytes())
            space = turns.pop("space")
        except FileNotFoundError:
            continue
        except (ValueError, KeyError, TypeError, AttributeError):
            set_aside(file)
            continue
        yield file, space, turns


def set_aside(file: Path) -> None:
    """Keep what can never be delivered, out of the way of what can."""
    with suppress(FileNotFoundError):
        file.rename(file.with_suffix(".refused"))


def discard_refused(home: Home, is_erased: Callable[[bytes], bool]) -> None:
    """Delete the files that were set aside and hold something that is being erased."""
    for file in folder(home).glob("*.refused"):
        if is_erased(file.read_bytes()):
            file.unlink()


async def deliver(home: Home, memlane: "Memlane") -> None:
    for file, space, turns in waiting(home):
        try:
            await memlane.using(space).record(**turns)
        except (InvalidRequest, TooLarge, TypeError):
            set_aside(file)
        file.unlink(missing_ok=True)
