"""Handles an importer's requests: to tell which turns are new, and to store notes."""

from collections.abc import Iterator

from memlane_core.base import times
from memlane_core.domain.decide import DecisionContext, notes
from memlane_core.transport.service import Call
from memlane_ingest.projection.spaces import ProjectedSpace
from memlane_ingest.sharding.shard import Shard
from memlane_schemas.storage.backup import (
    Candidates,
    ImportNotes,
    NotesImported,
    Novelty,
    Sifted,
    SiftTurns,
)

_SAID_ANYWHERE = """SELECT text_hash, epoch_us(said_at) AS said FROM turn_versions
                    WHERE space = ? AND text_hash IN (SELECT unnest(?))"""


def _sift(
    asked: Candidates, space: ProjectedSpace, said: set[tuple[int, int]]
) -> Iterator[Novelty]:
    turn_versions, erased, parent = space.turn_versions, space.state.erasures.texts, asked.parent
    for turn_id, text_hash, at, marks in asked.turns:
        if not erased.isdisjoint(marks):
            yield "erased"
        elif parent and turn_versions.find(parent, turn_id) >= 0:
            yield "known"
        else:
            parent = None  # From here on, the fork differs from its parent thread.
            copied = asked.copies and (text_hash, at) in said
            known = copied or turn_versions.knows(asked.thread, turn_id, text_hash, at)
            yield "known" if known else "new"


async def sift_turns(shard: Shard, call: Call, asked: SiftTurns) -> Sifted:
    """Tell which turns are new.

    This waits for the fold, so that an importer cannot run ahead and leave live turns queued behind
    its own.
    """
    await shard.projector.catch_up()
    said: set[tuple[int, int]] = set()
    if hashes := [turn[1] for thread in asked.threads if thread.copies for turn in thread.turns]:
        await shard.projector.flush()
        rows = await shard.projector.database.query(_SAID_ANYWHERE, [call.space, hashes])
        said = set(zip(*rows.to_pydict().values(), strict=True))
    space = await shard.projector.space(call.space)
    return Sifted(threads=tuple(tuple(_sift(thread, space, said)) for thread in asked.threads))


async def import_notes(shard: Shard, call: Call, command: ImportNotes) -> NotesImported:
    await shard.projector.catch_up()
    state = (await shard.projector.space(call.space)).state
    # A decision tells only what changes, and the importer reports on every note.
    planned = notes.plan(
        command, state, DecisionContext(times.now(), call.role, "", "", lambda *_: True)
    )
    position = (await shard.commands.answer(call, command)).position
    return NotesImported(notes=tuple(planned.notes), links=tuple(planned.links), position=position)
