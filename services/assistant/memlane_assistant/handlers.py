"""Answers the assistant's operations."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from memlane import Memlane
from memlane_assistant.actions import ActionRunner
from memlane_assistant.agent_loop import AgentDependencies, Stream, discard_piece
from memlane_assistant.assistant import Assistant, PromptInputs, stop_subject
from memlane_assistant.notifications import Notifier
from memlane_assistant.thread_locks import ThreadLocks
from memlane_assistant.transcript import new_turn
from memlane_core.transport.service import Call
from memlane_schemas.actions import (
    AnswerAction,
    AssistantView,
    Chat,
    ChatReply,
    DescribeAssistant,
    StopChat,
    ToolView,
    new_thread,
)
from memlane_schemas.base import Outcome


@dataclass(frozen=True)
class ChatHandlers:
    client: Callable[[str], Memlane]
    dependencies: AgentDependencies
    thread_locks: ThreadLocks
    assistant: Assistant
    actions: ActionRunner
    notifier: Notifier

    async def say(
        self,
        space: str,
        thread: str,
        text: str,
        stream: Stream = discard_piece,
        title: str | None = None,
    ) -> ChatReply:
        said = new_turn("user", text)
        async with self.thread_locks.hold(space, thread):
            inputs = PromptInputs(self.client(space), thread, said)
            return await self.assistant.answer(inputs, stream, query=said.text, title=title)

    async def chat(self, call: Call, asked: Chat) -> ChatReply:
        thread = asked.thread or new_thread()
        return await self.say(call.space, thread, asked.text, call.stream, asked.title)

    async def answer_action(self, call: Call, asked: AnswerAction) -> ChatReply:
        return await self.actions.answer(self.client(call.space), asked, call.stream)

    async def stop_chat(self, call: Call, asked: StopChat) -> Outcome:
        await self.client(call.space).connection.publish(stop_subject(call.space, asked.thread))
        return Outcome(id=asked.thread, position=0)

    async def describe(self, call: Call, asked: DescribeAssistant) -> AssistantView:
        toolbox = self.dependencies.toolbox
        _, outside = await asyncio.gather(self.dependencies.model.ready(), toolbox.tools())
        own = self.assistant.own_tools(PromptInputs(self.client(call.space), ""))
        tools = (
            ToolView(
                name=name,
                description=tool.description,
                needs_approval=name not in own and not toolbox.allows(name),
            )
            for name, tool in (own | outside).items()
        )
        problems = (*toolbox.problems(), *self.notifier.problems())
        return AssistantView(
            model=self.dependencies.model.name, tools=tuple(tools), problems=problems
        )
