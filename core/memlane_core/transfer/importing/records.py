"""The records of a JSON file, one at a time: its lines, or the elements of its arrays."""

import json
import re
from collections.abc import Collection, Iterator
from typing import IO, NamedTuple

from memlane_core.base.json_values import Object
from memlane_core.transfer.importing.items import Skipped
from memlane_core.transfer.importing.report import CUT_OFF

UNREAD_REST = "a file that cannot be read to its end"
RECORD_CHARACTERS = 32 << 20
DAMAGED_IN_A_ROW = 10_000
_CHUNK = 1 << 18
# A value that is cut off within a literal, a number or an escape fails this close to the end.
_LONGEST_TOKEN = 16
_WRAPPERS = ("conversations", "results", "memories", "chats")
_SCALAR_FIELD = r'"\w+"\s*+:\s*+(?:"[^"\\]*+"|[\w.+-]++)\s*+,\s*+'
_WRAPPED = re.compile(rf'\{{\s*+(?:{_SCALAR_FIELD})*?"(?:{"|".join(_WRAPPERS)})"\s*+:\s*+\[')
# Files joined with `cat` have a byte-order mark in the middle.
_BETWEEN = re.compile(r"[\s,\ufeff]*+")
_NEXT_LINE = re.compile("\n")
_NEXT_RECORD = re.compile(r"\n(?=[\[{])")
_OPENING = re.compile(r'\{\s{0,20}"\w{1,40}"')
_LONGEST_OPENING = 100
_FAILURES_PER_LIST = 100
_UNDECODED = re.compile("[\udc80-\udcff]")
_decode = json.JSONDecoder().raw_decode


class JsonRecord(NamedTuple):
    """A record and where it is.

    `value` is a `Skipped` if it is damaged. `array` counts the file's arrays from 1, and is 0
    outside them.
    """

    value: object
    line: int
    array: int = 0
    number: int = 0

    @property
    def where(self) -> str:
        return f"line {self.line}" + (f", record {self.number}" if self.array else "")


def _wrapped_in(value: object) -> list[object] | None:
    """Return the list that a wrapper object holds. A message with such a field is not a wrapper."""
    if not isinstance(value, dict) or value.keys().isdisjoint(_WRAPPERS) or "role" in value:
        return None
    return next((inner for key in _WRAPPERS if isinstance(inner := value.get(key), list)), None)


class _Damaged(Exception):
    pass


