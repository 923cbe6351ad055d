"""Removes this host's checkpoints of a space when something in it has been erased."""

from pathlib import Path

from memlane_core.checkpoints import files
from memlane_core.log.consumer import consume
from memlane_core.log.stream import STREAM, Log
from memlane_schemas import subjects


def remove_before(folder: Path, space: str, position: int) -> None:
    """Checkpoints that were folded since the erasure at `position` stay."""
    # Drafts go first, so that none can become a checkpoint afterwards.
    for pattern in (f"{space}.*.draft", f"{space}.*.checkpoint"):
        for file in folder.glob(pattern):
            if files.position_of(file) < position:
                file.unlink(missing_ok=True)


async def follow_erasures(log: Log, folder: Path) -> None:
    """Follow erasures from the start of the log, since this host may have missed one."""
    async for batch in consume(log.connection, STREAM, subjects.erased("*"), 0, follow=True):
        for stored in batch:
            if subjects.is_space(stored.space):
                remove_before(folder, stored.space, stored.sequence)
