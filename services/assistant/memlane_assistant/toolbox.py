"""The tools that reach outside Memlane, and which of them need no approval."""

import asyncio
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from memlane.errors import InvalidRequest, MemlaneError
from memlane.home import Home
from memlane.redaction import redact
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.tools import RESULT_CHARACTERS, Arguments, Tool, ToolFailed
from memlane_assistant.tools.feeds import feed_tool
from memlane_assistant.tools.files import Folders, file_tools
from memlane_assistant.tools.servers import McpServer, read_mcp_config
from memlane_assistant.tools.shell import shell_tool
from memlane_core.config.settings import split_list

# A model can be told about these failures, and may be able to put them right.
FAILURES = (ToolFailed, MemlaneError, OSError)


class Result(NamedTuple):
    succeeded: bool
    text: str


def failure(error: Exception) -> Result:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return Result(False, _fit(f"Error: {cause}"))


def _fit(text: str) -> str:
    # The text is redacted before the last cut, which could leave half a credential unrecognisable.
    shown = redact(text[: 2 * RESULT_CHARACTERS].encode(errors="replace").decode())
    whole = max(len(shown), len(text) // 2) <= RESULT_CHARACTERS
    return shown if whole else shown[:RESULT_CHARACTERS] + "\n[The rest was cut.]"


def _built_in(settings: AssistantSettings, home: Home) -> list[Tool]:
    folders = [Path(name).expanduser() for name in split_list(settings.assistant_folders)]
    if relative := [folder for folder in folders if not folder.is_absolute()]:
        raise InvalidRequest(f"MEMLANE_ASSISTANT_FOLDERS: {relative[0]} must be an absolute path")
    tools = file_tools(Folders(folders, home.path)) if folders else []
    if feeds := split_list(settings.assistant_feeds):
        tools.append(feed_tool(feeds))
    if settings.assistant_shell:
        tools.append(shell_tool(folders[0] if folders else Path.home()))
    return tools


class Toolbox:
    def __init__(self, settings: AssistantSettings, home: Home) -> None:
        self._allowed = split_list(settings.assistant_allow)
        self._seconds = settings.assistant_tool_seconds
        self._built_in = _built_in(settings, home)
        self._unreadable: str | None = None
        try:
            listing = read_mcp_config(home.path / "mcp.json")
        # A mistake in this file must not keep Memlane from starting.
        except InvalidRequest as error:
            listing, self._unreadable = {}, str(error)
        self.servers = [McpServer(name, entry) for name, entry in listing.items()]

    async def tools(self) -> dict[str, Tool]:
        served = await asyncio.gather(*(server.tools() for server in self.servers))
        return {tool.name: tool for tools in (self._built_in, *served) for tool in tools}

    def problems(self) -> tuple[str, ...]:
        return tuple(filter(None, [self._unreadable, *(server.problem for server in self.servers)]))

    def allows(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._allowed)

    async def run(self, tool: Tool, arguments: Arguments) -> Result:
        try:
            async with asyncio.timeout(self._seconds):
                return Result(True, _fit(await tool.run(arguments)))
        except TimeoutError:
            return Result(False, f"Error: it was stopped after {self._seconds:g} seconds.")
        except FAILURES as error:
            return failure(error)
