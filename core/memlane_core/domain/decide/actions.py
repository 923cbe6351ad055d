"""Rules for the assistant's actions: each runs only if approved, in time, and at most once."""

from memlane.errors import Conflict, InvalidRequest, NotFound
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_core.domain.state.actions import ActionRun
from memlane_schemas.actions import (
    ActionClaimed,
    ActionFinished,
    ClaimAction,
    FinishAction,
    ProposeAction,
)
from memlane_schemas.proposals import Action, ProposalOpened, ProposalRejected, Verdict


def _find(state: State, action_id: str) -> tuple[Action, Verdict, ActionRun]:
    proposal = state.proposals.entries.get(action_id)
    if proposal is None or proposal.opened.action is None:
        raise NotFound(f"id: there is no action {action_id}")
    return proposal.opened.action, proposal.status, state.actions.runs.get(action_id) or ActionRun()


def _call(action: Action) -> tuple[object, ...]:
    return action.thread, action.tool, action.arguments


@rule.register
def propose_action(command: ProposeAction, state: State, context: DecisionContext) -> Decision:
    """A call that is already waiting is not put to the owner a second time."""
    if command.action.expires_at <= context.now:
        raise InvalidRequest("action.expires_at: must be in the future")
    for proposal in state.proposals.pending.values():
        waiting = proposal.opened.action
        if waiting and waiting.expires_at > context.now and _call(waiting) == _call(command.action):
            return Decision(result=proposal.opened.id)
    opened = ProposalOpened(id=context.fresh_id, group=command.group, action=command.action)
    return Decision((opened,), opened.id)


@rule.register
def claim_action(command: ClaimAction, state: State, context: DecisionContext) -> Decision:
    action, verdict, run = _find(state, command.id)
    if verdict != "approved":
        raise Conflict(f"id: the action {command.id} is not approved")
    if run.claimed_at or run.ending:
        raise Conflict(f"id: the action {command.id} has already been started or has ended")
    if action.expires_at <= context.now:
        raise Conflict(f"id: the action {command.id} has expired")
    return Decision((ActionClaimed(id=command.id),), command.id)


@rule.register
def finish_action(command: FinishAction, state: State, context: DecisionContext) -> Decision:
    action, verdict, run = _find(state, command.id)
    if run.ending:
        return Decision(result=command.id)
    possible = {
        "denied": verdict == "rejected",
        "expired": not run.claimed_at and action.expires_at <= context.now,
    }
    if not possible.get(command.ending, run.claimed_at is not None):
        raise Conflict(f"ending: the action {command.id} cannot have ended as {command.ending}")
    lapsed = [ProposalRejected(id=command.id, reason="It expired.")] if verdict == "pending" else []
    return Decision((*lapsed, ActionFinished(id=command.id, ending=command.ending)), command.id)
