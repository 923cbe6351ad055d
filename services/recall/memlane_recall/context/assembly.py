"""The `context` operation: what a reader needs to bear in mind for a request, within a budget."""

from typing import NamedTuple

from memlane import marker
from memlane_core.base.arrays import Ints
from memlane_core.base.hashing import turn_key
from memlane_core.base.times import from_micros
from memlane_core.index.vectors import QueryVectors
from memlane_core.statements.labels import Purpose
from memlane_core.statements.reader import Reader
from memlane_core.text.tokens import cut_to_tokens
from memlane_recall.context.budget import MARKER_TOKENS, Budget, Section, cost
from memlane_recall.context.coding import assembly as coding
from memlane_recall.context.due import due_reminders
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import GAP, today_line, turn_line
from memlane_recall.context.needs import LOOK_BACK, Needs, needs_of
from memlane_recall.context.selection import select
from memlane_recall.context.standing import standing
from memlane_recall.context.told import Told
from memlane_recall.index.filtering import filter_turns
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.query import Ranked, prepare_question
from memlane_recall.ranking.scorer import TwoStageScorer
from memlane_recall.search.hits import turn_hit
from memlane_schemas.recall import GetContext, Hit, Reason

_RECENT_TURNS = 20
_RECENT_TURN_TOKENS = 300
_THREAD_SHARE = 0.4


class Assembled(NamedTuple):
    stable: str
    text: str
    hits: list[Hit]
    reasons: list[Reason] | None


def _without_hidden(known: Knowledge, row: int) -> str:
    statements, text = known.statements, known.space.turns.text[row]
    if not statements.has_hidden(row):
        return text
    hidden = statements.hidden.intersection(known.space.sentences.of_turn(row))
    for start, end in sorted(map(statements.span, hidden), reverse=True):
        text = text[:start] + GAP + text[end:]
    return text if hidden else GAP


def _cleaned(known: Knowledge, hit: Hit) -> Hit:
    """A program may build its own prompt from the hits, so they have no hidden sentence either."""
    key = turn_key(hit.thread or "", hit.id)
    has_hidden = hit.type == "turn" and known.space.state.threads.hidden.get(key)
    if not has_hidden or (row := known.space.turns.latest(key)) is None:
        return hit
    return hit.model_copy(update={"text": _without_hidden(known, row), "excerpt": None})


def _follows_wish(known: Knowledge, needs: Needs) -> bool:
    """Whether the user has just asked not to hear of something, and has named it in doing so."""
    statements = known.statements
    rows = [statements.row[w.number] for w in known.avoided.wishes if w.number < statements.said]
    return not set(rows).isdisjoint(needs.thread[-LOOK_BACK:])


def _thread(known: Knowledge, budget: Budget, thread: str, rows: Ints) -> tuple[Section, list[int]]:
    space, section = known.space, Section("This conversation so far:", budget)
    statements, summary = known.statements, space.state.threads.summaries.get(thread)
    if summary and len(rows) and not any(map(statements.has_hidden, rows.tolist())):
        section.add(cut_to_tokens(turn_line("Summary", summary.text), section.room() // 2))
    lead, used = len(section.lines), []
    for row in rows[: -_RECENT_TURNS - 1 : -1].tolist():
        hit = turn_hit(space, Ranked(row, 0, {}), known.question, excerpt=False)
        text = cut_to_tokens(_without_hidden(known, row), _RECENT_TURN_TOKENS)
        hit = known.about_passage(hit, text)
        if not section.add(turn_line(hit.speaker or space.turns.role_of(row), text, hit)):
            break
        used.append(row)
    section.lines[lead:] = reversed(section.lines[lead:])
    return section, used


def _is_routine(known: Knowledge, needs: Needs) -> bool:
    """Whether it is a pleasantry or a go-ahead, which no memory can help with."""
    others = [
        purpose for purpose in Purpose if purpose not in (Purpose.ROUTINE, Purpose.IMPERSONAL)
    ]
    if not needs.query.strip() or needs.wants(Purpose.ROUTINE):
        return True
    vague = not needs.wants(*others) and not needs.calls_for()
    return known.question.wording.contentless and vague


def assemble(
    space: SpaceIndex,
    asked: GetContext,
    vectors: QueryVectors | None,
    reader: Reader,
    rounds: TwoStageScorer,
) -> Assembled:
    turns, name = space.turns, asked.thread or asked.exclude_thread
    allowed = turns.allowed(TurnFilter(asked.project)) & space.state.configuration.recall_turns
    allowed = filter_turns(space, allowed, asked.filter)
    thread = turns.in_order(name or "", allowed)
    if asked.exclude_thread:
        allowed &= ~turns.thread.equals(asked.exclude_thread)
    needs = needs_of(reader, space, asked.query, vectors, thread)
    resolved = asked.model_copy(update={"query": needs.query})
    question = prepare_question(resolved, needs.vectors, space, rounds)
    known = Knowledge(space, question, allowed)

    budget = Budget(asked.budget - MARKER_TOKENS, explain=asked.explain)
    stable, always = standing(known, budget) if asked.blocks else ("", None)
    # This comes after the standing profile, which must not depend on the request.
    known.avoided.allow_named_in(asked.query if _follows_wish(known, needs) else needs.query)
    today = today_line(from_micros(question.now), question.zone)
    budget.left -= MARKER_TOKENS * bool(stable)
    dated = budget.spend(cost(today))
    with budget.at_most(_THREAD_SHARE):
        rows = thread[allowed[thread]] if asked.thread else thread[:0]
        so_far, recent = _thread(known, budget, asked.thread or "", rows)
    known.leave_out(recent)
    parts = [due_reminders(known, budget)] if asked.blocks or asked.quiet else []
    if asked.handoff:
        always = Told(known, budget, after=always)
        parts += coding.handoff(known, budget, always, asked.budget - budget.left)
    if not _is_routine(known, needs):
        told = Told(known, budget, after=always)
        of_work = coding.recall(known, needs, budget, told, quiet=asked.quiet)
        parts += of_work or select(known, needs, budget, told)

    parts = list(filter(None, [*parts, so_far.text()]))
    if dated and (parts or stable):
        parts.insert(0, today)
    text = "\n".join(filter(None, (stable, marker.wrap("\n".join(parts)) if parts else "")))
    hits = [_cleaned(known, hit) for hit in budget.hits.values()]
    return Assembled(stable, text, hits, budget.explanation())
