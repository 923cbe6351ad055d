"""What the model is shown with a batch: the known memories, the profile and the turns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, zip_longest

from memlane.errors import Unavailable
from memlane_consolidate.learn.batches import Batch
from memlane_consolidate.learn.selection import Line
from memlane_consolidate.names import EXTRACTIVE
from memlane_consolidate.space.history import TurnHistory
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base import times
from memlane_core.base.hashing import turn_key
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.tokens import count_tokens
from memlane_schemas.profile import ProfileEntry

KNOWN_TOKENS = 1_600
PROFILE_TOKENS = 450
_KNOWN_KINDS = ("fact", "preference", "observation", "decision", "lesson", "event", "plan")
_MEMORY_CHARACTERS = 300
_LABEL_TOKENS = 9
_RELATED = 6
_QUERY_CHARACTERS = 1_000


@dataclass(frozen=True)
class Material:
    text: str
    lines: list[Line]
    turns: dict[int, Line]
    """The new turns by their numbers in the text."""
    memories: dict[str, MemoryEntry]
    """The known memories by their labels in the text."""
    profile: Sequence[ProfileEntry] = ()


def _is_knowable(entry: MemoryEntry) -> bool:
    return entry.memory.kind in _KNOWN_KINDS and EXTRACTIVE not in entry.memory.tags


def _tokens(entry: MemoryEntry) -> int:
    return count_tokens(entry.memory.text[:_MEMORY_CHARACTERS]) + _LABEL_TOKENS


def memory_tokens(state: State) -> int:
    return sum(_tokens(entry) for entry in state.memories.in_order[-200:] if _is_knowable(entry))


def _fitting(entries: Iterable[MemoryEntry], room: float) -> Iterator[MemoryEntry]:
    for entry in dict.fromkeys(entries):
        if (room := room - _tokens(entry)) < 0:
            return
        yield entry


async def _known(writer: MemoryWriter, batch: Batch) -> list[MemoryEntry]:
    """Choose all the memories if they fit, and else those closest to the turns."""
    memories, since = writer.state.memories, min(times.micros(x.turn.at) for x in batch.lines)
    usable = dict.fromkeys(
        entry
        for entry in memories.in_order
        if entry.latest.in_force
        and _is_knowable(entry)
        and scope(entry.memory.project) in (None, scope(batch.project))
        and memories.end(entry)[0] > since
        and not writer.has_written(("misquote", entry.memory.id))
    )
    room = KNOWN_TOKENS * batch.room
    ranked = sorted(usable, key=lambda entry: (-entry.memory.importance, -entry.start))
    if len(chosen := list(_fitting(ranked, room))) < len(usable):
        related = []
        for line in (line for line in batch.lines if line.new):
            found = await writer.owner.recall(
                line.text[:_QUERY_CHARACTERS],
                types=("memory",),
                project=batch.project,
                limit=_RELATED,
                wait=10,
            )
            related.append([memories.entries.get(hit.id) for hit in found.hits])
        closest = (e for e in chain.from_iterable(zip_longest(*related)) if e and e in usable)
        # A change often names nothing that it ends, so the weightiest memories are always shown.
        chosen = list(_fitting(chain(_fitting(ranked, room / 3), closest, ranked), room))
    return sorted(chosen, key=lambda entry: (entry.start, entry.order))


async def profile_of(
    writer: MemoryWriter, history: TurnHistory, batch: Batch
) -> list[ProfileEntry]:
    """Give the user's main statements in other threads, which the model may not have read yet."""
    entries: list[ProfileEntry] = []
    with suppress(Unavailable):
        budget = max(int(PROFILE_TOKENS * batch.room), 1)
        profile = await writer.owner.profile(budget=budget, project=batch.project, wait=10)
        # The text leaves out names that the owner asked never to hear, and the entries do not.
        entries = [e for facet in profile.facets for e in facet.entries if e.text in profile.text]
    keyed = {turn_key(e.thread, e.id): e for e in entries if e.thread}
    projects = history.projects_of(list(keyed))
    return sorted(
        (
            entry
            for entry in entries
            if entry.thread not in (None, *batch.threads)
            and (key := turn_key(entry.thread or "", entry.id)) in projects
            and scope(projects[key]) in (None, scope(batch.project))
        ),
        key=lambda entry: entry.at,
    )


def _memory_line(label: str, entry: MemoryEntry, state: State) -> str:
    start, end = entry.memory.valid_from, state.memories.end(entry)[0]
    period = f"{start:%Y-%m-%d}" if start else ""
    period += f" to {times.from_micros(end):%Y-%m-%d}" if end < times.NEVER else ""
    return f"{label} ({period.strip()}) {entry.memory.text[:_MEMORY_CHARACTERS]}"


def _turn_lines(lines: Sequence[Line], numbers: dict[int, int]) -> Iterator[str]:
    for _, thread in groupby(lines, lambda line: line.turn.thread):
        heading = "Conversation"
        for day, together in groupby(thread, lambda line: line.turn.at.date()):
            yield f"{heading}, {day:%a %Y-%m-%d}:"
            heading = "It goes on"
            for turn, text, new in together:
                who = name_for_prompt(turn.who)
                yield f"[{numbers[turn.key]}] {who}: {text}" if new else f"({who}: {text})"


def compose(
    state: State, batch: Batch, known: Sequence[MemoryEntry], profile: Sequence[ProfileEntry]
) -> Material:
    lines = batch.lines
    turns = dict(enumerate((line for line in lines if line.new), 1))
    labelled = {f"m{number}": entry for number, entry in enumerate(known, 1)}
    sections = {
        "Known memories:": [_memory_line(*pair, state) for pair in labelled.items()],
        "Said in other conversations:": [f"({e.at:%Y-%m-%d}) {e.text}" for e in profile],
        "Turns:": list(_turn_lines(lines, {line.turn.key: n for n, line in turns.items()})),
    }
    text = "\n\n".join(
        "\n".join([heading, *map(for_prompt, own)]) for heading, own in sections.items() if own
    )
    return Material(text, lines, turns, labelled, profile)


async def gather(
    writer: MemoryWriter, history: TurnHistory, batch: Batch, *, alone: bool
) -> Material:
    """Collect what the model is shown with a batch.

    If the batch is `alone`, everything else has been read, so the profile is left out.
    """
    profile = [] if alone else await profile_of(writer, history, batch)
    return compose(writer.state, batch, await _known(writer, batch), profile)
