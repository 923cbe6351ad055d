"""The `context` operation: blocks, memories, turns, then the thread, within a budget."""

from dataclasses import dataclass, field

from memlane import marker
from memlane_core.base.arrays import Mask
from memlane_core.text.quoting import CONTINUATION, for_prompt
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context.lines import memory_line, rejected_line, turn_line
from memlane_recall.context.passages import Extract, who
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.candidates import timeline_of
from memlane_recall.ranking.memories import rejected_ideas
from memlane_recall.ranking.query import FLOOR, Question, Ranked
from memlane_recall.ranking.turns import rank_turns
from memlane_recall.search.hits import memory_hit, turn_hit
from memlane_recall.search.recall import find_memories, find_memories_beside_turns
from memlane_schemas import limits
from memlane_schemas.recall import GetContext, Hit

# Turns are given only if one of the first few is this relevant.
TURN_FLOOR = 0.3
_JUDGED = 5
_SHARE_OF_BEST = 0.25
_LEAST_TOKENS = 20
_CANDIDATES = 60
_REJECTED_IDEAS = 3
_RECENT_TURNS = 20
_RECENT_TURN_TOKENS = 300
_THREAD_SHARE = 0.4
_MEMORY_SHARE = 0.6
_MARKER_TOKENS = count_tokens(marker.wrap("")) + 1


@dataclass
class Section:
    """Lines under a heading, which is paid for with the first of them."""

    heading: str
    budget: int
    lines: list[str] = field(default_factory=list)
    spent: int = 0

    def left(self) -> int:
        return self.budget - self.spent - (0 if self.lines else count_tokens(self.heading) + 1) - 1

    def add(self, line: str) -> bool:
        if (cost := count_tokens(line)) > (left := self.left()):
            return False
        self.spent = self.budget - left + cost
        self.lines.append(line)
        return True

    def text(self) -> str:
        return "\n".join([self.heading, *self.lines]) if self.lines else ""


def _blocks(space: SpaceIndex, budget: int) -> str:
    """Depends on the blocks and the budget alone, so that a prompt cache keeps matching."""
    section = Section("Standing notes:", budget - _MARKER_TOKENS)
    for block in space.state.blocks.all():
        entry = f"[{block.name}]\n{CONTINUATION}{for_prompt(block.text, multiline=True)}"
        if block.text and (line := cut_to_tokens(entry, section.left())):
            section.add(line)
    return marker.wrap(section.text()) if section.lines else ""


def _thread(
    space: SpaceIndex, thread: str, question: Question, allowed: Mask, budget: int
) -> tuple[Section, list[int]]:
    section = Section("This conversation so far:", budget)
    rows = space.turns.in_order(thread, allowed).tolist() if thread else []
    summary = space.state.threads.summaries.get(thread) if rows else None
    if summary and (line := cut_to_tokens(turn_line("Summary", summary.text), section.left() // 2)):
        section.add(line)
    lead = len(section.lines)
    used = []
    for row in rows[: -_RECENT_TURNS - 1 : -1]:
        hit = turn_hit(space, Ranked(row, 0, {}), question, excerpt=False)
        text = cut_to_tokens(hit.text, _RECENT_TURN_TOKENS)
        if not section.add(turn_line(who(space, row), text, hit)):
            break
        used.append(row)
    section.lines[lead:] = reversed(section.lines[lead:])
    return section, used


def _memories(
    space: SpaceIndex, question: Question, budget: int, found: list[Ranked]
) -> tuple[Section, list[Hit]]:
    section = Section("Memories:", budget)
    hits: list[Hit] = []
    for ranked in found:
        hit = memory_hit(space, ranked, question)
        line = memory_line(space.state.memories.in_order[ranked.row].memory, hit, question.zone)
        if section.add(line) or (
            not hits and section.add(cut_to_tokens(line, section.left()) or line)
        ):
            hits.append(hit)
    return section, hits


def _relevant_turns(
    space: SpaceIndex, question: Question, allowed: Mask, budget: int
) -> list[Ranked]:
    found = rank_turns(space, question, allowed, min(10 + budget // _LEAST_TOKENS, limits.HITS))
    best = max((ranked.relevance for ranked in found[:_JUDGED]), default=0)
    if best < TURN_FLOOR:
        return []
    return [ranked for ranked in found if ranked.relevance >= _SHARE_OF_BEST * best]


def _turns(
    space: SpaceIndex, question: Question, allowed: Mask, budget: int, found: list[Ranked]
) -> tuple[Section, list[Hit]]:
    section = Section("Earlier conversations:", budget)
    if not found:
        return section, []
    extract = Extract(space, question, timeline_of(space, allowed)[0], section.left())
    extract.fill(found)
    section.lines = extract.lines()
    return section, extract.hits


def assemble(
    space: SpaceIndex, asked: GetContext, question: Question
) -> tuple[str, str, list[Hit]]:
    """The stable start of the text, the whole text, and the hits in it."""
    stable = _blocks(space, asked.budget) if asked.blocks else ""
    left = asked.budget - count_tokens(stable) - _MARKER_TOKENS
    allowed = space.turns.allowed(TurnFilter(asked.project, exclude_thread=asked.exclude_thread))
    allowed &= space.state.configuration.recall_turns
    thread, recent = _thread(
        space, asked.thread or "", question, allowed, int(left * _THREAD_SHARE)
    )
    allowed[recent] = False
    left -= thread.spent

    rejected = Section("Ideas that the owner rejected:", left // 4)
    for proposal in rejected_ideas(space, question, _REJECTED_IDEAS):
        rejected.add(rejected_line(proposal, question.zone))
    left -= rejected.spent

    searching = not question.wording.contentless
    find = find_memories_beside_turns if allowed.any() else find_memories
    found_memories = find(space, question, _CANDIDATES) if searching else []
    found_turns = _relevant_turns(space, question, allowed, left) if searching else []
    found_memories = [ranked for ranked in found_memories if ranked.relevance >= FLOOR]
    share = int(left * _MEMORY_SHARE) if found_turns else left
    memories, memory_hits = _memories(space, question, share, found_memories)
    turns, turn_hits = _turns(space, question, allowed, left - memories.spent, found_turns)

    body = "\n".join(filter(None, (part.text() for part in (memories, rejected, turns, thread))))
    text = "\n".join(filter(None, (stable, marker.wrap(body) if body else "")))
    return stable, text, memory_hits + turn_hits
