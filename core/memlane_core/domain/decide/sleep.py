"""Rules for the bookkeeping of sleep and of models, which needs no approval."""

from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_schemas.sleep import (
    ModelUsed,
    ProgressStep,
    RecordProgress,
    RecordUsage,
    TurnJudged,
    TurnsRead,
    WorkParked,
)


@rule.register
def record_usage(command: RecordUsage, state: State, context: DecisionContext) -> Decision:
    return Decision((ModelUsed(**command.model_dump(include=set(ModelUsed.model_fields))),))


def _names_an_erased_turn(step: ProgressStep, context: DecisionContext) -> bool:
    if isinstance(step, TurnJudged):
        return not context.has_turn(step.turn.thread, step.turn.id)
    marks = [step.through] if isinstance(step, TurnsRead) else []
    if isinstance(step, WorkParked):
        marks = [mark for mark in (step.first, step.last) if mark]
    return not all(context.has_turn(mark.turn.thread, mark.turn.id) for mark in marks)


@rule.register
def record_progress(command: RecordProgress, state: State, context: DecisionContext) -> Decision:
    return Decision(tuple(s for s in command.steps if not _names_an_erased_turn(s, context)))
