"""Printing results: tables for people, JSON for programs. Stored text is never markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from memlane_core.text.quoting import for_terminal, json_for_terminal

if TYPE_CHECKING:
    from pydantic import BaseModel

Reply = TypeVar("Reply", bound="BaseModel")
_ROWS = 500


def say(text: str) -> None:
    print(for_terminal(text))


def say_json(document: str) -> None:
    print(json_for_terminal(document), flush=True)


def note(text: str) -> None:
    """Print a remark that is meant only for people, and so goes to stderr."""
    print(for_terminal(text), file=sys.stderr)


def show(reply: Reply, as_json: bool, for_people: Callable[[Reply], None]) -> None:
    if as_json:
        say_json(reply.model_dump_json())
    else:
        for_people(reply)


def shorten(text: str, length: int = 300) -> str:
    line = " ".join(text[: 2 * length].split())
    return line if len(line) <= length and len(text) <= 2 * length else line[:length] + "…"


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "" if value is None else for_terminal(str(value))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headings))
    for heading in headings:
        drawn.add_column(Text(for_terminal(heading)), overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(_cell(value)) for value in row))
    if drawn.row_count or not empty:
        Console(width=None if sys.stdout.isatty() else 120).print(drawn)
    else:
        say(empty)


def more(cursor: str | None) -> None:
    if cursor:
        note(f"There are more: add --cursor {cursor}")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Draw a progress bar on a terminal, once there is progress to show."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)

        def report(step: str, done: int, total: int) -> None:
            shown = escape(for_terminal(step))
            bar.update(task, description=shown, completed=done, total=total or None, visible=True)

        yield report


def rows(columns: Sequence[str], found: Sequence[Mapping[str, object]]) -> None:
    shown = (
        [shorten(v) if isinstance(v, str) else v for v in row.values()] for row in found[:_ROWS]
    )
    table(columns, shown, empty="No rows.")
    if len(found) > _ROWS:
        note(f"The first {_ROWS} of {len(found)} rows; --json gives them all.")
