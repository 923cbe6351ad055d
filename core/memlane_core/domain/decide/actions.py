"""Rules for the assistant's actions: each runs only if approved, in time, and at most once."""

from memlane.errors import Conflict, InvalidRequest, NotFound
from memlane_core.domain.decide.rules import Decision, Occasion, rule
from memlane_core.domain.state import State
from memlane_core.domain.state.actions import Run
from memlane_schemas.actions import (
    ActionClaimed,
    ActionFinished,
    ClaimAction,
    FinishAction,
    ProposeAction,
)
from memlane_schemas.proposals import Action, ProposalOpened, ProposalRejected, Verdict


def _find(state: State, action_id: str) -> tuple[Action, Verdict, Run]:
    case = state.proposals.cases.get(action_id)
    if case is None or case.opened.action is None:
        raise NotFound(f"id: there is no action {action_id}")
    return case.opened.action, case.status, state.actions.runs.get(action_id) or Run()


def _call(action: Action) -> tuple[object, ...]:
    return action.thread, action.tool, action.arguments


@rule.register
def propose_action(command: ProposeAction, state: State, occasion: Occasion) -> Decision:
    """A call that is already waiting is not put to the owner a second time."""
    if command.action.expires_at <= occasion.now:
        raise InvalidRequest("action.expires_at: must be in the future")
    for case in state.proposals.pending.values():
        waiting = case.opened.action
        if (
            waiting
            and waiting.expires_at > occasion.now
            and _call(waiting) == _call(command.action)
        ):
            return Decision(result=case.opened.id)
    opened = ProposalOpened(id=occasion.fresh_id, group=command.group, action=command.action)
    return Decision((opened,), opened.id)


@rule.register
def claim_action(command: ClaimAction, state: State, occasion: Occasion) -> Decision:
    action, verdict, run = _find(state, command.id)
    if verdict != "approved":
        raise Conflict(f"id: the action {command.id} is not approved")
    if run.claimed_at or run.ending:
        raise Conflict(f"id: the action {command.id} has been claimed or has ended")
    if action.expires_at <= occasion.now:
        raise Conflict(f"id: the action {command.id} has expired")
    return Decision((ActionClaimed(id=command.id),), command.id)


@rule.register
def finish_action(command: FinishAction, state: State, occasion: Occasion) -> Decision:
    action, verdict, run = _find(state, command.id)
    if run.ending:
        return Decision(result=command.id)
    possible = {
        "denied": verdict == "rejected",
        "expired": not run.claimed_at and action.expires_at <= occasion.now,
    }
    if not possible.get(command.ending, run.claimed_at is not None):
        raise Conflict(f"ending: the action {command.id} cannot have ended as {command.ending}")
    lapsed = [ProposalRejected(id=command.id, reason="It expired.")] if verdict == "pending" else []
    return Decision((*lapsed, ActionFinished(id=command.id, ending=command.ending)), command.id)
