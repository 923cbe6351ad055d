"""The memory tools that MCP offers, run as an agent so that review applies."""

from collections.abc import Callable
from functools import partial

from memlane import Memlane
from memlane.tools import TOOLS, render
from memlane.tools import Tool as MemoryTool
from memlane_assistant.tools import Arguments, Tool, ToolFailed
from memlane_schemas.jobs import JobOperations
from memlane_schemas.recall import Hit, Recalled
from memlane_schemas.turns import TurnRef

Origins = Callable[[str], list[TurnRef]]
"""Returns the turns that a text came from. Erasing one of them erases what was saved."""

# A job that an agent adds never wakes the model, so the assistant has its own tools for jobs.
_OFFERED = [tool for tool in TOOLS.values() if tool.operation.name not in vars(JobOperations)]


def memory_tools(memlane: Memlane, origins: Origins, found: list[Hit], alone: bool) -> list[Tool]:
    """Make the tools. Hits of searches are added to `found`.

    `alone` means that the owner has said nothing.
    """

    async def run(tool: MemoryTool, arguments: Arguments) -> str:
        cited = arguments.get("sources") or []
        cited = cited if isinstance(cited, list) else [cited]
        personal = (arguments.get("kind") or "fact") in ("fact", "preference")
        if alone and tool.name == "remember" and personal and not cited:
            raise ToolFailed(
                "kind: the owner has stated nothing here. Save a thought of your own as an "
                "insight, observation or lesson, or give `sources`."
            )
        turns = [turn.model_dump() for turn in origins(str(arguments.get("text", "")))]
        reply = await tool.call(memlane, arguments, sources=[*cited, *turns])
        if isinstance(reply, Recalled):
            found.extend(reply.hits)
        return render(reply, memlane.space)

    return [Tool(tool.name, tool.description, tool.schema, partial(run, tool)) for tool in _OFFERED]
