"""A table of turns, as a spreadsheet saves it: CSV with any usual separator, under a header row."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import PurePosixPath

from memlane_core.base.json_values import Object, fields
from memlane_core.transfer.importing.files import File
from memlane_core.transfer.importing.formats.json_turns import TIME_FIELDS, read_turn
from memlane_core.transfer.importing.formats.shapes import Format, no_record, role_of
from memlane_core.transfer.importing.items import Item, Participant, Skipped
from memlane_core.transfer.importing.records import RECORD_CHARACTERS, UNREAD_REST, JsonRecord
from memlane_core.transfer.importing.report import CUT_OFF
from memlane_schemas.unicode import normalize

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 20
_OTHER_NAMES = {
    "thread": "thread_id conversation conversation_id chat chat_id session session_id",
    "text": "content message message_text body",
    "speaker": "sender author from name",
    "id": "message_id turn_id",
    "at": "datetime date_time sent sent_at created",
    "by_user": "is_created_by_user is_user",
}
_PLAIN = "thread role text speaker id project title tags synthetic partial at_inferred edited_at"
_FIELDS = {
    written.replace("_", ""): field
    for field, others in (dict.fromkeys((*_PLAIN.split(), *TIME_FIELDS), "") | _OTHER_NAMES).items()
    for written in (field, *others.split())
}
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001


def _columns(row: list[str]) -> list[str] | None:
    """Name each column's field, if this is a header. An unknown column keeps its heading."""
    headings = [re.sub(r"[\W_]", "", normalize("NFKC", cell[:100])).lower() for cell in row]
    # A column that has the field's own name comes before one that has another name for it.
    named = [
        cell.strip()
        if (field := _FIELDS.get(heading, "")) != heading and field in headings
        else field or cell.strip()
        for heading, cell in zip(headings, row, strict=True)
    ]
    return named if "text" in named and {"role", "speaker", "thread"} & set(named) else None


def _header(head: str) -> tuple[str, int, list[str]] | None:
    """Find the separator, the number of lines up to the header, and the columns."""
    for number, line in enumerate(islice(io.StringIO(head, None), _ROWS_ABOVE_THE_HEADER), 1):
        for separator in _SEPARATORS:
            row = next(
                csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True)
            )
            if columns := _columns(row):
                return separator, number, columns
    return None


def _opens(file: File, head: str) -> bool:
    header = None if head.lstrip().startswith(("{", "[")) else _header(head)
    return header is not None and (header[1] == 1 or file.path.suffix.lower() in (".csv", ".tsv"))


def _split(file: File, _: Callable[[int], None]) -> Iterator[JsonRecord]:
    text = file.saved_text()
    if not (header := _header(text[:16_000])):
        return
    separator, above, columns = header
    csv.field_size_limit(RECORD_CHARACTERS)
    is_open = False

    def lines() -> Iterator[str]:
        nonlocal is_open
        yield from islice(io.StringIO(text, None), above, None)
        is_open = True  # The reader gives a row after this only if a quotation was never closed.

    rows, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), above + 1
    try:
        for row in rows:
            if is_open:
                yield JsonRecord(Skipped("a quotation mark that is never closed", CUT_OFF), line)
            elif any(map(str.strip, row[len(columns) :])):
                cause = "a row with more cells than the header; put its text in quotation marks"
                yield JsonRecord(Skipped(cause), line)
            elif any(map(str.strip, row)) and not (row[0].isalpha() and _columns(row) == columns):
                yield JsonRecord(dict(zip(columns, map(str.strip, row), strict=False)), line)
            line = above + rows.line_num + 1
    except csv.Error as error:
        yield JsonRecord(Skipped(UNREAD_REST, str(error)), line)


def _time(row: Object) -> object:
    if row.get("date") and row.get("time") and len(row["time"]) < len("01/02/26 9:00"):
        return f"{row['date']} {row['time']}"
    written = next((row[field] for field in TIME_FIELDS if row.get(field)), "")
    if _SERIAL.fullmatch(written):  # A cell that has lost its format holds a number of days.
        return _DAY_ZERO + timedelta(seconds=round(float(written.replace(",", ".")) * 86_400))
    return written


def _read(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    for row in (fields(record.value) for record in records):
        turn = {"thread": path.stem} | row | {"at": _time(row)}
        turn["tags"] = re.findall(r"[^,;\s][^,;]*", row.get("tags", ""))
        others = (column for column in row if column and column not in _FIELDS.values())
        turn["metadata"] = {column: row[column] for column in others if row[column]}
        if "by_user" in row:
            turn["role"] = "user" if row["by_user"].lower() in ("true", "1") else "assistant"
            turn["speaker"] = None
        elif "role" not in row and role_of(row.get("speaker")):
            turn["role"] = turn.pop("speaker")
        elif "role" not in row and row.get("speaker"):
            turn["role"] = "user"
            yield Participant(row["speaker"])
        known = (*_FIELDS.values(), "metadata")
        yield from read_turn({field: value for field, value in turn.items() if field in known})


FORMAT = Format(
    "csv",
    "CSV of turns",
    no_record,
    _read,
    opens=_opens,
    split=_split,
    has_people=True,
    dates="local",
)
