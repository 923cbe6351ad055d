"""Memory for Pydantic AI."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, UserPromptPart
from pydantic_ai.models import ModelRequestContext

from memlane.adapters.base import ChatMemory, ClientSource


def _latest_question(messages: Sequence[ModelMessage]) -> tuple[int, str] | None:
    for index, message in reversed(list(enumerate(messages))):
        if prompts := [part.content for part in message.parts if isinstance(part, UserPromptPart)]:
            pieces = [prompts[-1]] if isinstance(prompts[-1], str) else prompts[-1]
            return index, "\n".join(piece for piece in pieces if isinstance(piece, str))
    return None


class MemlaneCapability(AbstractCapability[Any]):
    """A function that picks the client is given the run's `deps`.

    The run's `conversation_id` names the thread. Other keywords are fields of `context`.
    """

    def __init__(self, memlane: ClientSource, **options: Any) -> None:
        super().__init__()
        self._memory = ChatMemory(memlane, options)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = list(request_context.messages)
        if question := _latest_question(messages):
            index, text = question
            asked, recalled = messages[index], await self._memory.recall(ctx.deps, text)
            if recalled and isinstance(asked, ModelRequest):
                messages[index] = replace(asked, parts=[*asked.parts, UserPromptPart(recalled)])
        request_context.messages = messages
        return request_context

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        if question := _latest_question(result.all_messages()):
            await self._memory.record(ctx.deps, ctx.conversation_id, question[1], result.output)
        return result
