"""Which spaces the log holds."""

from contextlib import aclosing

from memlane_core.log.records import change_types
from memlane_core.log.stream import Log, is_notice
from memlane_schemas import subjects

_CONTENT = ("memory.", "block.", "proposal.", "job.added.")


async def _holds_content(log: Log, space: str) -> bool:
    async with aclosing(log.read(space)) as messages:
        async for stored in messages:
            if stored.lane == "turns" and not is_notice(stored):
                return True
            if any(name.startswith(_CONTENT) for name in change_types(stored)):
                return True
    return False


async def list_spaces(log: Log) -> list[str]:
    """List the spaces, except those in which erasure has left only tombstones and settings."""
    found = set(await log.subjects(subjects.LOG))
    names = sorted(filter(subjects.is_space, {subjects.parts(subject)[0] for subject in found}))
    return [
        name
        for name in names
        if subjects.erased(name) not in found or await _holds_content(log, name)
    ]
