"""JSON Lines of turns, each with its `thread`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from pydantic import ValidationError

from memlane.errors import InvalidRequest
from memlane_schemas.base import Name, explain
from memlane_schemas.turns import Turn


class Line(Turn):
    thread: Name
    project: Name | None = None
    title: str | None = None


def _lines(path: Path) -> Iterator[Line]:
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield Line.model_validate_json(line)
                except ValidationError as error:
                    raise InvalidRequest(f"{path}, line {number}: {explain(error)}") from None
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidRequest(f"Cannot read {path}: {error}") from None


def stretches(path: Path) -> Iterator[list[Line]]:
    """Runs of lines that belong to one thread."""
    for _, lines in groupby(_lines(path), lambda line: (line.thread, line.project, line.title)):
        yield list(lines)
