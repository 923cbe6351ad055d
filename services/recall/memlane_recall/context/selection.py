"""Chooses what a request is told, and spends the budget first on what it asks for most directly."""

import re
from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np

from memlane_core.statements.labels import TOPIC, Purpose
from memlane_core.text.terms import COMPOUND, fold, term
from memlane_recall.context import upcoming
from memlane_recall.context.budget import Budget, Section
from memlane_recall.context.conversations import tell_conversations
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.lines import is_extracted
from memlane_recall.context.needs import PAST, Needs
from memlane_recall.context.overview import by_importance
from memlane_recall.context.passages import Passages
from memlane_recall.context.rejected import rejected_section
from memlane_recall.context.relevance import rank_statements
from memlane_recall.context.told import Told
from memlane_recall.ranking.query import FLOOR, KEYWORD_WEIGHT, MEANING_WEIGHT, Ranked
from memlane_recall.ranking.query_words import Intent
from memlane_recall.ranking.turns import rank_turns
from memlane_schemas import limits

# Passages are given only if one of the first few is this relevant. A request that does not ask
# about the past needs a closer match, and gets only the close ones.
_RECOLLECTED_FLOOR, _PERSONAL_FLOOR, _IMPERSONAL_FLOOR = 0.25, 0.45, 0.55
# The share of the budget that statements may take before the passages have had theirs.
_BESIDE_RECOLLECTION, _BESIDE_PASSAGES = 0.2, 0.8
# A line that does not matter costs far less than a missed allergy, so a small chance is enough.
# A general question, or one about the assistant's words or what lies ahead, needs few statements.
_LEAST_CHANCE, _LEAST_CHANCE_ASIDE = 0.007, 0.05
# A sentence that may be no statement at all is as unwelcome as three needless lines. News of
# somebody whom the user wants to avoid is far more so.
_SURE, _DOUBTFUL_LINES, _AVOIDED_LINES = 0.5, 3, 12
# A request that only may be about the past gets few passages.
_SURELY_PAST, _DOUBTFUL_PASSAGES = 0.5, 4
_NEAR = 0.9
_JUDGED = 5
_SHARE_OF_BEST = 0.25
_LINE_TOKENS = 20
_MEMORIES = 60
_BEST_EXTRACTED = 3
_MISFITS = 6
_REJECTED_IDEAS = 3
_MEMORY_SHARE = 0.6
_ENDING_SHARE = 0.4
_PLANS_IN_PASSING = 3
# A code such as E17, ORA-00942 or ERR_NO_ROUTE. Words such as 5km and mp3 are not codes.
_CODE = re.compile(r"[a-z]\d\d|[a-z][-_]\d{3}|_[a-z]+_")
_RARE_TURNS = 3

Wanted = tuple[int, str, float]
"""A statement's number, why it is wanted, and its score."""


def _turns_with_codes(known: Knowledge) -> set[int]:
    """Find the turns that have, letter for letter, a code of the request that few others have."""
    question, found = known.question, set[int]()
    codes = {word.term for word in question.wording.words if _CODE.search(word.folded)}
    codes |= {term(each) for each in COMPOUND.findall(fold(question.text)) if _CODE.search(each)}
    if codes:
        words, rows, _ = known.space.turns.keywords.find(list(codes)).postings()
        words, rows = words[known.turns[rows]], rows[known.turns[rows]]
        found.update(rows[np.bincount(words)[words] <= _RARE_TURNS].tolist())
    return found


