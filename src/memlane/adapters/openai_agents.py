"""Memory for the OpenAI Agents SDK."""

from collections.abc import Sequence
from typing import Any

from agents import RunHooks
from agents.run import CallModelData, ModelInputData

from memlane.adapters.base import ChatMemory, ClientSource


def _latest_question(items: Sequence[Any]) -> tuple[int, str] | None:
    for index, item in reversed(list(enumerate(items))):
        if item.get("role") == "user":
            content = item["content"]
            parts = [{"text": content}] if isinstance(content, str) else content
            return index, "\n".join(part["text"] for part in parts if "text" in part)
    return None


class MemlaneHooks(RunHooks[Any]):
    """Pass it as a run's `hooks`, and its `recall` as the `call_model_input_filter`.

    A function that picks the client is given the run's `context`. Other keywords are fields of
    Memlane's `context`.
    """

    def __init__(self, memlane: ClientSource, thread: str | None = None, **options: Any) -> None:
        self._memory, self._thread = ChatMemory(memlane, options), thread

    async def recall(self, call: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = list(call.model_data.input)
        if question := _latest_question(items):
            index, text = question
            if recalled := await self._memory.recall(call.context, text):
                own, part = items[index]["content"], {"type": "input_text", "text": recalled}
                content = f"{own}\n\n{recalled}" if isinstance(own, str) else [*own, part]
                items[index] = items[index] | {"content": content}
        return ModelInputData(input=items, instructions=call.model_data.instructions)

    async def on_agent_end(self, context: Any, agent: Any, output: Any) -> None:
        if question := _latest_question(context.turn_input):
            await self._memory.record(context.context, self._thread, question[1], output)
