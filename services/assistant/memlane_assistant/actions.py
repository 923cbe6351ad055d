"""Runs an approved action at most once, and tells the model how it ended."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from memlane import Memlane
from memlane.errors import Conflict, NotFound
from memlane_assistant import threads
from memlane_assistant.agent_loop import Stream, discard_piece
from memlane_assistant.assistant import Assistant, PromptInputs
from memlane_assistant.pending_work import OpenAction, PendingWork
from memlane_assistant.thread_locks import ThreadLocks
from memlane_assistant.toolbox import Toolbox
from memlane_assistant.transcript import ToolUse, tool_turn
from memlane_core.base import times
from memlane_core.runtime.retry import retry
from memlane_schemas.actions import AnswerAction, ChatPiece, ChatReply, Ending
from memlane_schemas.proposals import Action, Proposal

_UNKNOWN = (
    "The owner approved it, but the assistant was stopped while it ran. It may or may not have "
    "taken effect, and it was not run again. Tell the owner, or check."
)
_EXPIRED = "It expired, and did not run."


async def _find(memlane: Memlane, action_id: str) -> tuple[Proposal, Action]:
    for proposal in (await memlane.list_proposals(id=action_id, status="all")).proposals:
        if proposal.id == action_id and proposal.action:
            return proposal, proposal.action
    raise NotFound(f"id: there is no action {action_id}")


@dataclass(frozen=True)
class ActionRunner:
    pending: PendingWork
    thread_locks: ThreadLocks
    toolbox: Toolbox
    assistant: Assistant

    async def run_when_decided(self, memlane: Memlane, action_id: str) -> None:
        """Wait for the owner's verdict, wherever it is given, or for the action to expire."""
        while action := self.pending.actions.get((memlane.space, action_id)):
            # The waits are short, because a timer stands still while the machine is asleep.
            left = (action.expires_at - times.now()).total_seconds()
            with suppress(TimeoutError):
                await asyncio.wait_for(action.changed.wait(), min(max(left, 1), 60))
            if action.changed.is_set() or action.expires_at <= times.now():
                async with self.thread_locks.hold(memlane.space, action.thread):
                    with suppress(NotFound):  # The action has been erased.
                        await self._settle(memlane, action_id, discard_piece)
                return

    async def answer(self, memlane: Memlane, asked: AnswerAction, stream: Stream) -> ChatReply:
        """Approve or deny an action.

        The thread is locked first, so that this caller gets the reply.
        """
        _, action = await _find(memlane, asked.id)
        async with self.thread_locks.hold(memlane.space, action.thread):
            verdict = memlane.using(author="owner")
            await (verdict.approve if asked.approve else verdict.reject)(
                asked.id, reason=asked.reason
            )
            if reply := await self._settle(memlane, asked.id, stream):
                return reply
        raise Conflict(f"id: the action {asked.id} has already ended")

    async def _settle(self, memlane: Memlane, action_id: str, stream: Stream) -> ChatReply | None:
        await retry(partial(self.pending.catch_up, memlane.space))
        if not (known := self.pending.actions.get((memlane.space, action_id))):
            return None
        proposal, action = await retry(partial(_find, memlane, action_id))
        recorder = memlane.answering(times.now())
        ending, result = await self._end(memlane, proposal, action, known, stream)
        use = ToolUse(
            tool=action.tool, arguments=action.arguments, result=f"Action {action_id}: {result}"
        )
        await retry(partial(threads.record, recorder, action.thread, tool_turn(use, ending)))
        await retry(partial(memlane.finish_action, action_id, ending))
        if ending == "expired":
            return None
        return await self.assistant.answer(PromptInputs(memlane, action.thread), stream)

    async def _end(
        self,
        memlane: Memlane,
        proposal: Proposal,
        action: Action,
        known: OpenAction,
        stream: Stream,
    ) -> tuple[Ending, str]:
        # The worker that claimed it no longer holds the thread's lock, so it died.
        if known.claimed:
            return "interrupted", _UNKNOWN
        if proposal.status == "rejected":
            why = f" Their reason: {proposal.reason}" if proposal.reason else ""
            return "denied", f"The owner denied it, so it did not run. Do not try it again.{why}"
        tools = await self.toolbox.tools()
        # With one request id, a claim whose answer was lost is answered again, not refused.
        claim = partial(memlane.claim_action, proposal.id, request_id=secrets.token_hex(16))
        try:
            await retry(claim)
        except Conflict:
            if action.expires_at > times.now():
                raise
            return "expired", _EXPIRED
        if action.tool not in tools:
            return "failed", "The owner approved it, but that tool is no longer there."
        await stream(ChatPiece(kind="tool", text=action.tool))
        succeeded, text = await self.toolbox.run(tools[action.tool], action.arguments)
        return "succeeded" if succeeded else "failed", f"The owner approved it, and it ran.\n{text}"
