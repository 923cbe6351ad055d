"""A space's turn versions as columns. A row's number is its ordinal."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import cast, get_args

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from memlane_core.base.arrays import GrowableArray, Ints, Mask
from memlane_core.base.times import NEVER, from_micros
from memlane_core.capture.identity import THREAD_PREFIXES
from memlane_core.capture.narration import only_announces
from memlane_core.domain.labels import label_hashes
from memlane_core.domain.projects import in_scope
from memlane_core.index.search_columns import recallable
from memlane_core.index.vectors import COLD
from memlane_core.text.terms import terms_column
from memlane_recall.index.keywords import Keywords
from memlane_recall.index.labels import LabelIndex
from memlane_recall.index.speaker_names import SpeakerNames
from memlane_recall.index.turn_order import TurnOrder
from memlane_recall.index.vector_rows import VectorIds
from memlane_schemas.turns import TurnRole, TurnView
from memlane_schemas.validation.metadata import Pairs

ROLES: tuple[TurnRole, ...] = get_args(TurnRole)
# This covers a row's columns, and its part of the timeline that ranking caches.
_ROW_BYTES = 140
_PART_BYTES = 32 << 10


@cache
def _zone(minutes: int) -> timezone:
    return timezone(timedelta(minutes=minutes))


class Labels:
    """A column of few distinct strings, as codes. Code 0 is null."""

    def __init__(self, *known: str) -> None:
        self.names: list[str | None] = [None, *known]
        self.code_of = {name: code for code, name in enumerate(self.names)}
        self.codes = GrowableArray(np.int32)

    def __getitem__(self, row: int) -> str | None:
        return self.names[int(self.codes.values.item(row))]

    def extend(self, column: pa.Array) -> None:
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        given = encoded.dictionary.to_pylist()
        for name in given:
            if name not in self.code_of:
                self.code_of[name] = len(self.names)
                self.names.append(name)
        codes = np.array([self.code_of[name] for name in given], np.int32)
        self.codes.extend(codes[encoded.indices.to_numpy()])

    def equals(self, name: str | None) -> Mask:
        return cast(Mask, self.codes.values == self.code_of.get(name, -1))

    def seen_from(self, project: str) -> Mask:
        """In a column of projects, select the rows that are global or in this project."""
        visible = np.array([in_scope(name, project) for name in self.names])
        return cast(Mask, visible.take(self.codes.values))


class Strings:
    """A column of strings, read directly from Arrow's buffers because its scalars are slow."""

    def __init__(self) -> None:
        self._starts = [0]
        self._parts: list[tuple[memoryview, memoryview]] = []
        self._last = pa.array([], pa.string())
        self.nbytes = 0

    def __getitem__(self, row: int) -> str:
        place = bisect_right(self._starts, row) - 1
        (offsets, data), own = self._parts[place], row - self._starts[place]
        return str(data[offsets[own] : offsets[own + 1]], "utf-8")

    def extend(self, column: pa.Array) -> None:
        column = column.cast(pa.string())
        self.nbytes += column.nbytes
        # Small parts are merged, because one for each new turn would take several times the size of
        # its text.
        if self._parts and self._last.nbytes + column.nbytes < _PART_BYTES:
            column = pa.concat_arrays([self._last, column])
            del self._parts[-1], self._starts[-1]
        self._last = column
        _, offsets, data = column.buffers()
        self._parts.append(
            (memoryview(offsets).cast("i")[column.offset :], memoryview(data or b""))
        )
        self._starts.append(self._starts[-1] + len(column))


@dataclass(frozen=True)
class TurnFilter:
    project: str | None = None
    known_at: int = NEVER
    exclude_thread: str | None = None


