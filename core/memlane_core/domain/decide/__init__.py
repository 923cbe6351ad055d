"""The rules that turn a state and a command into changes. They use no clock, randomness or I/O."""

# Importing a topic registers its rules.
from memlane.errors import Conflict
from memlane_core.domain.decide import (  # noqa: F401  (importing registers their rules)
    actions,
    blocks,
    jobs,
    links,
    memories,
    notes,
    profile,
    proposals,
    sleep,
    spaces,
)
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_schemas.base import Command, Outcome

__all__ = ["Decision", "DecisionContext", "decide", "outcome"]


def decide(state: State, command: Command, context: DecisionContext) -> Decision:
    # A retry or a repeated import must not bring erased text back.
    if state.erasures.covers_request(command.request_id):
        return Decision(result="erased")
    if command.request_id and (answer := state.answered.get(command.request_id)):
        if answer.operation and context.operation not in (None, answer.operation):
            raise Conflict(f"request_id: an earlier {answer.operation} has already used this id")
        return Decision(result=answer.result)
    if command.begun_at and state.erasures.running_after(command.begun_at):
        raise Conflict("begun_at: this may repeat something that has been erased since then")
    decision = rule(command, state, context)
    if context.role == "owner":
        return decision
    return proposals.hold_for_review(decision, command, state, context)


def outcome(state: State, command: Command, result: str | None, position: int) -> Outcome:
    """Make a command's reply from the state after its decision has been folded."""
    answer = state.answered.get(command.request_id or "")
    position = answer.position if answer else position
    if state.erasures.covers_request(command.request_id):
        return Outcome(id=result, position=position, status="rejected", reason="It was erased.")
    proposal = state.proposals.entries.get(result or "")
    if proposal is None or proposal.status == "approved":
        return Outcome(id=result, position=position)
    return Outcome(id=result, position=position, status=proposal.status, reason=proposal.reason)
