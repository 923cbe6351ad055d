"""Publishing a file's turns."""

from pathlib import Path

from memlane import InvalidRequest, Memlane
from memlane_cli.importing.plain import stretches
from memlane_schemas.base import Model


class Report(Model):
    turns: int
    position: int


async def import_path(memlane: Memlane, path: Path) -> Report:
    # Read through once first, so that a bad line stops it before anything is published.
    total = sum(map(len, stretches(path)))
    if not total:
        raise InvalidRequest(f"{path} holds no turns.")
    done = position = 0
    for lines in stretches(path):
        first = lines[0]
        position = await memlane.record(
            first.thread, lines, project=first.project, title=first.title, source="memlane-import"
        )
        done += len(lines)
        if memlane.progress:
            memlane.progress("Importing", done, total)
    return Report(turns=total, position=position)
