"""The `context` operation: what a reader needs to bear in mind for a request, within a budget."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import NamedTuple

from memlane import marker
from memlane_core.base.arrays import Ints
from memlane_core.base.times import from_micros
from memlane_core.index.vectors import QueryVectors
from memlane_core.statements.labels import Purpose
from memlane_core.statements.reader import Reader
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_recall.context import upcoming
from memlane_recall.context.budget import Budget, Section, cost
from memlane_recall.context.conversations import tell_conversations
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import rejected_line, today_line, turn_line
from memlane_recall.context.needs import Needs, needs_of
from memlane_recall.context.overview import by_importance
from memlane_recall.context.passages import Passages, Setting
from memlane_recall.context.relevance import rank_statements
from memlane_recall.context.standing import standing
from memlane_recall.context.told import Told
from memlane_recall.index.filtering import filter_turns
from memlane_recall.index.sentences import FICTION
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.statements import LIKELY
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.memories import rejected_ideas
from memlane_recall.ranking.query import FLOOR, Ranked, prepare_question
from memlane_recall.ranking.scorer import TwoStageScorer
from memlane_recall.ranking.turns import rank_turns
from memlane_recall.search.hits import turn_hit
from memlane_recall.search.recall import find_memories, find_memories_beside_turns
from memlane_schemas import limits
from memlane_schemas.recall import GetContext, Hit, Reason

# Passages are given only if one of the first few is this relevant. A request that does not ask
# about the past needs a closer match, and gets only the close ones.
P = {"recollected": 0.25, "other": 0.42, "impersonal": 0.55, "rec": 0.35}
_JUDGED = 5
_SHARE_OF_BEST = 0.25
_LINE_TOKENS = 20
_MEMORIES = 60
_MISFITS = 6
_REJECTED_IDEAS = 3
_RECENT_TURNS = 20
_RECENT_TURN_TOKENS = 300
_THREAD_SHARE = 0.4
_MEMORY_SHARE = 0.6
_MARKER_TOKENS = count_tokens(marker.wrap("")) + 1


class Assembled(NamedTuple):
    stable: str
    text: str
    hits: list[Hit]
    reasons: list[Reason] | None


def _thread(known: Knowledge, budget: Budget, thread: str, rows: Ints) -> tuple[Section, list[int]]:
    space, section = known.space, Section("This conversation so far:", budget)
    if len(rows) and (summary := space.state.threads.summaries.get(thread)):
        section.add(cut_to_tokens(turn_line("Summary", summary.text), section.room() // 2))
    lead, used = len(section.lines), []
    for row in rows[: -_RECENT_TURNS - 1 : -1].tolist():
        hit = turn_hit(space, Ranked(row, 0, {}), known.question, excerpt=False)
        text = cut_to_tokens(hit.text, _RECENT_TURN_TOKENS)
        if not section.add(turn_line(hit.speaker or space.turns.role_of(row), text, hit)):
            break
        used.append(row)
    section.lines[lead:] = reversed(section.lines[lead:])
    return section, used


def _admitted(known: Knowledge, needs: Needs, thread: Ints) -> set[Setting]:
    """Fiction is told only within fiction, or to a request that asks about it."""
    space, verdicts = known.space, known.statements.verdicts
    latest = [each for row in thread[-4:].tolist() for each in space.sentences.of_turn(row)]
    playing = bool(latest) and verdicts[latest, FICTION].mean() > LIKELY
    if playing or needs.wants(Purpose.STORY):
        return {"real", "fiction", "not the user's own"}
    about_work = needs.wants(Purpose.RECOLLECTION) and needs.probe.topics.max() < LIKELY
    return {"real", "not the user's own"} if about_work else {"real"}


def _matching_turns(known: Knowledge, needs: Needs, tokens: int, recollects: bool) -> list[Ranked]:
    most = min(10 + tokens // _LINE_TOKENS, limits.HITS) if recollects else 2 * _JUDGED
    found = rank_turns(known.space, known.question, known.turns, most)
    best = max((ranked.relevance for ranked in found[:_JUDGED]), default=0)
    if recollects:
        floor = _SHARE_OF_BEST * best if best >= P["recollected"] else 1
    else:
        floor = P["impersonal"] if needs.wants(Purpose.IMPERSONAL) else P["other"]
    return [ranked for ranked in found if ranked.relevance >= floor]


def _passage_sizes(tokens: int) -> Iterator[int]:
    """The best passages get more room than the rest, and all get more in a larger budget."""
    return chain(repeat(max(70, tokens // 8), 2), repeat(max(45, min(tokens // 25, 150))))


def _add_all(told: Told, budget: Budget, wanted: Iterator[tuple[int, str, float]]) -> None:
    misfits = 0
    for number, why, score in wanted:
        misfits += not told.add(number, why, score)
        if misfits == _MISFITS or budget.left < _LINE_TOKENS // 3:
            return


def _statements(known: Knowledge, needs: Needs, told: Told, budget: Budget) -> None:
    if needs.wants(Purpose.UPCOMING):
        ahead = upcoming.plans(known)
        _add_all(told, budget, ((n, "It is a plan that has not passed.", 1) for n in ahead))
    if needs.wants(Purpose.EVERYTHING):
        entries = by_importance(known.statements, known.own)
        why = "The request asks about the user as a whole."
        _add_all(told, budget, ((entry.number, why, 1) for entry in entries))
    elif not needs.wants(Purpose.UPCOMING) or needs.probe.topics.max() > LIKELY:
        found = rank_statements(known, needs, budget.left // _LINE_TOKENS)
        worthy = (each for each in found if each.points > 0)
        _add_all(told, budget, ((n, why, points / (points + 5)) for n, points, why in worthy))
        for each in found if budget.reasons is not None else ():
            if each.points <= 0 and not told.has(each.number):
                told.explain_absence(each.number, "It bears too little on the request.")


def _memories(known: Knowledge, told: Told) -> None:
    find = find_memories_beside_turns if known.turns.any() else find_memories
    found = find(known.space, known.question, _MEMORIES)
    for rank, ranked in enumerate(each for each in found if each.relevance >= FLOOR):
        told.add_memory(ranked, "It matches the request.", cut=rank == 0)


def _recalled(
    known: Knowledge, needs: Needs, budget: Budget, told: Told, thread: Ints, name: str | None
) -> list[str]:
    """Spend the budget first on what the request asks for most directly."""
    question = known.question
    rejected, reminders = (
        Section("Ideas that the owner rejected:", budget),
        Section("Reminders:", budget),
    )
    with budget.at_most(1 / 4):
        for proposal in rejected_ideas(known.space, question, _REJECTED_IDEAS):
            rejected.add(rejected_line(proposal, question.zone))
        for line in upcoming.reminders(known) if needs.wants(Purpose.UPCOMING) else ():
            reminders.add(line)
    if not known.turns.any():
        _memories(known, told)
        _statements(known, needs, told, budget)
        return [told.memories.text(), rejected.text(), reminders.text()]

    passages = Passages(known, budget, told, _admitted(known, needs, thread))
    if not (
        needs.wants(Purpose.CONVERSATIONS, Purpose.LATEST)
        and tell_conversations(known, needs, budget, passages, name)
    ):
        recollects = (
            needs.purposes[[Purpose.RECOLLECTION, Purpose.ADVICE, Purpose.STORY]].max() > P["rec"]
            or passages.names_someone
        )
        found = _matching_turns(known, needs, budget.left, recollects)
        sizes = _passage_sizes(budget.left)
        with budget.at_most(_MEMORY_SHARE):
            _memories(known, told)
        with budget.at_most(1 if not found else P.get("rs", 0.25) if recollects else 0.8):
            _statements(known, needs, told, budget)
        passages.fill(found, sizes, answers=recollects)
        _statements(known, needs, told, budget) if found and budget.left > _LINE_TOKENS else None
    return [told.memories.text(), rejected.text(), told.text(), reminders.text(), passages.text()]


def _is_routine(known: Knowledge, needs: Needs) -> bool:
    """Whether it is a pleasantry or a go-ahead, which no memory can help with."""
    others = [
        purpose for purpose in Purpose if purpose not in (Purpose.ROUTINE, Purpose.IMPERSONAL)
    ]
    if not needs.query.strip() or needs.wants(Purpose.ROUTINE):
        return True
    vague = not needs.wants(*others) and needs.probe.topics.max() < LIKELY / 2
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

    budget = Budget(asked.budget - _MARKER_TOKENS, explain=asked.explain)
    stable, always = standing(known, budget) if asked.blocks else ("", None)
    today = today_line(from_micros(question.now), question.zone)
    budget.left -= _MARKER_TOKENS * bool(stable)
    dated = budget.spend(cost(today))
    with budget.at_most(_THREAD_SHARE):
        rows = thread[allowed[thread]] if asked.thread else thread[:0]
        so_far, recent = _thread(known, budget, asked.thread or "", rows)
    known.leave_out(recent)
    parts = []
    if not _is_routine(known, needs):
        parts = _recalled(known, needs, budget, Told(known, budget, after=always), thread, name)

    parts = list(filter(None, [*parts, so_far.text()]))
    if dated and (parts or stable):
        parts.insert(0, today)
    text = "\n".join(filter(None, (stable, marker.wrap("\n".join(parts)) if parts else "")))
    return Assembled(stable, text, list(budget.hits.values()), budget.reasons)