def _matching_turns(known: Knowledge, needs: Needs, tokens: int, recollects: bool) -> list[Ranked]:
    space, question, exact = known.space, known.question, _turns_with_codes(known)
    if recollects:
        most = min(10 + tokens // _LINE_TOKENS, limits.HITS)
        found = rank_turns(space, question, known.turns, most)
        best = max((ranked.relevance for ranked in found[:_JUDGED]), default=0)
        floor = _SHARE_OF_BEST * best if best >= _RECOLLECTED_FLOOR else 1
    else:
        floor = _IMPERSONAL_FLOOR if needs.wants(Purpose.IMPERSONAL) else _PERSONAL_FLOOR
        # Most requests have no turn anywhere near, and that is much quicker to see than to rank.
        coverage = space.turns.keywords.match(question.terms).coverage
        meaning = np.maximum(space.turns.vector_ids.spread(question.likeness), coverage / 2)
        nearest = (MEANING_WEIGHT * meaning + KEYWORD_WEIGHT * coverage).max()
        if nearest < _NEAR * floor and not exact:
            return []
        found = rank_turns(space, question, known.turns, 2 * _JUDGED)
    return [ranked for ranked in found if ranked.relevance >= floor or ranked.row in exact]


def _passage_sizes(tokens: int) -> Iterator[int]:
    """The best passages get more room than the rest, and all get more in a larger budget."""
    return chain(repeat(max(70, tokens // 8), 2), repeat(max(45, min(tokens // 25, 150))))


def _is_worth_telling(known: Knowledge, told: Told, number: int, lines: float) -> bool:
    """`lines` is how many lines the statement's chance of mattering would pay for."""
    least = _DOUBTFUL_LINES if known.statements.certainty[number] < _SURE else 1
    if lines <= least or (lines <= _AVOIDED_LINES and known.is_avoided(number)):
        return False
    return lines > told.lines_for(number)


def _wanted(
    known: Knowledge, needs: Needs, told: Told, most: int, *, retold: bool
) -> Iterator[Wanted]:
    """Yield the statements that the request calls for, the most needed first.

    With `retold`, passages of earlier conversations answer the request.
    """
    ahead, plans = needs.wants(Purpose.UPCOMING), []
    if ahead or upcoming.is_about_later(known) or needs.calls_for(TOPIC["plans.event"]):
        plans = upcoming.plans(known)[: None if ahead else _PLANS_IN_PASSING]
        yield from ((number, "It is a plan that has not passed.", 1) for number in plans)
    if needs.wants(Purpose.EVERYTHING):
        numbers = by_importance(known.statements, known.own)
        yield from ((n, "The request asks about the user as a whole.", 1) for n in numbers)
    else:
        passed = upcoming.passed(known, plans) if ahead else set()
        aside = needs.wants(Purpose.ADVICE, Purpose.IMPERSONAL)
        aside |= (ahead or retold) and not needs.calls_for()
        least = _LEAST_CHANCE_ASIDE if aside else _LEAST_CHANCE
        for number, chance, why in rank_statements(known, needs, most):
            if number in passed:
                told.leave_out(number, "It is a plan that has passed.")
            elif _is_worth_telling(known, told, number, chance / least):
                yield number, why, chance
            elif known.question.explain and not told.has(number):
                told.leave_out(number, "It bears too little on the request.")


def _tell(told: Told, budget: Budget, wanted: Iterator[Wanted]) -> list[Wanted]:
    """Add statements until several have not fitted, and return those."""
    misfits = []
    for each in wanted:
        if not told.add(*each):
            misfits.append(each)
        if len(misfits) == _MISFITS or budget.left < _LINE_TOKENS // 2:
            break
    return misfits


def _tell_memories(known: Knowledge, needs: Needs, told: Told) -> None:
    best = 0 if needs.wants(Purpose.IMPERSONAL) else _BEST_EXTRACTED
    found = known.matching_memories(_MEMORIES)
    for rank, ranked in enumerate(each for each in found if each.relevance >= FLOOR):
        # Extracted memories are also ranked among the statements, which judges them better.
        memory = known.space.state.memories.in_order[ranked.row].memory
        if rank < best or memory.kind == "lesson" or not is_extracted(memory):
            told.add_memory(ranked, "It matches the request.", cut=rank == 0)


def _asks_for_retelling(known: Knowledge, needs: Needs) -> bool:
    """A word such as "first" asks for one only in a question about the past."""
    asks = known.question.wording.asks
    worded = asks & (Intent.ASSISTANT | Intent.OVERVIEW) or (Intent.ORIGIN | Intent.PAST) in asks
    return bool(worded) and not needs.wants(Purpose.IMPERSONAL)


def _tell_matches(
    known: Knowledge, needs: Needs, budget: Budget, told: Told, passages: Passages | None
) -> None:
    worded = _asks_for_retelling(known, needs) or bool(passages and passages.names_someone)
    recollects = worded or needs.recollects
    found = _matching_turns(known, needs, budget.left, recollects) if passages else []
    if not worded and needs.purposes[PAST].max() < _SURELY_PAST:
        found = found[:_DOUBTFUL_PASSAGES]
    sizes, most = _passage_sizes(budget.left), budget.left // _LINE_TOKENS
    wanted = _wanted(known, needs, told, most, retold=recollects and bool(found))
    with budget.at_most(_MEMORY_SHARE if passages else 1):
        _tell_memories(known, needs, told)
    if passages and found:
        with budget.at_most(_BESIDE_RECOLLECTION if recollects else _BESIDE_PASSAGES):
            waiting = _tell(told, budget, wanted)
        if needs.wants(Purpose.STORY):
            with budget.at_most(_ENDING_SHARE):
                passages.show_ending(found[:_JUDGED])
        passages.fill(found, sizes, needs, answers=recollects)
        wanted = chain(waiting, wanted)
    _tell(told, budget, wanted)


def select(known: Knowledge, needs: Needs, budget: Budget, told: Told) -> list[str]:
    """Return the sections of the text, some of which may be empty."""
    reminders = Section("Reminders:", budget)
    with budget.at_most(1 / 4):
        rejected = rejected_section(known, budget, _REJECTED_IDEAS)
        for line in upcoming.reminders(known) if needs.wants(Purpose.UPCOMING) else ():
            reminders.add(line)
    passages = Passages(known, budget, told, needs) if known.turns.any() else None
    if not (passages and tell_conversations(known, needs, budget, told, passages)):
        _tell_matches(known, needs, budget, told, passages)
    sections = (told.memories, rejected, told, reminders, passages)
    return [section.text() for section in sections if section]
