"""The parts of a context that are particular to work on a project."""

import numpy as np

from memlane_core.statements.labels import Purpose
from memlane_recall.context.budget import Budget
from memlane_recall.context.coding.handoff import tell_changes, tell_handoff
from memlane_recall.context.coding.quiet import is_question, select_quietly
from memlane_recall.context.coding.work_history import WorkHistory
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import Needs
from memlane_recall.context.told import Told
from memlane_recall.ranking.query import Ranked

_HANDOFF_TOKENS = 600
# Long blocks do not crowd the handoff out altogether.
_LEAST_HANDOFF_TOKENS = 350
_LATEST_MEMORIES = 6
_MEMORY_SHARE = 0.3
_CHANGES_SHARE = 0.7
_ABOUT_THE_PAST = [Purpose.RECOLLECTION, Purpose.CONVERSATIONS, Purpose.LATEST]
_MAY_ASK = 0.3


def _latest_memories(known: Knowledge, told: Told) -> None:
    """The project's own come before the global ones."""
    rows = np.flatnonzero(known.memories)[::-1]
    is_global = known.space.memories.project.codes.values[rows] == 0
    for row in rows[np.argsort(is_global, kind="stable")][:_LATEST_MEMORIES].tolist():
        told.add_memory(Ranked(row, 0, {}), "It is one of the latest memories.")


def handoff(known: Knowledge, budget: Budget, told: Told, spent: int) -> list[str]:
    """`spent` is what the context has taken so far. With it, the handoff keeps to 600 tokens."""
    history = WorkHistory(known)
    has_threads = known.question.project is not None and any(history.threads())
    tokens = max(_HANDOFF_TOKENS - spent, _LEAST_HANDOFF_TOKENS)
    with budget.at_most(min(tokens / max(budget.left, 1), 1)):
        with budget.at_most(_MEMORY_SHARE if has_threads else 1):
            _latest_memories(known, told)
        return [told.memories.text(), *(tell_handoff(history, budget) if has_threads else ())]


def recall(
    known: Knowledge, needs: Needs, budget: Budget, told: Told, *, quiet: bool
) -> list[str] | None:
    """Answer from the records of work. Return None if the request is not one for them."""
    history = WorkHistory(known)
    if needs.purposes[_ABOUT_THE_PAST].max() > _MAY_ASK and is_question(needs.query):
        with budget.at_most(_CHANGES_SHARE):
            changes = tell_changes(history, budget, needs.query)
        if changes:
            return [changes, *(select_quietly(history, needs, budget, told) or ())]
    in_general = needs.wants(Purpose.CONVERSATIONS) and not needs.wants(Purpose.RECOLLECTION)
    of_conversations = needs.wants(Purpose.LATEST) or in_general
    if of_conversations and not known.question.wording.periods and history.is_coding:
        with budget.at_most(min(_HANDOFF_TOKENS / max(budget.left, 1), 1)):
            return tell_handoff(history, budget)
    if quiet and not of_conversations and not needs.wants(Purpose.UPCOMING, Purpose.EVERYTHING):
        return select_quietly(history, needs, budget, told)
    return None
