"""The agent loop: call the model, run its tools, and repeat until it is done or stopped."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from pydantic_core import from_json, to_json

from memlane import Memlane
from memlane.errors import Unavailable
from memlane_assistant import threads
from memlane_assistant.toolbox import FAILURES, Toolbox, failure
from memlane_assistant.tools import Arguments, Tool, ToolFailed
from memlane_assistant.transcript import ToolUse, size, tool_turn
from memlane_core.base import times
from memlane_core.llm.chat import Completion, LanguageModel, ToolCall
from memlane_core.llm.errors import ModelError
from memlane_core.llm.model_list import cost_of
from memlane_core.llm.providers import Message
from memlane_schemas.actions import ChatPiece, Ending, WaitingAction
from memlane_schemas.proposals import Action

Stream = Callable[[ChatPiece], Awaitable[None]]
CALLS_PER_STEP = 16
ARGUMENT_CHARACTERS = 100_000
_CAPPED_REPLY_TOKENS = 4_096  # many models refuse a higher `max_tokens`


async def discard_piece(piece: ChatPiece) -> None:
    """Discard a streamed piece, for work that nobody is watching."""


@dataclass(frozen=True)
class AgentDependencies:
    model: LanguageModel
    toolbox: Toolbox
    action_lifetime: timedelta


@dataclass(frozen=True)
class LoopLimits:
    purpose: str
    steps: int
    tokens: int | None = None


def _arguments(call: ToolCall) -> Arguments:
    if len(call.arguments) > ARGUMENT_CHARACTERS:
        raise ToolFailed(f"arguments are limited to {ARGUMENT_CHARACTERS} characters")
    with suppress(ValueError, TypeError):
        if isinstance(given := from_json(call.arguments, allow_inf_nan=False), dict):
            return given
    raise ToolFailed("the arguments must be one JSON object")


@dataclass
class AgentLoop:
    """`own` tools always run. `outside` ones need the allow list, or the owner's approval."""

    dependencies: AgentDependencies
    memlane: Memlane
    thread: str
    loop_limits: LoopLimits
    own: Mapping[str, Tool]
    outside: Mapping[str, Tool] = field(default_factory=dict)
    stream: Stream = discard_piece
    after: asyncio.Future[int] | None = None
    """No tool runs until this is done: the message that led to it must be in the log."""

    text: str = ""
    called: list[str] = field(default_factory=list)
    waiting: dict[str, WaitingAction] = field(default_factory=dict)
    cut_short: str | None = None
    spent: int = 0
    _gap: str = ""

    async def run(self, messages: list[Message]) -> None:
        try:
            self.cut_short = await self._steps(messages)
        except ModelError as error:
            self.cut_short = str(error)

    async def _steps(self, messages: list[Message]) -> str | None:
        functions = [tool.function for tool in (*self.own.values(), *self.outside.values())]
        for _ in range(self.loop_limits.steps):
            room = None
            if cap := self.loop_limits.tokens:
                prompt = size(to_json([messages, functions]).decode())
                if (room := min(cap - self.spent - prompt, _CAPPED_REPLY_TOKENS)) <= 0:
                    return f"It was stopped at the limit of {cap} tokens."
            self._gap = "\n\n" if self.text else ""
            completion = await self.dependencies.model.complete(
                messages, functions, self._hear, max_tokens=room
            )
            await self._account(completion)
            if completion.truncated:  # A tool call that was cut off must not run.
                return "The model reached its limit on the length of a reply."
            if not completion.calls:
                return None
            if len(completion.calls) > CALLS_PER_STEP:
                return f"It was stopped for making over {CALLS_PER_STEP} tool calls at once."
            if self.after:
                await asyncio.shield(self.after)
            messages.append(completion.message)
            for call in completion.calls:
                result = await self._use(call)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return f"It was stopped after {self.loop_limits.steps} steps."

    async def _hear(self, text: str) -> None:
        piece, self._gap = self._gap + text, ""
        self.text += piece
        await self.stream(ChatPiece(kind="text", text=piece))

    async def _account(self, completion: Completion) -> None:
        name, used = (
            self.dependencies.model.name,
            (completion.input_tokens, completion.output_tokens),
        )
        self.spent += sum(used)
        with suppress(Unavailable):  # The answer matters more than the record of its cost.
            await self.memlane.answering(None).record_usage(
                model=name,
                purpose=self.loop_limits.purpose,
                prompt_tokens=used[0],
                completion_tokens=used[1],
                cost=cost_of(name, *used),
            )

    async def _use(self, call: ToolCall) -> str:
        tool = self.own.get(call.name) or self.outside.get(call.name)
        if tool is None:
            return "Error: there is no such tool."
        self.called.append(tool.name)
        await self.stream(ChatPiece(kind="tool", text=tool.name))
        arguments: Arguments = {}
        outcome: Ending | Literal["proposed"]
        try:
            arguments = _arguments(call)
            if tool.name in self.own or self.dependencies.toolbox.allows(tool.name):
                succeeded, result = await self.dependencies.toolbox.run(tool, arguments)
                outcome = "succeeded" if succeeded else "failed"
            else:
                outcome, result = "proposed", await self._propose(tool, arguments)
        except FAILURES as error:
            outcome, result = "failed", failure(error).text
        # Calls of its own tools quote memories and other threads, and a copy of those in this
        # thread would outlive their erasure.
        if tool.name not in self.own:
            use = ToolUse(tool=tool.name, arguments=arguments, result=result)
            await threads.record(self.memlane, self.thread, tool_turn(use, outcome))
        return result

    async def _propose(self, tool: Tool, arguments: Arguments) -> str:
        tool.check(arguments)
        expires_at = times.now() + self.dependencies.action_lifetime
        action = Action(
            tool=tool.name, arguments=arguments, thread=self.thread, expires_at=expires_at
        )
        proposed = await self.memlane.propose_action(action)
        # The owner is shown what the log holds, because that is what will run.
        [kept] = (await self.memlane.list_proposals(id=proposed.id, status="all")).proposals
        assert kept.action
        self.waiting[kept.id] = WaitingAction(id=kept.id, **dict(kept.action))
        return (
            f"Not run yet: it waits for the owner's approval as action {kept.id}. Say so, and do "
            "not call it again. You will be given the result."
        )
