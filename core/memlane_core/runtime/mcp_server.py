"""The memory tools as an MCP server, for any transport. Importing the SDK takes half a second."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane.tools import EVERY_PROJECT, INSTRUCTIONS, TOOLS, Tool, render
from memlane_core.capture.repositories import Project
from memlane_core.domain.projects import scope, short_name
from memlane_core.text.quoting import name_for_prompt
from memlane_schemas import VERSION, limits

Context = ServerRequestContext[Any]
# Claude Code otherwise hides tools behind a search, and these two are wanted unprompted.
_ALWAYS_LOADED = ("recall", "remember")
_ABOUT_PROJECT = f"Default: the current project. `{EVERY_PROJECT}` stands for all projects."


async def _project_for(
    memlane: Memlane, tool: Tool, arguments: dict[str, Any], project: Project
) -> Any:
    """Return the current project, unless the model has named another."""
    own = map(scope, (project.name, short_name(project.name or ""), *project.earlier_names))
    if (given := arguments.get("project")) and scope(str(given)) not in own:
        return given
    if tool.read_only and tool.name != "history":
        return project.all_names
    # A key that was set under an earlier name stays there, or its old value would never end.
    if isinstance(key := arguments.get("key"), str) and key:
        keyed = (await memlane.list_memories(project=project.all_names, key=key)).memories
        return next(filter(None, (memory.project for memory in keyed)), project.name)
    return project.name


def _instructions(project: Project | None) -> str:
    if not project or not project.name:
        return INSTRUCTIONS
    return (
        f"{INSTRUCTIONS}\n\nThe current project is {name_for_prompt(project.name)}, and the tools "
        f'use it by default. Pass `project: "{EVERY_PROJECT}"` to save what holds in all projects, '
        "such as a preference of the person's, or to search them all."
    )


def _described(tool: Tool, project: Project | None) -> types.Tool:
    properties = tool.schema["properties"]
    if project and "project" in properties:
        properties = properties | {"project": {"type": "string", "description": _ABOUT_PROJECT}}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema | {"properties": properties},
        annotations=types.ToolAnnotations.model_validate(tool.annotations),
        _meta={"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_LOADED else None,
    )


def _signed(memlane: Memlane, context: Context) -> Memlane:
    """Set the author to the name that the owner gave this agent, or else to its own."""
    about = context.session.client_params
    own_name = about.client_info.name[: limits.NAME_CHARACTERS] if about else None
    return memlane.using(author=memlane.author or own_name)


def build(
    reach: Callable[[Context], Awaitable[Memlane]], project: Project | None = None
) -> Server[Any]:
    """`reach` gives the client for a call, so nothing depends on an MCP session."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool, project) for tool in TOOLS.values()])

    async def call_tool(
        context: Context, called: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not (tool := TOOLS.get(called.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {called.name[:64]}.")
        try:
            memlane = _signed(await reach(context), context)
            arguments = dict(called.arguments or {})
            if project and "project" in tool.schema["properties"]:
                arguments["project"] = await _project_for(memlane, tool, arguments, project)
            reply = await tool.call(memlane, arguments)
            text, failed = render(reply, memlane.space), False
        except MemlaneError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    return Server(
        "memlane",
        version=VERSION,
        title="Memlane",
        instructions=_instructions(project),
        get_tool_input_schema=lambda name: TOOLS[name].schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
