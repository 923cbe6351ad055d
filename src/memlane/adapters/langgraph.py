"""Memory for LangGraph: middleware for `create_agent`, whose steps also suit any other graph."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.config import get_config

from memlane.adapters.base import ChatMemory, ClientSource
from memlane.loops import run_blocking


def _latest_question(messages: Sequence[AnyMessage]) -> int | None:
    asked = (n for n, message in enumerate(messages) if isinstance(message, HumanMessage))
    return max(asked, default=None)


class MemlaneMiddleware(AgentMiddleware[Any, Any]):
    """A function that picks the client is given the `configurable` part of the run's config.

    Its `thread_id` names the thread. Other keywords are fields of `context`.
    """

    def __init__(self, memlane: ClientSource, **options: Any) -> None:
        self._memory = ChatMemory(memlane, options)

    async def _with_memory(self, run: Any, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        result, index = list(messages), _latest_question(messages)
        if index is not None and (recalled := await self._memory.recall(run, result[index].text)):
            own = result[index].content
            content = f"{own}\n\n{recalled}" if isinstance(own, str) else [*own, _part(recalled)]
            result[index] = result[index].model_copy(update={"content": content})
        return result

    async def _record(self, run: Any, messages: Sequence[AnyMessage]) -> None:
        if (index := _latest_question(messages)) is not None:
            answer = messages[-1].text if isinstance(messages[-1], AIMessage) else None
            thread = str(run["thread_id"]) if run.get("thread_id") is not None else None
            await self._memory.record(run, thread, messages[index].text, answer)

    def with_memory(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """Return the messages to give the model. The graph's own state stays as it is."""
        return run_blocking(self._with_memory(_run(), messages))

    async def awith_memory(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        return await self._with_memory(_run(), messages)

    def record(self, messages: Sequence[AnyMessage]) -> None:
        """Record the latest question, and the answer that ends these messages."""
        run_blocking(self._record(_run(), messages))

    async def arecord(self, messages: Sequence[AnyMessage]) -> None:
        await self._record(_run(), messages)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(request.override(messages=self.with_memory(request.messages)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(request.override(messages=await self.awith_memory(request.messages)))

    def after_agent(self, state: Any, runtime: Any) -> None:
        self.record(state["messages"])

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await self.arecord(state["messages"])


def _run() -> dict[str, Any]:
    return dict(get_config().get("configurable", {}))


def _part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
