"""Patterns that run across topics and memories."""

from collections import defaultdict

from memlane_consolidate.learn import prompts
from memlane_consolidate.learn.model_client import ModelClient
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.base import times
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.domain.state.memories import ENTITY_KINDS
from memlane_core.text.equivalence import rephrases
from memlane_core.text.quoting import for_prompt
from memlane_schemas.base import Model
from memlane_schemas.memories import Memory
from memlane_schemas.operations import Operations

_LEAST = 3
_LATEST = 30
_WEIGHTIEST = 50
_KNOWN = 15
_CHARACTERS = 500
_MOST_PER_RUN = 3


class Insight(Model):
    text: str
    rationale: str | None = None
    sources: tuple[int, ...]


class Insights(Model):
    insights: tuple[Insight, ...]


def _chosen(memories: list[Memory]) -> list[Memory]:
    earlier = sorted(memories[:-_LATEST], key=lambda memory: -memory.importance)
    return earlier[:_WEIGHTIEST] + memories[-_LATEST:]


def _by_scope(state: State, since: int) -> list[tuple[list[Memory], list[Memory]]]:
    """For each scope with news, give its main and latest memories, and its insights."""
    now, fresh = times.micros(times.now()), dict[str | None, None]()
    material: defaultdict[str | None, list[Memory]] = defaultdict(list)
    known: defaultdict[str | None, list[Memory]] = defaultdict(list)
    for entry in state.memories.in_order:
        memory, project = entry.memory, scope(entry.memory.project)
        if memory.kind == "insight":
            known[project].append(memory)
        elif memory.kind not in ENTITY_KINDS and state.memories.holds(entry, now):
            material[project].append(memory)
            if entry.recorded.position > since:
                fresh[project] = None
    return [(_chosen(material[p]), known[p]) for p in fresh if len(material[p]) >= _LEAST]


def _rests_on(insight: Insight, shown: list[Memory], known: list[Memory]) -> list[Memory]:
    """Return its sources, or nothing if it has too few or says nothing new."""
    numbers = dict.fromkeys(insight.sources)
    if len(numbers) < 2 or not all(1 <= number <= len(shown) for number in numbers):
        return []
    sources = [shown[number - 1] for number in numbers]
    novel = not any(rephrases(insight.text, other.text, 0) for other in (*known, *shown))
    return sources if novel and len(insight.text) <= _CHARACTERS else []


async def _reflect(
    writer: MemoryWriter, client: ModelClient, shown: list[Memory], known: list[Memory]
) -> None:
    lines = [f"[{n}] {memory.text[:_CHARACTERS]}" for n, memory in enumerate(shown, 1)]
    lines += [f"Known insight: {memory.text}" for memory in known[-_KNOWN:]]
    material = "\n".join(map(for_prompt, lines))
    reply = await client.ask("insights", prompts.INSIGHTS, material, Insights)
    for number, insight in enumerate(reply.insights[:_MOST_PER_RUN]):
        if not (sources := _rests_on(insight, shown, known)):
            writer.tally["dropped"] += 1
            continue
        await writer.write(
            Operations.remember,
            ("insight", shown[-1].id, number),
            ("insights", insight.text),
            text=" ".join(insight.text.split()),
            kind="insight",
            rationale=" ".join((insight.rationale or "").split())[:_CHARACTERS] or None,
            project=sources[0].project,
            topics=list(dict.fromkeys(topic for memory in sources for topic in memory.topics))[:5],
            sources=[memory.id for memory in sources],
        )


async def find_insights(writer: MemoryWriter, client: ModelClient, since: int) -> None:
    for shown, known in _by_scope(await writer.refresh(), since):
        await _reflect(writer, client, shown, known)