class _Reader:
    """Reads JSON through a window on the text, which grows until it holds one whole value."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text = ""
        self._at = self._counted = self._arrays = 0
        self._line = 1

    def _locate(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _more(self) -> bool:
        self._locate()
        rest = self._text[self._at :]
        self._text, self._at, self._counted = "", 0, 0
        self._text = rest + self._stream.read(max(_CHUNK, len(rest) // 2))
        return len(self._text) > len(rest)

    def _peek(self) -> str:
        """Return the next character that is not a separator, or an empty string at the end."""
        while True:
            between = _BETWEEN.match(self._text, self._at)
            self._at = between.end() if between else self._at
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> object:
        while True:
            cause = CUT_OFF
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterm") or error.pos > len(self._text) - _LONGEST_TOKEN
                if not cut:
                    raise _Damaged("not valid JSON", error.msg.removesuffix(" at")) from None
                if self._text.startswith(("}", "]"), error.pos):
                    cause = error.msg
            except RecursionError:
                raise _Damaged("nested too deeply") from None
            except ValueError:
                raise _Damaged("not valid JSON", "a number is too long") from None
            else:
                start, self._at = self._at, end
                if self._text.isascii() or not _UNDECODED.search(self._text, start, end):
                    return value
                return Skipped("not UTF-8; save the file as UTF-8")
            if len(self._text) - self._at > RECORD_CHARACTERS:
                raise _Damaged(f"a record is limited to {RECORD_CHARACTERS} characters")
            if not self._more():
                raise _Damaged("not valid JSON", cause)

    def _skip_past(self, mark: re.Pattern[str]) -> str:
        """Move past the next match and return it, or return an empty string at the end."""
        while not (found := mark.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - _LONGEST_OPENING)
            if not self._more():
                self._at = len(self._text)
                return ""
        self._at = found.end()
        return found[0]

    def _damage(self, damage: _Damaged, number: int = 0) -> JsonRecord:
        return JsonRecord(Skipped(*damage.args), self._locate(), number and self._arrays, number)

    def _elements(self) -> Iterator[JsonRecord]:
        self._arrays += 1
        number = 1
        try:
            while self._peek() != "]":
                line = self._locate()
                yield JsonRecord(self._value(), line, self._arrays, number)
                number += 1
            self._at += 1
        except _Damaged as damage:
            yield self._damage(damage, number)
            yield from self._salvage(number)

    def _salvage(self, number: int) -> Iterator[JsonRecord]:
        """Recover the rest of a damaged list by finding objects that start as the others do."""
        opening = _OPENING.match(self._text, self._at)
        alike = [f",\\s{{0,20}}(?={re.escape(opening[0])})"] if opening else []
        mark, failures = re.compile("|".join([_NEXT_RECORD.pattern, *alike])), 0
        while failures < _FAILURES_PER_LIST and self._skip_past(mark).startswith(","):
            number, line = number + 1, self._locate()
            try:
                yield JsonRecord(self._value(), line, self._arrays, number)
            except _Damaged as damage:
                failures += 1
                yield self._damage(damage, number)

    def _is_whole(self) -> bool:
        try:
            return bool(_decode(self._text, self._at))
        except (ValueError, RecursionError):
            return False

    def _object(self) -> Iterator[JsonRecord]:
        if len(self._text) - self._at < _CHUNK // 16:
            self._more()
        line = self._locate()
        if (wrapped := _WRAPPED.match(self._text, self._at)) and not self._is_whole():
            self._at = wrapped.end()
            yield from self._elements()
            # The wrapper has further fields, which are read as an object of their own.
            if self._peek() == '"':
                self._locate()
                self._text, self._at, self._counted = "{" + self._text[self._at :], 0, 0
                self._value()
            elif self._peek() == "}":
                self._at += 1
        elif (inner := _wrapped_in(value := self._value())) is None:
            yield JsonRecord(value, line)
        else:
            self._arrays += 1
            yield from (JsonRecord(each, line, self._arrays, n) for n, each in enumerate(inner, 1))

    def _key(self) -> str:
        key = self._value()
        if not isinstance(key, str) or self._peek() != ":":
            raise _Damaged(
                "not valid JSON", "a field's name is expected" if self._peek() else CUT_OFF
            )
        self._at += 1
        self._peek()
        if len(self._text) - self._at < _LONGEST_OPENING:  # A number must not be cut in two.
            self._more()
        return key

    def descend(self, path: Collection[str], leaf: str, about: Object) -> Iterator[JsonRecord]:
        """Walk the value here, and yield each element of `leaf` with the fields around it."""
        opening = self._peek()
        if opening not in ("[", "{"):
            self._value()
            return
        self._at += 1
        about, held = dict(about), list[JsonRecord]()
        while self._peek() != ("]" if opening == "[" else "}"):
            key = self._key() if opening == "{" else None
            if key == leaf and self._peek() == "[":
                self._at += 1
                while self._peek() != "]":
                    line = self._locate()
                    held.append(JsonRecord({"about": about, leaf: self._value()}, line))
                    if "id" in about and "type" in about:  # Otherwise they follow the list.
                        yield held.pop()
                self._at += 1
            elif key is None or key in path:
                yield from self.descend(path, leaf, about)
            else:
                about[key] = self._value()
        self._at += 1
        yield from held

    def nested(self, path: Collection[str], leaf: str) -> Iterator[JsonRecord]:
        try:
            yield from self.descend(path, leaf, {})
        except (_Damaged, RecursionError) as damage:
            cause = damage.args[-1]
            yield JsonRecord(Skipped(UNREAD_REST, cause), self._locate())

    def __iter__(self) -> Iterator[JsonRecord]:
        while first := self._peek():
            try:
                if first == "[":
                    self._at += 1
                    yield from self._elements()
                elif first == "{":
                    yield from self._object()
                else:
                    raise _Damaged("not valid JSON", "a record starts with { or [")
            except _Damaged as damage:
                yield self._damage(damage)
                indented = self._text.startswith("{\n", self._at)
                self._skip_past(_NEXT_RECORD if indented else _NEXT_LINE)


def records(stream: IO[str]) -> Iterator[JsonRecord]:
    damaged = 0
    for record in _Reader(stream):
        damaged = damaged + 1 if isinstance(record.value, Skipped) else 0
        if damaged > DAMAGED_IN_A_ROW:
            cause = f"{DAMAGED_IN_A_ROW} damaged records in a row"
            yield record._replace(value=Skipped(UNREAD_REST, cause))
            return
        yield record


def nested_records(stream: IO[str], path: Collection[str], leaf: str) -> Iterator[JsonRecord]:
    """Stream a file that is one large object.

    Each element of a list named `leaf`, found by following the fields in `path`, becomes a record
    with that element under `leaf`, and the fields around it under `about`.
    """
    return _Reader(stream).nested(path, leaf)
