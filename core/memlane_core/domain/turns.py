"""The fold of turns: which are new, which are edits, and which change nothing."""

from array import array
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from memlane_core.base.arrays import HashIndex
from memlane_core.base.hashing import digest, turn_key
from memlane_core.base.times import micros
from memlane_core.domain.labels import label_hashes, metadata_json
from memlane_core.domain.screening import screen
from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.turns import LoggedTurn

TIMESTAMP = pa.timestamp("us", "UTC")
_MINUTE = timedelta(minutes=1)


class TurnRow(NamedTuple):
    """One version of a turn. `ordinal` numbers a space's versions from 0 in log order."""

    ordinal: int
    thread: str
    id: str
    role: str
    speaker: str | None
    said_at: int
    text: str
    project: str | None
    title: str | None
    source: str
    utc_offset: int
    at_inferred: bool
    synthetic: bool
    partial: bool
    position: int
    recorded_at: int
    sequence: int
    first: int
    replaces: int
    key: int
    text_hash: int
    digest: int
    metadata: str | None
    tags: tuple[str, ...]
    labels: list[int]


_TYPES = {
    int: pa.int64(),
    bool: pa.bool_(),
    tuple[str, ...]: pa.list_(pa.string()),
    list[int]: pa.list_(pa.int64()),
}
TURN_ROWS = pa.schema(
    (name, TIMESTAMP if name.endswith("_at") else _TYPES.get(kind, pa.string()))
    for name, kind in TurnRow.__annotations__.items()
)
VERSION_COLUMNS = ("key", "text_hash", "said_at", "first", "replaces")


def to_table(rows: Sequence[TurnRow]) -> pa.Table:
    if not rows:
        return TURN_ROWS.empty_table()
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=TURN_ROWS)


def spoken(speaker: str | None, text: str) -> str:
    """Return what is embedded for a turn."""
    return f"{speaker}: {text}" if speaker else text


class Embeddable(NamedTuple):
    """A text to embed. Only what a person wrote is also read for statements."""

    text: str
    by_person: bool = True
    start: int = 0
    """Where the turn's own text begins, after its speaker's name."""

    @classmethod
    def of_turn(cls, role: str, speaker: str | None, text: str) -> Self:
        return cls(spoken(speaker, text), role == "user", len(spoken(speaker, "")))

    @property
    def digest(self) -> int:
        """The key of its vectors. It differs wherever the same words are read differently."""
        return digest(self.text) ^ self.start if self.by_person else ~digest(self.text)


class TurnVersions:
    """Remembers every version of a space's turns, by hash."""

    def __init__(self) -> None:
        self._latest = HashIndex()
        self._text_hash, self._said_at, self._first, self._replaces = (array("q") for _ in "1234")

    def __len__(self) -> int:
        return len(self._first)

    @property
    def nbytes(self) -> int:
        return self._latest.nbytes + 32 * len(self)

    def load(self, rows: pa.Table) -> None:
        """Continue from rows that were folded earlier, in order of `ordinal`."""
        keys, *columns = (rows[name].cast(pa.int64()).to_numpy() for name in VERSION_COLUMNS)
        self._latest.put_many(keys, np.arange(len(self), len(self) + len(keys)))
        kept = (self._text_hash, self._said_at, self._first, self._replaces)
        for into, values in zip(kept, columns, strict=True):
            into.frombytes(values.tobytes())

    def find(self, thread: str, turn_id: str) -> int:
        """Return the ordinal of a turn's latest version, or -1."""
        return self._latest.get(turn_key(thread, turn_id))

    def evolve(self, record: Record, state: State) -> list[TurnRow]:
        """Fold a record, and return the versions that it adds."""
        screened = screen(record, state.erasures)
        return self.admit(screened) if screened else []

    def admit(self, record: Record) -> list[TurnRow]:
        """Like `evolve`, for a record that has already been screened."""
        event = record.event
        if not isinstance(event, TurnsRecorded):
            return []
        recorded_at = micros(record.recorded_at)
        rows = (self._admit(turn, event, record, recorded_at) for turn in event.data.turns)
        return [row for row in rows if row]

    def knows(self, thread: str, turn_id: str, text_hash: int, stated_at: int | None) -> bool:
        """Tell whether this turn, once screened, would change nothing."""
        return self._is_known(self.find(thread, turn_id), text_hash, stated_at)

    def has_other_text(self, thread: str, turn_id: str, text_hash: int) -> bool:
        latest = self.find(thread, turn_id)
        return latest >= 0 and self._text_hash[latest] != text_hash

    def _is_known(self, latest: int, text_hash: int, stated_at: int | None) -> bool:
        # The text of an earlier version is a late repeat, which must not undo an edit. With a new
        # time it counts as a new edit.
        version = latest
        while version >= 0:
            if self._text_hash[version] == text_hash and (
                version == latest or stated_at in (None, self._said_at[version])
            ):
                return True
            version = self._replaces[version]
        return False

    def _admit(
        self, turn: LoggedTurn, event: TurnsRecorded, record: Record, recorded_at: int
    ) -> TurnRow | None:
        text = turn.text
        key, text_hash = turn_key(event.data.thread, turn.id), digest(text)
        latest = self._latest.get(key)
        said_at = micros(turn.at) if turn.at else None
        if self._is_known(latest, text_hash, said_at):
            return None
        if said_at is None:
            said_at = self._said_at[latest] if latest >= 0 else recorded_at
        ordinal = len(self)
        first = self._first[latest] if latest >= 0 else ordinal
        self._latest.put(key, ordinal)
        self._text_hash.append(text_hash)
        self._said_at.append(said_at)
        self._first.append(first)
        self._replaces.append(latest)
        offset = turn.at and turn.at.utcoffset()
        return TurnRow(
            ordinal=ordinal,
            thread=event.data.thread,
            id=turn.id,
            role=turn.role,
            speaker=turn.speaker or None,
            said_at=said_at,
            text=text,
            project=event.data.project,
            title=event.data.title,
            source=event.source,
            utc_offset=offset // _MINUTE if offset else 0,
            at_inferred=turn.at_inferred,
            synthetic=turn.synthetic,
            partial=turn.partial,
            position=record.position,
            recorded_at=recorded_at,
            sequence=record.sequence,
            first=first,
            replaces=latest,
            key=key,
            text_hash=text_hash,
            metadata=metadata_json(turn.metadata),
            tags=turn.tags,
            labels=label_hashes(turn.tags, turn.metadata),
            digest=Embeddable.of_turn(turn.role, turn.speaker, text).digest,
        )
