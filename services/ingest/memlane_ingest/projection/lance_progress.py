"""Records how far a shard's Lance tables have come, so that a start need not check every space.

The record is stored beside the tables, so it is deleted with them and another embedder's tables
have none.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from memlane_ingest.projection.projector import Projector
from memlane_ingest.projection.storage import Storage

_EVERY_SECONDS = 30
# Lance does not fsync, so a power cut can undo the latest writes and leave the note.
# Damage to any other table is found when recall loads it, or ingest next writes to it.
_ALWAYS_CHECKED = 100
_CHANGED = f"""SELECT space FROM events GROUP BY space
    QUALIFY max(sequence) > ? OR rank() OVER (ORDER BY max(sequence) DESC) <= {_ALWAYS_CHECKED}"""


class _Note(BaseModel):
    position: int = 0
    except_for: set[str] = set()


class LanceProgress:
    def __init__(self, storage: Storage, folders: Sequence[str], shard: int, shards: int) -> None:
        self._storage = storage
        self._files = [f"{folder}/progress-{shard}-of-{shards}.json" for folder in folders]

    def _read(self, file: str) -> _Note:
        try:
            return _Note.model_validate_json(self._storage.read(file))
        except (OSError, ValidationError):
            return _Note()

    async def to_check(self, projector: Projector) -> list[str]:
        """Return the spaces whose Lance tables may lack something that DuckDB has."""
        if len(projector.known) <= _ALWAYS_CHECKED:
            return sorted(projector.known)
        notes = [await asyncio.to_thread(self._read, file) for file in self._files]
        changed = await projector.database.query(_CHANGED, [min(note.position for note in notes)])
        return sorted(set(changed["space"].to_pylist()).union(*(n.except_for for n in notes)))

    async def keep(self, projector: Projector, outstanding: Callable[[], set[str]]) -> None:
        """Save the progress regularly.

        `outstanding` gives the spaces whose changes Lance does not have yet.
        """
        written = _Note()
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            note = _Note(position=projector.cursor.position, except_for=outstanding())
            if note != written and len(projector.known) > _ALWAYS_CHECKED:
                # Without the record, the next start only checks more spaces.
                with suppress(OSError):
                    body = note.model_dump_json().encode()
                    for file in self._files:
                        await asyncio.to_thread(self._storage.write, file, body)
                    written = note