class TurnIndex:
    def __init__(self) -> None:
        self.thread, self.speaker, self.project = Labels(), Labels(), Labels()
        self.title, self.source, self.role = Labels(), Labels(), Labels(*ROLES)
        self.id, self.text = Strings(), Strings()
        self.labels = LabelIndex()
        self._metadata, self._tags, self._tag_ends = Strings(), Strings(), GrowableArray(np.int32)
        self._tag_ends.extend([0])
        self.said_at, self.recorded_at, self.position = (GrowableArray(np.int64) for _ in range(3))
        self.first, self.key, self.replaced_at = (GrowableArray(np.int64) for _ in range(3))
        self.utc_offset = GrowableArray(np.int16)
        self.synthetic = GrowableArray(np.bool_)
        self.recallable = GrowableArray(np.bool_)
        self.text_flags = GrowableArray(np.uint16)
        self.about_first, self.about_last = GrowableArray(np.int32), GrowableArray(np.int32)
        self.order = TurnOrder(self.thread.codes, self.said_at, self.first)
        self.speaker_names = SpeakerNames(self.speaker.names)
        self.keywords = Keywords()
        self.title_keywords = Keywords()
        """Its documents are the codes of `title`."""
        self.vector_ids = VectorIds()
        self.cold_ids = VectorIds()
        """Where the sentences of a person's cold turn are, which has no vectors."""

    def __len__(self) -> int:
        return len(self.first)

    @property
    def nbytes(self) -> int:
        parts = (
            self.id,
            self.text,
            self.labels,
            self._metadata,
            self._tags,
            self.keywords,
            self.title_keywords,
            self.vector_ids,
            self.cold_ids,
        )
        return (
            sum(part.nbytes for part in parts)
            + _ROW_BYTES * len(self)
            + 200 * len(self.thread.names)
        )

    def extend(self, rows: pa.RecordBatch, cold: Collection[int]) -> None:
        start = len(self)
        for name in ("thread", "speaker", "project", "title", "source", "role", "id", "text"):
            getattr(self, name).extend(rows[name])
        for name in ("said_at", "recorded_at", "position", "first", "key", "utc_offset"):
            getattr(self, name).extend(rows[name].view(pa.int64()).to_numpy())
        for name in ("text_flags", "about_first", "about_last"):
            getattr(self, name).extend(rows[name].to_numpy())
        self.synthetic.extend(rows["synthetic"].to_numpy(zero_copy_only=False))
        self.labels.extend(rows["labels"])
        self._metadata.extend(rows["metadata"].fill_null(""))
        self._tags.extend(rows["tags"].flatten())
        tag_counts = pc.list_value_length(rows["tags"]).to_numpy()
        self._tag_ends.extend(self._tag_ends.values[-1] + tag_counts.cumsum())
        blank = pc.binary_length(rows["text"]).to_numpy() == 0
        self.recallable.extend(recallable(rows) & ~blank)
        self._leave_out_narration(max(start - 1, 0))
        self.replaced_at.extend(np.full(len(rows), NEVER))
        replaces = rows["replaces"].to_numpy()
        edits = np.flatnonzero(replaces >= 0)
        self.replaced_at.values[replaces[edits]] = self.recorded_at.values[start + edits]
        self.keywords.extend(rows["terms"])
        if titles := self.title.names[len(self.title_keywords.lengths) :]:
            self.title_keywords.extend(terms_column(title or "" for title in titles))
        keys = self.key.values[start:].tolist() if cold else []
        warm = np.array([key not in cold for key in keys]) if cold else np.ones(len(rows), bool)
        digests = rows["digest"].to_numpy()
        self.vector_ids.extend(digests, warm)
        by_person = self.role.codes.values[start:] == self.role.code_of["user"]
        self.cold_ids.extend(digests ^ COLD, by_person & ~warm)

    def _leave_out_narration(self, start: int) -> None:
        """0.2.0 imported what a coding agent said between tool calls without marking it."""
        answers = self.role.codes.values[start:] == self.role.code_of["assistant"]
        goes_on = answers[:-1] & answers[1:] & (np.diff(self.thread.codes.values[start:]) == 0)
        for row in (start + np.flatnonzero(goes_on & self.recallable.values[start:-1])).tolist():
            if (self.thread[row] or "").startswith(THREAD_PREFIXES) and not self.tags(row):
                self.recallable.values[row] = not only_announces(self.text[row])

    def current(self, known_at: int = NEVER) -> Mask:
        if known_at == NEVER:
            return cast(Mask, self.replaced_at.values == NEVER)
        known = self.recorded_at.values <= known_at
        return known & (known_at < self.replaced_at.values)

    def allowed(self, wanted: TurnFilter) -> Mask:
        mask = self.current(wanted.known_at) & self.recallable.values
        if wanted.project is not None:
            mask &= self.project.seen_from(wanted.project)
        if wanted.exclude_thread is not None:
            mask &= ~self.thread.equals(wanted.exclude_thread)
        return cast(Mask, mask)

    def tagged(self, name: str) -> Mask:
        return self.labels.having(label_hashes([name], {}))

    def tags(self, row: int) -> tuple[str, ...]:
        ends = self._tag_ends.values
        return tuple(map(self._tags.__getitem__, range(ends.item(row), ends.item(row + 1))))

    def metadata(self, row: int) -> Pairs:
        return cast(Pairs, orjson.loads(self._metadata[row] or "{}"))

    def latest(self, key: int) -> int | None:
        """Return the row of a turn's latest version."""
        rows = np.flatnonzero(self.key.values == key)
        return rows.item(-1) if len(rows) else None

    def in_order(self, thread: str, among: Mask) -> Ints:
        rows = np.flatnonzero(self.thread.equals(thread) & among)
        return rows[np.lexsort((self.first.values[rows], self.said_at.values[rows]))]

    def role_of(self, row: int) -> TurnRole:
        return ROLES[int(self.role.codes.values.item(row)) - 1]

    def time(self, row: int) -> datetime:
        """Return when a turn was said, with the UTC offset that it was given in."""
        zone = _zone(self.utc_offset.values.item(row))
        return from_micros(self.said_at.values.item(row)).astimezone(zone)

    def view(self, row: int) -> TurnView:
        return TurnView(
            thread=self.thread[row] or "",
            id=self.id[row],
            role=self.role_of(row),
            speaker=self.speaker[row],
            at=self.time(row),
            text=self.text[row],
            project=self.project[row],
            synthetic=bool(self.synthetic.values[row]),
            position=int(self.position.values[row]),
            metadata=self.metadata(row),
            tags=self.tags(row),
        )
