"""Finding the credentials in a table's column: CSV, tab-separated text or Markdown."""

from collections.abc import Iterator

from memlane.redaction.values import Span, is_stand_in, looks_like_password, pattern

_HEADING = r"""(?xi)[ "*]*(?:\w+[ _])?(?:pass(?:word|wort|wd|phrase)|pwd|(?:api|secret)[ _]?key
    |secret[ ]access[ ]key)[ "*\r]*"""
_NAMES = ("passw", "passp", "pwd", "api", "secret")


def _column(line: str) -> tuple[str, int] | None:
    """Return the separator and the number of the column that a header gives to credentials."""
    for separator in "|\t,;":
        cells = line.split(separator)
        if len(cells) > 1 and all(len(cell.split()) <= 4 for cell in cells):
            for number, cell in enumerate(cells):
                if pattern(_HEADING).fullmatch(cell):
                    return separator, number
    return None


def find(text: str, lowered: str) -> Iterator[Span]:
    if "\n" not in text or not any(map(lowered.__contains__, _NAMES)):
        return
    end, width, column = -1, 0, None
    for line in text.split("\n"):
        start, end = end + 1, end + 1 + len(line)
        if column and len(cells := line.split(column[0])) == width:
            cell = cells[column[1]]
            value = cell.strip(' \r"`')
            if looks_like_password(value) and not is_stand_in(value):
                at = start + sum(map(len, cells[: column[1]])) + column[1] + cell.index(value)
                yield at, at + len(value)
        elif any(map(lowered[start:end].__contains__, _NAMES)) and (column := _column(line)):
            width = line.count(column[0]) + 1
        else:
            column = None
