"""The two ways in which a DuckDB table is filled. Every table starts with a `space` column."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from memlane_core.domain.state import State
from memlane_core.log.records import Record

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
INTEGER = pa.int64()
NUMBER = pa.float64()
FLAG = pa.bool_()
TIME = pa.timestamp("us", "UTC")
JSON = pa.json_()

Row = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    comment: str
    columns: Mapping[str, tuple[pa.DataType, str]]
    """By name: the type, and the comment that analysts see."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema({"space": TEXT} | {name: kind for name, (kind, _) in self.columns.items()})


@dataclass(frozen=True, eq=False)
class AppendedTable(Table):
    """Gains rows with each record."""

    rows: Callable[[Record], Iterable[Row]]


@dataclass(frozen=True, eq=False)
class MirroredTable(Table):
    """Mirrors part of the state: a key that `evolve` touches is written again, or deleted."""

    key: tuple[str, ...]
    row: Callable[..., Row | None]
    """Takes the state, then the key's values."""


@dataclass(frozen=True)
class View:
    name: str
    comment: str
    query: str


def mirror(
    table: MirroredTable, space: str, state: State, key: tuple[str | int, ...]
) -> Row | None:
    row = table.row(state, *key)
    return None if row is None else {**row, "space": space}
