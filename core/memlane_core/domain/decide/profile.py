"""Rules for the owner's corrections to the profile."""

from memlane.errors import NotFound
from memlane_core.base.hashing import turn_key
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_core.domain.state.threads import statement_hash
from memlane_schemas.profile import HideStatement, MarkThread, StatementHidden, ThreadMarked
from memlane_schemas.turns import TurnRef


@rule.register
def mark_thread(command: MarkThread, state: State, context: DecisionContext) -> Decision:
    """A thread may be marked before its first turn, so that a role-play never counts."""
    if state.threads.fiction.get(command.thread) == command.fiction:
        return Decision()
    return Decision((ThreadMarked(thread=command.thread, fiction=command.fiction),))


@rule.register
def hide_statement(command: HideStatement, state: State, context: DecisionContext) -> Decision:
    if not context.has_turn(command.thread, command.id):
        raise NotFound(f"id: the thread {command.thread} has no turn {command.id}")
    text_hash = statement_hash(command.text)
    already = state.threads.hidden.get(turn_key(command.thread, command.id), ())
    if (text_hash in already) == command.hidden:
        return Decision()
    turn = TurnRef(thread=command.thread, id=command.id)
    return Decision((StatementHidden(turn=turn, text_hash=text_hash, hidden=command.hidden),))
