"""The memory tools as an MCP server, for any transport. Importing the SDK takes half a second."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane.tools import INSTRUCTIONS, TOOLS, Tool, render
from memlane_schemas import VERSION, limits

Context = ServerRequestContext[Any]
# Claude Code otherwise hides tools behind a search, and these two are wanted unprompted.
_ALWAYS_LOADED = ("recall", "remember")


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations.model_validate(tool.annotations),
        _meta={"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_LOADED else None,
    )


def _signed(memlane: Memlane, context: Context) -> Memlane:
    """Set the author to the name that the owner gave this agent, or else to the one it gives
    itself.
    """
    about = context.session.client_params
    own_name = about.client_info.name[: limits.NAME_CHARACTERS] if about else None
    return memlane.using(author=memlane.author or own_name)


def build(reach: Callable[[Context], Awaitable[Memlane]]) -> Server[Any]:
    """Build the server. `reach` gives the client for a call, so nothing depends
    on an MCP session.
    """

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in TOOLS.values()])

    async def call_tool(
        context: Context, called: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := TOOLS.get(called.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {called.name[:64]}.")
        try:
            memlane = _signed(await reach(context), context)
            reply = await tool.call(memlane, called.arguments or {})
            text, failed = render(reply, memlane.space), False
        except MemlaneError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "memlane",
        version=VERSION,
        title="Memlane",
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: TOOLS[name].schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
