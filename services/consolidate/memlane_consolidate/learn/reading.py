"""Has the model read one batch of turns. Nothing is written until every reply is in."""

from collections.abc import Sequence

from memlane_consolidate.learn import comparing, extraction, prompts
from memlane_consolidate.learn.asking import ModelClient
from memlane_consolidate.learn.comparing import Compared, Known, Ruling
from memlane_consolidate.learn.extraction import Extracted, Statement
from memlane_consolidate.run.history import HistoryTurn
from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.upkeep import edits
from memlane_consolidate.upkeep.entities import EntityDirectory, add_entity, link
from memlane_consolidate.words import EXTRACTIVE
from memlane_core.base.hashing import canonical_text
from memlane_core.base.times import micros
from memlane_core.domain.projects import scope
from memlane_core.domain.state.links import LinkEnds
from memlane_core.domain.state.memories import ENTITY_KINDS, MemoryEntry
from memlane_core.text.equivalence import same_statement
from memlane_core.text.terms import stems
from memlane_schemas.operations import Operations

_SEARCHED = 30
_RELATED = 4


def _is_comparable(entry: MemoryEntry, project: str | None) -> bool:
    memory = entry.memory
    derived = EXTRACTIVE in memory.tags or memory.kind in (*ENTITY_KINDS, "insight", "summary")
    return not derived and scope(memory.project) in (None, scope(project))


async def _related(writer: MemoryWriter, found: Sequence[Statement], place: int) -> list[Known]:
    """What holds on its timeline, earlier statements with its key, then the closest memories."""
    new, memories = found[place].assertion, writer.state.memories
    timeline = memories.timeline(new.project, new.key)
    start = micros(new.valid_from or found[place].turn.at)
    rivals = [entry for entry in timeline if memories.end(entry)[0] > max(start, entry.start)]
    close: list[MemoryEntry] = []
    if memories.entries:
        asked = await writer.owner.recall(
            new.text, types=("memory",), project=new.project, limit=_SEARCHED, wait=10
        )
        words = set(stems(new.text))
        hits = (hit for hit in asked.hits if not words.isdisjoint(stems(hit.text)))
        close = [memories.entries[hit.id] for hit in hits if hit.id in memories.entries]
    close = [entry for entry in close if _is_comparable(entry, new.project)][:_RELATED]
    earlier = [
        Known(other.assertion, number)
        for number, other in enumerate(found[:place])
        if new.key and other.assertion.key == new.key
    ]
    entries = dict.fromkeys(rivals[:_RELATED] + close)
    return earlier[-1:] + [Known(e.memory, e.memory.id, e.pinned) for e in entries]


async def _rulings(
    writer: MemoryWriter, asker: ModelClient, found: Sequence[Statement]
) -> list[Ruling]:
    related = [await _related(writer, found, place) for place in range(len(found))]
    reply = Compared(verdicts=())
    if any(related):
        shown = comparing.material(found, related)
        reply = await asker.ask(
            "compare", prompts.COMPARE, shown, Compared, lambda r: comparing.judged(r, related)
        )
    verdicts = comparing.judged(reply, related)
    return [
        _past_misquotes(writer, statement, comparing.rule(statement, *verdict, known))
        for statement, verdict, known in zip(found, verdicts, related, strict=True)
    ]


def _past_misquotes(writer: MemoryWriter, statement: Statement, ruling: Ruling) -> Ruling:
    """What only awaits its retraction must not pass for known, or approving that loses the fact."""
    repeated = ruling.other.id if ruling.other and ruling.action == "skip" else None
    for memory in edits.awaiting_withdrawal(writer, statement.turn.key):
        if memory.id == repeated or same_statement(memory.text, statement.assertion.text):
            return Ruling("supersede", {}, Known(memory, memory.id))
    return ruling


async def _remember(
    writer: MemoryWriter, statement: Statement, ruling: Ruling, other_id: str | None
) -> str | None:
    fields = dict(statement.assertion) | ruling.fields
    if ruling.action == "supersede":
        # What is only proposed, or has just been replaced, is ended by the key's timeline alone.
        old_entry = (await writer.refresh()).memories.entries.get(other_id or "")
        fields["supersedes"] = other_id if old_entry and old_entry.status == "active" else None
    text = statement.assertion.text
    written = await writer.write(Operations.remember, statement.once, ("extracted", text), **fields)
    if written.id and not written.new:
        writer.tally["skipped"] += 1
    if written.id and ruling.other and other_id:
        old = ruling.other.assertion.text
        if ruling.action == "contradict":
            await link(
                writer, LinkEnds(written.id, other_id, "contradicts"), f"“{text}” and “{old}”"
            )
        elif written.new:
            writer.note("superseded", f"“{old}” by “{text}”", other_id)
    return written.id


async def _link_entities(
    writer: MemoryWriter, made: Sequence[tuple[Statement, str | None]]
) -> None:
    named = [(s, made_id, entity) for s, made_id in made if made_id for entity in s.entities]
    if not named:
        return
    directory, fresh = EntityDirectory(writer.state), dict[tuple[str | None, str], str | None]()
    for statement, memory_id, entity in named:
        turn, name = statement.turn, entity.name
        scoped = (turn.project, canonical_text(name))
        if not directory.knows(turn.project, name) and scoped not in fresh:
            person, sources = entity.kind.lower() == "person", [turn.source(name)]
            fresh[scoped] = await add_entity(writer, (turn.project, name), sources, person=person)
        if target := fresh.get(scoped) or directory.find(turn.project, name):
            text = f"{name} is named in: {statement.assertion.text}"
            await link(writer, LinkEnds(memory_id, target, "about"), text)


async def read(
    writer: MemoryWriter,
    asker: ModelClient,
    before: Sequence[HistoryTurn],
    batch: Sequence[HistoryTurn],
) -> None:
    if not extraction.numbered(batch):
        return
    shown = extraction.material(before, batch, await writer.refresh())
    reply = await asker.ask("extract", prompts.EXTRACT, shown, Extracted)
    await writer.refresh()
    passed = extraction.statements(reply, before, batch)
    found = [statement for statement in passed if not writer.has_written(statement.once)]
    rulings = await _rulings(writer, asker, found)
    writer.tally["dropped"] += len(reply.memories) - len(passed)
    ids: list[str | None] = []
    for statement, ruling in zip(found, rulings, strict=True):
        other = ruling.other.id if ruling.other else None
        other_id = ids[other] if isinstance(other, int) else other
        if ruling.action == "skip":
            writer.tally["skipped"] += 1
            ids.append(other_id)
        else:
            ids.append(await _remember(writer, statement, ruling, other_id))
    await _link_entities(writer, list(zip(found, ids, strict=True)))
    writer.tally["read"] += len(batch)
