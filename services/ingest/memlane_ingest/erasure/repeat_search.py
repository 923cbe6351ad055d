"""Searches a space for the assistant's repeats of what an erasure takes."""

from collections import defaultdict
from collections.abc import Sequence, Set

import duckdb

from memlane_core.domain.screening import mark
from memlane_core.domain.state.erasure import covers
from memlane_core.log.records import Record
from memlane_ingest.erasure.reach import ErasedChanges, ErasedTurns, unfolded
from memlane_ingest.erasure.repeats import Repeated, Repeats, by_assistant, wording
from memlane_ingest.projection.database import Database
from memlane_schemas.actions import CHAT_SOURCE, STANDING_SOURCE
from memlane_schemas.memories import MemoryAsserted

_WITH_IT = f"source IN ('{CHAT_SOURCE}', '{STANDING_SOURCE}')"
_ITS_OWN = f"{_WITH_IT} AND (role != 'user' OR synthetic)"
_SAID_BY_IT = f"""SELECT thread, id, text, sequence,
        last_value(CASE WHEN role = 'user' THEN if(synthetic, '', text) END IGNORE NULLS)
        OVER (PARTITION BY thread ORDER BY ordinal) AS asked
    FROM turn_versions WHERE space = ? AND {_WITH_IT} QUALIFY {_ITS_OWN}"""
_THE_REST = f"""SELECT concat(speaker, ' ', text) FROM turn_versions WHERE space = ?
    AND NOT ({_ITS_OWN} AND sequence > ?) AND key NOT IN (SELECT unnest(?::BIGINT[]))"""


async def find(
    database: Database,
    space: str,
    turns: ErasedTurns,
    changes: ErasedChanges,
    commits: Sequence[Record],
    marks: Set[int],
) -> Repeated | None:
    """Find the repeats. `marks` name those that were found before a crash."""
    order = turns.order
    own = (await database.query(_SAID_BY_IT, [space])).to_pylist()
    if order.of in ("space", "turns") or not (own or any(map(by_assistant, commits))):
        return None
    written = [(c.sequence, change) for c in commits for change in unfolded(c.changes)]
    said, since = turns.said, turns.since
    for sequence, change in written:
        if not said and isinstance(change, MemoryAsserted) and change.memory.id == order.memory:
            said, since = [change.memory.text], sequence

    def search(cursor: duckdb.DuckDBPyConnection) -> Repeated:
        words, found = Repeats(said), defaultdict[str, dict[str, str]](dict)
        # Later changes are not counted, because they may have been drawn from a repeat.
        for sequence, change in written:
            goes = isinstance(change, MemoryAsserted) and change.memory.id in changes.ids
            if sequence < since and not goes:
                words.discount(wording(change))
        cursor.execute(_THE_REST, [space, since, sorted(turns.keys)])
        while said and (rows := cursor.fetchmany(2048)):
            words.discount(text for (text,) in rows)
        for thread, id, text, sequence, asked in map(dict.values, own):
            repeats = sequence > since and words.found_in(text, asked or "")
            if (repeats or mark(thread, id, text) in marks) and not covers(order, thread, id):
                found[thread][id] = text
        return Repeated(words, since, dict(found))

    return await database.using(search)
