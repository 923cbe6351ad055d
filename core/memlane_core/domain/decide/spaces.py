"""Rules for a space's settings and its bookkeeping, which need no approval."""

from memlane.errors import NotFound
from memlane_core.base.hashing import turn_key
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_schemas.spaces import Adjustments, Configure, SpaceConfigured
from memlane_schemas.turns import CoolTurns, SummariseThread, ThreadSummarised, TurnsCooled


@rule.register
def configure(command: Configure, state: State, context: DecisionContext) -> Decision:
    asked = command.model_dump(include=set(Adjustments.model_fields), exclude_none=True)
    new = {
        name: value for name, value in asked.items() if value != getattr(state.configuration, name)
    }
    return Decision((SpaceConfigured(**new),) if new else ())


@rule.register
def summarise_thread(command: SummariseThread, state: State, context: DecisionContext) -> Decision:
    if not context.has_turn(command.thread, command.through):
        raise NotFound(f"through: the thread {command.thread} has no turn {command.through}")
    summary = ThreadSummarised(thread=command.thread, through=command.through, text=command.text)
    return Decision(() if state.threads.summaries.get(command.thread) == summary else (summary,))


@rule.register
def cool_turns(command: CoolTurns, state: State, context: DecisionContext) -> Decision:
    warm = tuple(
        turn
        for turn in command.turns
        if turn_key(turn.thread, turn.id) not in state.threads.cold
        and context.has_turn(turn.thread, turn.id)
    )
    return Decision((TurnsCooled(turns=warm),) if warm else ())
