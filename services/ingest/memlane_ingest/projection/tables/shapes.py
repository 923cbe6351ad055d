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
    """The type of each column, and the comment that analysts see, by name."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema({"space": TEXT} | {name: kind for name, (kind, _) in self.columns.items()})


@dataclass(frozen=True, eq=False)
class AppendedTable(Table):
    """A table to which each record of the log may add rows."""

    rows: Callable[[Record], Iterable[Row]]


@dataclass(frozen=True, eq=False)
class MirroredTable(Table):
    """A table that mirrors part of the state.

    A key that `evolve` touches is rewritten or deleted.
    """

    key: tuple[str, ...]
    row: Callable[..., Row | None]
    """Makes a row from the state and the key's values."""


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
