"""Runs one export of a space, or of all spaces, to a file or a folder."""

import asyncio
from pathlib import Path
from typing import Literal

from memlane import Conflict, InvalidRequest, Memlane, NotFound, Unavailable
from memlane_core.base import times
from memlane_core.log.records import STOPS_WORKERS
from memlane_core.transfer.exporting import destinations, events
from memlane_core.transfer.exporting.destinations import ExportResult
from memlane_schemas import subjects

Form = Literal["jsonl", "parquet", "markdown"]
_BY_SUFFIX: dict[str, Form] = {".parquet": "parquet", ".md": "markdown"}
_DATED_SUFFIX = {"jsonl": ".jsonl", "parquet": "-parquet", "markdown": "-markdown"}


def _is_export(path: Path) -> bool:
    from memlane_core.transfer.importing import reading
    from memlane_core.transfer.importing.files import files_in

    with files_in(path) as files:
        return len(files) == 1 and reading.recognise(files[0]) is reading.EXPORT


def _from_tables(snapshot: Path, form: Form, draft: Path) -> ExportResult:
    import duckdb

    from memlane_core.transfer.exporting import markdown, parquet

    config = {
        "autoinstall_known_extensions": "false",
        "memory_limit": "1GB",
        "temp_directory": str(draft.with_name(".spill")),
    }
    try:
        with duckdb.connect(snapshot, read_only=True, config=dict(config)) as tables:
            tables.execute("SET TimeZone = 'UTC'")
            counted = "SELECT (SELECT count(*) FROM turns), (SELECT count(*) FROM memories)"
            [(turns, memories)] = tables.execute(counted).fetchall()
            (parquet if form == "parquet" else markdown).write(tables, draft)
            [(count,)] = tables.execute("SELECT count(*) FROM events").fetchall()
            left_out = "SELECT count(*), count(*) FILTER (reason = ?) FROM set_aside"
            [(invalid, unread)] = tables.execute(left_out, [STOPS_WORKERS]).fetchall()
    except duckdb.IOException as error:
        raise OSError(str(error)) from error
    return ExportResult(
        events=count, invalid=invalid, unread=unread, turns=turns, memories=memories
    )


async def _write(memlane: Memlane, form: Form, draft: Path) -> ExportResult:
    if form == "jsonl":
        return await events.write(memlane, draft)
    snapshot = await memlane.snapshot()
    if not (source := Path(snapshot.path)).exists():
        raise Unavailable(
            f"A {form} export must run on the ingest worker's host, where {source} is."
        )
    try:
        written = await asyncio.to_thread(_from_tables, source, form, draft)
    finally:
        source.unlink(missing_ok=True)
    written.position = snapshot.position
    return written


async def export_path(
    memlane: Memlane,
    path: Path,
    form: Form | None = None,
    *,
    keep: int | None = None,
    force: bool = False,
) -> ExportResult:
    """Export the client's space.

    With `keep`, or when the log goes to a folder, it gets a dated name.
    """
    path = folder = path.expanduser().resolve()
    form = form or _BY_SUFFIX.get(path.suffix.lower(), "jsonl")
    try:
        if keep and path.is_file():
            raise Conflict(f"--keep needs a folder, and {path} is a file.")
        if keep or (form == "jsonl" and path.is_dir()):
            path = destinations.dated(folder, memlane.space, _DATED_SUFFIX[form], times.now())
        destinations.check_free(
            path, force or (form == "jsonl" and path.is_file() and _is_export(path))
        )
        with destinations.atomic_destination(path) as draft:
            written = await _write(memlane, form, draft)
            # Otherwise typing `export` for `import` in a new home would wipe the backup.
            if not written.events or not draft.exists():
                which = "Memlane" if memlane.space == subjects.ALL else f"The space {memlane.space}"
                raise NotFound(f"{which} holds nothing to export.")
        if keep:
            destinations.prune(folder, memlane.space, _DATED_SUFFIX[form], keep)
    except TimeoutError:
        raise Unavailable("The log did not answer in time.") from None
    except OSError as error:
        raise InvalidRequest(f"Cannot write {path}: {error.strerror or error}.") from None
    written.path, written.format = str(path), form
    return written
