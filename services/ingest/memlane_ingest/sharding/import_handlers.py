"""Handles an importer's requests: to tell which turns are new, and to store notes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memlane_core.base import times
from memlane_core.base.hashing import turn_key
from memlane_core.domain import copies
from memlane_core.domain.decide import DecisionContext, notes
from memlane_core.transport.service import Call
from memlane_ingest.projection.spaces import ProjectedSpace
from memlane_ingest.sharding.shard import Shard
from memlane_schemas.storage.backup import (
    IMPORT_SOURCE,
    REVISION,
    Candidates,
    ImportNotes,
    ListNotes,
    NotesImported,
    Novelty,
    Sifted,
    SiftTurns,
    StoredNotes,
    StoredThread,
    StoredTurn,
)

# With this many, a reply fits the 1 MiB that any server allows.
_DIFFERING_PER_REPLY = 2000
_SAID_ANYWHERE = """
    SELECT text_hash, epoch_us(said_at) AS said FROM turn_versions
    WHERE space = ? AND text_hash IN (SELECT unnest(?))"""
_ANY_FROM = "SELECT 1 FROM turn_versions WHERE space = ? AND source IN (SELECT unnest(?)) LIMIT 1"
_MAYBE_COPIES = f"""
    SELECT text_hash, thread, epoch_us(said_at) AS said, length(text) AS characters,
           source = '{copies.PROXY}' AS proxied,
           proxied AND EXISTS (
               SELECT 1 FROM turn_versions AS answer
               WHERE answer.space = turn.space AND answer.ordinal = turn.ordinal + 1
                 AND answer.position = turn.position
                 AND answer.role = 'assistant' AND NOT answer.partial) AS answered
    FROM turn_versions AS turn
    WHERE space = ? AND source IN (SELECT unnest(?)) AND text_hash IN (SELECT unnest(?))"""
_STORED = f"""
    SELECT thread, id, arg_max(role, ordinal) AS role, arg_max(said, ordinal) AS said_at,
           arg_max(text_hash, ordinal) AS text_hash, arg_max(revision, ordinal) AS revision,
           arg_max(speaker, ordinal) AS speaker,
           count(*) AS versions, arg_max(imported, ordinal) AS imported,
           max(if(imported, revision, 0)) AS newest
    FROM (SELECT *, epoch_us(said_at) AS said, starts_with(source, '{IMPORT_SOURCE}') AS imported,
                 greatest(try_cast(metadata->>'{REVISION}' AS BIGINT),
                          if(at_inferred, 0, said // 1000 * 1000)) AS revision
          FROM turn_versions WHERE space = ? AND {{}})
    GROUP BY thread, id ORDER BY id"""
_OF_THREADS = "thread IN (SELECT unnest(?))"
_OF_KEYS = "key IN (SELECT unnest(?))"
_AT_TIMES = f"{_OF_THREADS} AND epoch_us(said_at) IN (SELECT unnest(?))"

_Row = dict[str, Any]


def _sift(
    asked: Candidates, space: ProjectedSpace, said: set[tuple[int, int]], elsewhere: set[int]
) -> Iterator[Novelty]:
    turn_versions, erased, parent = space.turn_versions, space.state.erasures.texts, asked.parent
    for place, (turn_id, text_hash, at, marks) in enumerate(asked.turns):
        if not erased.isdisjoint(marks):
            yield "erased"
        elif parent and turn_versions.find(parent, turn_id) >= 0:
            yield "known"
        else:
            parent = None  # From here on, the fork differs from its parent thread.
            copied = place in elsewhere or (asked.copies and (text_hash, at) in said)
            known = copied or turn_versions.knows(asked.thread, turn_id, text_hash, at)
            yield "known" if known else "new"


def _stored(threads: tuple[Candidates, ...], rows: list[_Row]) -> Iterator[StoredThread]:
    by_thread: defaultdict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        by_thread[row["thread"]].append(row)
    room = _DIFFERING_PER_REPLY
    for asked in threads:
        held = by_thread[asked.thread]
        offered = {turn[:2] for turn in asked.turns} if held else set()
        named = {turn_id for turn_id, _ in offered}
        differing = [row for row in held if (row["id"], row["text_hash"]) not in offered]
        wants_all = asked.whole or asked.by_time
        wanted = [r for r in differing if r["id"] > asked.after and (wants_all or r["id"] in named)]
        turns = tuple(map(StoredTurn.model_validate, wanted[:room]))
        room -= len(turns)
        revision = max((row["newest"] for row in held), default=0)
        yield StoredThread(revision=revision, differing=turns, more=len(turns) < len(wanted))


def _edited_keys(asked: Candidates, space: ProjectedSpace) -> Iterator[int]:
    for turn_id, text_hash, *_ in asked.turns:
        if space.turn_versions.has_other_text(asked.thread, turn_id, text_hash):
            yield turn_key(asked.thread, turn_id)


async def _may_have_copies(shard: Shard, space: str) -> bool:
    """This needs no flush, because the shard has noted every such turn that DuckDB lacks."""
    await shard.projector.space(space)  # Its messages are folded only once it is loaded.
    if space in shard.spaces_with_copies:
        return True
    return bool(len(await shard.projector.database.query(_ANY_FROM, [space, copies.SOURCES])))


async def sift_turns(shard: Shard, call: Call, asked: SiftTurns) -> Sifted:
    """Tell which turns are new, and how their threads differ from what is offered.

    This waits for the fold, so that an importer cannot run ahead and leave live turns queued behind
    its own.
    """

    async def query(sql: str, *values: list[Any]) -> list[_Row]:
        if not all(values):
            return []
        await shard.projector.flush()
        return list((await shard.projector.database.query(sql, [call.space, *values])).to_pylist())

    await shard.projector.catch_up()
    threads = asked.threads
    hashes = [turn[1] for thread in threads if thread.copies for turn in thread.turns]
    said = {(row["text_hash"], row["said"]) for row in await query(_SAID_ANYWHERE, hashes)}
    hashes = [turn[1] for thread in threads if thread.own for turn in thread.turns]
    # Handing DuckDB thousands of hashes costs more than learning that there can be no copy.
    may_have_copies = hashes and await _may_have_copies(shard, call.space)
    found = await query(_MAYBE_COPIES, copies.SOURCES, hashes) if may_have_copies else []
    recorded = copies.CopyFinder(copies.Sighting(**row) for row in found)
    rows = await query(_STORED.format(_OF_THREADS), [each.thread for each in threads if each.dated])
    space = await shard.projector.space(call.space)
    keys = [key for each in threads if not each.dated for key in _edited_keys(each, space)]
    answers = tuple(tuple(_sift(each, space, said, recorded.among(each))) for each in threads)
    new = [
        (each.thread, turn[2])
        for each, novelties in zip(threads, answers, strict=True)
        if each.by_time
        for turn, novelty in zip(each.turns, novelties, strict=True)
        if novelty == "new"
    ]
    rows += await query(_STORED.format(_OF_KEYS), keys)
    rows += await query(
        _STORED.format(_AT_TIMES), list({name for name, _ in new}), list({at for _, at in new})
    )
    return Sifted(threads=answers, stored=tuple(_stored(threads, rows)))


async def list_notes(shard: Shard, call: Call, asked: ListNotes) -> StoredNotes:
    await shard.projector.catch_up()
    return notes.listed(asked, (await shard.projector.space(call.space)).state)


async def import_notes(shard: Shard, call: Call, command: ImportNotes) -> NotesImported:
    await shard.projector.catch_up()
    state = (await shard.projector.space(call.space)).state
    # A decision tells only what changes, and the importer reports on every note.
    planned = notes.plan(
        command, state, DecisionContext(times.now(), call.role, "", "", lambda *_: True)
    )
    position = (await shard.commands.answer(call, command)).position
    return NotesImported(notes=tuple(planned.notes), links=tuple(planned.links), position=position)
