"""Memory for people to read: a page of blocks, one of memories, and one for each thread."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from memlane_core.base.hashing import digest

Row = dict[str, Any]
Page = tuple[str, Iterable[str]]

_BLOCKS = "SELECT space, name, text FROM blocks ORDER BY space, name"
_MEMORIES = """
    SELECT space, id, kind, text, rationale, status, project, tags, cause, fix, steps,
           rejected_options, replaced_by, sources, strftime(valid_from, '%Y-%m-%d') AS since,
           strftime(holds_until, '%Y-%m-%d') AS until,
           CASE WHEN (space, id) IN (SELECT (space, id) FROM current_memories) THEN ''
                WHEN in_force AND valid_from > now() THEN ', from a later date'
                ELSE ', no longer held' END AS held,
           (SELECT list(relation || ' ' || target ORDER BY relation, target) FROM links
            WHERE links.space = memories.space AND source = id) AS links
    FROM memories ORDER BY space, held, kind, position, id"""
_TURNS = """
    SELECT space, thread, title, threads.project, role, speaker, text,
           strftime(started_at, '%Y-%m-%d') AS started, strftime(said_at, '%Y-%m-%d %H:%M') AS said
    FROM turns JOIN threads USING (space, thread)
    ORDER BY space, started_at, thread, said_at, ordinal"""
_DETAILS = {
    "rationale": "Why",
    "cause": "Cause",
    "fix": "Fix",
    "steps": "Steps",
    "rejected_options": "Rejected",
    "project": "Project",
    "tags": "Tags",
    "since": "From",
    "until": "Until",
    "replaced_by": "Replaced by",
    "links": "Links",
}
_MARKUP = re.compile(r"[\\`*\[\]<>#|]")
_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[")
_NAME_BYTES = 120


def _inline(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def _quoted(text: str) -> str:
    """Format text as a block quotation, or as code inside one if it has HTML or an image."""
    lines = text.splitlines()
    if _ACTIVE.search(text):
        fence = "`" + max(["``", *re.findall("`+", text)], key=len)
        lines = [fence, *lines, fence]
    return "".join(f"> {line}\n" for line in lines)


def file_name(started: str, title: str, thread: str) -> str:
    """Make a name of letters and digits.

    The hash keeps threads apart on a file system that ignores case.
    """
    words = "-".join(re.findall(r"[^\W_]+", title)).encode()[:_NAME_BYTES].decode(errors="ignore")
    return "-".join(filter(None, (started, words, f"{digest(thread) % 2**48:012x}"))) + ".md"


def _rows(tables: DuckDBPyConnection, query: str) -> Iterator[Row]:
    result = tables.execute(query)
    columns = [column[0] for column in result.description or ()]
    while rows := result.fetchmany(500):
        yield from (dict(zip(columns, row, strict=True)) for row in rows)


def _source(source: Row) -> str:
    return source["url"] or "/".join(filter(None, (source["thread"], source["id"])))


def _memories(rows: Iterable[Row]) -> Iterator[str]:
    for (held, kind), alike in groupby(rows, lambda row: (row["held"], row["kind"])):
        yield f"\n## {kind.title()}{held}\n"
        for row in alike:
            details = {label: row[column] for column, label in _DETAILS.items()}
            details["Sources"] = [_source(source) for source in row["sources"] or ()]
            details["Id"] = f"{row['id']} ({row['status']})"
            yield f"\n{_quoted(row['text'])}\n"
            for label, value in details.items():
                if value:
                    listed = "; ".join(value) if isinstance(value, list) else value
                    yield f"- {label}: {_inline(listed)}\n"


def _thread(first: Row, rows: Iterable[Row]) -> Iterator[str]:
    yield f"# {_inline(first['title'] or first['thread'])}\n\n"
    yield f"- Thread: {_inline(first['thread'])}\n"
    if first["project"]:
        yield f"- Project: {_inline(first['project'])}\n"
    for row in chain([first], rows):
        who = _inline(row["speaker"] or row["role"].title())
        yield f"\n**{who}**, {row['said']} UTC\n\n{_quoted(row['text'])}"


def _pages(tables: DuckDBPyConnection) -> Iterator[Page]:
    for space, rows in groupby(_rows(tables, _BLOCKS), lambda row: row["space"]):
        blocks = (f"\n## {_inline(row['name'])}\n\n{_quoted(row['text'])}" for row in rows)
        yield f"{space}/blocks.md", chain([f"# Blocks of {space}\n"], blocks)
    for space, rows in groupby(_rows(tables, _MEMORIES), lambda row: row["space"]):
        yield f"{space}/memories.md", chain([f"# Memories of {space}\n"], _memories(rows))
    for (space, thread), rows in groupby(
        _rows(tables, _TURNS), lambda r: (r["space"], r["thread"])
    ):
        first = next(rows)
        name = file_name(first["started"], first["title"] or thread, thread)
        yield f"{space}/threads/{name}", _thread(first, rows)  # noqa: B031


def write(tables: DuckDBPyConnection, path: Path) -> None:
    together = path.suffix.lower() == ".md"
    for name, pieces in _pages(tables):
        file = path if together else path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as page:
            page.writelines(chain(["\n"] if page.tell() else [], pieces))
