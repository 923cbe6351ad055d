"""The complete event log, as JSON Lines."""

import gzip
from contextlib import ExitStack, aclosing, closing
from functools import partial
from pathlib import Path
from typing import Any

from memlane import Memlane, Unavailable
from memlane_core.base.compression import zstd
from memlane_core.domain.screening import screen
from memlane_core.log.records import Record, concerns_erasure, decode
from memlane_core.log.stream import Log, is_notice
from memlane_core.runtime.retry import retry
from memlane_core.transfer import export_lines
from memlane_core.transfer.exporting.destinations import ExportResult
from memlane_core.transfer.seen_counter import SeenCounter
from memlane_schemas import subjects
from memlane_schemas.erasure import ErasureFinished, ErasureOrdered
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.memories import MemoryAsserted


class _ErasureRunning(Unavailable):
    """An erasure ran during the export, so the file could have holes."""


def _opened(path: Path, held: ExitStack) -> Any:
    file = held.enter_context(path.open("wb"))
    if path.suffix == ".gz":
        return held.enter_context(gzip.GzipFile(fileobj=file, mode="wb", compresslevel=6))
    if path.suffix == ".zst":
        checked: dict[int, int] = {zstd.CompressionParameter.checksum_flag: True}
        return held.enter_context(zstd.ZstdFile(file, "wb", options=checked))
    return file


def _count(record: Record, seen: SeenCounter, written: ExportResult) -> None:
    """Count a record as the tables do, so that a repeated or edited turn counts once."""
    written.events += 1
    if isinstance(event := record.event, TurnsRecorded):
        for turn in event.data.turns:
            written.turns += seen.count(record.space, event.data.thread, turn.id) == 1
    for change in record.changes:
        if isinstance(change, MemoryAsserted):
            written.memories += seen.count(record.space, change.memory.id) == 1


def _follow_erasures(record: Record, unfinished: set[str]) -> None:
    for change in record.changes:
        if isinstance(change, ErasureOrdered):
            unfinished.add(change.id)
        elif isinstance(change, ErasureFinished):
            unfinished.discard(change.id)


async def _erased_since(log: Log, space: str, position: int) -> bool:
    async with aclosing(log.read(space, "changes", after=position)) as commits:
        async for stored in commits:
            if concerns_erasure(stored):
                return True
    return await log.last(subjects.restated(space, "*")) > position


async def _write(memlane: Memlane, log: Log, space: str, path: Path) -> ExportResult:
    written, erasing = ExportResult(position=await log.head()), set[str]()
    with ExitStack() as held:
        file, last, seen = _opened(path, held), None, held.enter_context(closing(SeenCounter()))
        async with aclosing(log.read(space, until=written.position)) as messages:
            async for stored in messages:
                if is_notice(stored):
                    continue
                # A bare NATS client's message may not have been replaced yet.
                if not (record := screen(decode(stored))):
                    continue
                if record.event is None:
                    written.invalid += 1
                    written.unread += stored.set_aside
                    continue
                if last:
                    file.write(export_lines.write(last))
                last = record
                _count(record, seen, written)
                _follow_erasures(record, erasing)
                if memlane.progress:
                    memlane.progress("Exporting", stored.sequence, written.position)
        if last:
            file.write(export_lines.write(last, written.events))
    if erasing or await _erased_since(log, space, written.position):
        raise _ErasureRunning("An erasure is running. Export again when it has finished.")
    return written


async def write(memlane: Memlane, path: Path) -> ExportResult:
    log = await Log.open(memlane.connection)
    space = "*" if memlane.space == subjects.ALL else memlane.space
    # The pauses add up to about a minute.
    attempt = partial(_write, memlane, log, space, path)
    return await retry(attempt, on=_ErasureRunning, attempts=7, report=None)
