"""Chooses context that is added to a prompt unasked, where a loose match costs more than a miss."""

import re

from memlane_core.statements.labels import Purpose
from memlane_core.text.terms import terms
from memlane_recall.context.budget import Budget
from memlane_recall.context.coding.entries import Entries
from memlane_recall.context.coding.work_history import Exchange, WorkHistory
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import Needs
from memlane_recall.context.rejected import rejected_section
from memlane_recall.context.relevance import rank_statements
from memlane_recall.context.told import Told
from memlane_recall.ranking.query import FLOOR, Ranked
from memlane_recall.ranking.turns import rank_turns

# The least relevance of a turn, for a question about the past and for any other prompt.
_ASKED, _UNASKED = 0.3, 0.6
_SHARE_OF_BEST = 0.8
_UNASKED_MEMORY = 0.3
_STATEMENT_CHANCE = 0.25
_CANDIDATES, _MEMORIES, _STATEMENTS = 8, 3, 2
_MEMORY_SHARE = 0.6
_QUESTION_CHARACTERS = 240
_READ_CHARACTERS = 20_000
_LIKELY = 0.5
_TASK = re.compile(
    r"(?i)\b(?:(?:can|could|would) you(?: please)?+|please|let.?s)\s(?!re(?:mind|call|member)|tell)"
)
_QUESTION = re.compile(
    r"(?i)[?\uff1f\u061f]|\b(?:remind|tell) me\b|^\W*(?:\w+\W+)?(?:wh\w+|how|did\w*|history)\b"
)
_ASKS_WHY = re.compile(
    r"(?i)\W*(?:\w+\W+)?(?:why|how come|pourquoi|warum|wieso|por ?qu[eé]|perch[eé]|waarom)\b"
)
_WHY = "It matches the request."


def _tell_known(history: WorkHistory, needs: Needs, told: Told, *, asks: bool) -> None:
    known, statements = history.known, history.known.statements
    for rank, ranked in enumerate(known.matching_memories(_MEMORIES)):
        if ranked.relevance >= (FLOOR if asks else _UNASKED_MEMORY):
            told.add_memory(ranked, _WHY, cut=rank == 0)
    for number, chance, why in rank_statements(known, needs, _STATEMENTS)[:_STATEMENTS]:
        # What was said to a coding agent is told with its exchange, if it is told at all.
        is_work = number < statements.said and history.is_in_project(statements.row.item(number))
        if chance > _STATEMENT_CHANCE and not is_work:
            told.add(number, why)


def _close_turns(known: Knowledge, *, asks: bool) -> list[Ranked]:
    found = rank_turns(known.space, known.question, known.turns, _CANDIDATES)
    best = max((ranked.relevance for ranked in found), default=0)
    floor = max(_ASKED if asks else _UNASKED, _SHARE_OF_BEST * best)
    return [ranked for ranked in found if ranked.relevance >= floor]


def _tell_exchanges(history: WorkHistory, budget: Budget, rows: list[int], most: int) -> str:
    worth = history.known.worth_of(history.known.question.terms)
    entries = Entries(history, budget, "Earlier work:", _WHY, worth)
    shown: list[Exchange] = []
    for row in rows:
        exchange, outcome = history.exchange_and_outcome(row)
        if exchange is None or outcome is None or outcome in shown:
            continue
        # A turn also ranks high for being next to the best one, which is no reason to tell of it.
        if shown and worth.keys().isdisjoint(terms(history.turns.text[row][:_READ_CHARACTERS])):
            continue
        if len(shown) == most or not entries.begin([exchange]):
            break
        entries.asked("Asked", exchange, 60, matched=exchange.prompt in rows)
        entries.chosen([exchange], 30)
        finding = next((each for each in rows if each in exchange.findings), None)
        entries.concluded(outcome, 50 if shown else 80, finding)
        shown.append(outcome)
    return entries.section.text()


def is_question(query: str) -> bool:
    """A task often speaks of "we" and of what has happened, which can mislead the classifier."""
    is_short = len(query) <= _QUESTION_CHARACTERS
    return is_short and bool(_QUESTION.search(query)) and not _TASK.search(query)


def select_quietly(
    history: WorkHistory, needs: Needs, budget: Budget, told: Told
) -> list[str] | None:
    """A question about the past gets its best two matches, and a task only a very close one.

    Return None for a question whose best match is outside the project, which is no matter of work.
    """
    known = history.known
    # Earlier work holds the reasons for a project's code, even if the question is about today.
    asks_why = history.is_coding and _ASKS_WHY.match(needs.query)
    is_of_the_past = needs.purposes[Purpose.RECOLLECTION] > _LIKELY
    asks = bool(is_of_the_past or asks_why) and is_question(needs.query)
    close = [ranked.row for ranked in _close_turns(known, asks=asks)] if known.turns.any() else []
    if asks and close and not history.is_in_project(close[0]):
        return None
    most = 2 if asks else 1
    with budget.at_most(_MEMORY_SHARE):
        rejected = rejected_section(known, budget, most)
        _tell_known(history, needs, told, asks=asks)
    exchanges = _tell_exchanges(history, budget, list(filter(history.is_in_project, close)), most)
    return [told.memories.text(), rejected.text(), told.text(), exchanges]
