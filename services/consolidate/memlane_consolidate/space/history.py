"""Reads a space's turns and vectors from Lance.

Only a few small columns are read for every turn.
"""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from memlane.errors import Unavailable
from memlane_core.base.arrays import Ints, Mask
from memlane_core.base.batches import batched
from memlane_core.base.hashing import turn_key
from memlane_core.base.times import from_micros, micros
from memlane_core.domain.projects import scope
from memlane_core.domain.turns import TURN_ROWS
from memlane_core.index.lance import LanceTables, TableUnreadable, retry_read
from memlane_core.index.search_columns import recallable
from memlane_core.statements import speakers
from memlane_schemas.memories import Source
from memlane_schemas.sleep import Bookmark
from memlane_schemas.turns import TurnRef

_NUMBERS = ("key", "digest", "said_at", "recorded_at", "sequence", "first", "replaces")
OUTLINE = ["ordinal", *_NUMBERS, "thread", "project", "role", "speaker", "synthetic"]
_SAID = ["ordinal", "key", "id", "text", "utc_offset", "tags"]


class HistoryTurn(NamedTuple):
    """A version of a turn."""

    thread: str
    id: str
    role: str
    speaker: str | None
    text: str
    project: str | None
    at: datetime
    recorded_at: datetime
    key: int
    tags: tuple[str, ...] = ()
    by_owner: bool = False

    @property
    def who(self) -> str:
        """The owner goes by one name, whatever each front end calls them."""
        return "user" if self.by_owner else self.speaker or self.role

    def source(self, quote: str | None = None) -> Source:
        return Source(type="turn", thread=self.thread, id=self.id, quote=quote)

    def bookmark(self) -> Bookmark:
        return Bookmark(turn=TurnRef(thread=self.thread, id=self.id), recorded_at=self.recorded_at)


def _labels(column: pa.ChunkedArray) -> tuple[list[str | None], Ints]:
    encoded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def _projects(column: pa.ChunkedArray) -> tuple[list[str | None], Ints]:
    """Encode the projects, giving every spelling of one the code of the first."""
    names, codes = _labels(column)
    first: dict[str | None, int] = {}
    spellings = [first.setdefault(scope(name), code) for code, name in enumerate(names)]
    return names, np.array(spellings, np.int64)[codes]


def groups(rows: Ints, codes: Ints) -> Iterator[Ints]:
    """Split `rows` by their code, keeping their order within each group."""
    if len(rows):
        ordered = rows[np.argsort(codes[rows], kind="stable")]
        yield from np.split(ordered, np.flatnonzero(np.diff(codes[ordered])) + 1)


def _unreadable(space: str) -> Unavailable:
    return Unavailable(f"The Lance table of {space} is unreadable; `memlane rebuild` repairs it.")


async def _read(tables: LanceTables, space: str, columns: list[str], where: str) -> pa.Table | None:
    try:
        return await retry_read(lambda: tables.read(space, columns, where))
    except TableUnreadable as error:
        raise _unreadable(space) from error


class TurnHistory:
    """An outline of a space's turns. Each row is a version of a turn, in the order of the log."""

    def __init__(self, space: str, turns: LanceTables, outline: pa.Table | None) -> None:
        self._space = space
        self._turns = turns
        if outline is None:
            outline = TURN_ROWS.empty_table()
        outline = outline.sort_by("ordinal")
        numbers: list[Ints] = [outline[name].cast(pa.int64()).to_numpy() for name in _NUMBERS]
        self.key, self.digest, self.said_at, self.recorded_at = numbers[:4]
        self.sequence, self.first, self.replaces = numbers[4:]
        self.threads, self.thread = _labels(outline["thread"])
        self.projects, self.project = _projects(outline["project"])
        self.current: Mask = ~np.isin(np.arange(len(outline)), self.replaces)
        self.by_user: Mask = pc.equal(outline["role"], "user").to_numpy()
        by_assistant = pc.equal(outline["role"], "assistant").to_numpy()
        self.recallable: Mask = self.current & recallable(outline)
        self.conversation: Mask = self.recallable & (self.by_user | by_assistant)
        """Marks the current versions of what people and their assistants said."""
        self._roles, self._role = _labels(outline["role"])
        self._speakers, self._speaker = _labels(outline["speaker"])
        self._by_assistant = by_assistant
        self._owners: Mask = np.zeros(len(self._speakers), bool)

    def find_owner(self, owner_name: str) -> None:
        """Work out which turns are `by_owner`."""
        turns = (self._speaker, self.thread, self.by_user, self._by_assistant)
        self._owners = speakers.owners(self._speakers, *turns, owner_name)

    def __len__(self) -> int:
        return len(self.key)

    def thread_of(self, row: int) -> str:
        return self.threads[self.thread[row]] or ""

    def place(self, mark: Bookmark | None, among: Ints) -> int:
        """Count the rows up to and including the bookmark."""
        if mark is None:
            return 0
        recorded_at, key = micros(mark.recorded_at), turn_key(mark.turn.thread, mark.turn.id)
        found = np.flatnonzero((self.key[among] == key) & (self.recorded_at[among] == recorded_at))
        return int(found[-1] + 1 if len(found) else (self.recorded_at[among] < recorded_at).sum())

    def projects_of(self, keys: list[int]) -> dict[int, str | None]:
        """Give the project of each of these turns. One that came during the run is left out."""
        rows = np.flatnonzero(self.current & np.isin(self.key, keys)).tolist()
        return {self.key.item(row): self.projects[self.project[row]] for row in rows}

    def in_spoken_order(self, rows: Ints) -> Ints:
        return rows[np.lexsort((self.first[rows], self.said_at[rows]))]

    async def columns(self, rows: Ints, names: list[str]) -> pa.Table:
        where = f"ordinal >= {rows.min()} AND ordinal <= {rows.max()}"
        if np.ptp(rows) > 4 * len(rows):
            where += f" AND ordinal IN ({', '.join(map(str, rows.tolist()))})"
        table = await _read(self._turns, self._space, [*{"ordinal", "key", *names}], where)
        if table is not None:
            table = table.take(pc.index_in(pa.array(rows), table["ordinal"]))
            if table["key"].to_pylist() == self.key[rows].tolist():
                return table
        raise Unavailable("An erasure interrupted the run; run it again.")

    async def said(self, rows: Ints) -> list[HistoryTurn]:
        if not len(rows):
            return []
        table = await self.columns(rows, _SAID)
        return [
            HistoryTurn(
                thread=self.thread_of(row),
                id=turn["id"],
                role=self._roles[self._role[row]] or "",
                speaker=self._speakers[self._speaker[row]],
                text=turn["text"],
                project=self.projects[self.project[row]],
                at=from_micros(int(self.said_at[row])).astimezone(
                    timezone(timedelta(minutes=turn["utc_offset"]))
                ),
                recorded_at=from_micros(int(self.recorded_at[row])),
                key=turn["key"],
                tags=tuple(turn["tags"] or ()),
                by_owner=bool(self.by_user[row] and self._owners[self._speaker[row]]),
            )
            for row, turn in zip(rows.tolist(), table.select(_SAID).to_pylist(), strict=True)
        ]

    async def each(self, rows: Ints, step: int = 200) -> AsyncIterator[tuple[int, HistoryTurn]]:
        for some in batched(rows, step):
            for row, turn in zip(some.tolist(), await self.said(some), strict=True):
                yield row, turn
