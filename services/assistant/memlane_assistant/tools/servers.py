"""The tools of the MCP servers in the owner's mcp.json."""

import asyncio
import os
import re
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

import structlog
from pydantic import AliasChoices, Field, ValidationError, model_validator
from pydantic_core import to_json

from memlane.errors import InvalidRequest
from memlane.redaction import redact
from memlane_assistant.tools import Arguments, Tool, ToolFailed
from memlane_core.base.hashing import digest
from memlane_schemas.base import Model, explain

if TYPE_CHECKING:
    from mcp import Client

logger = structlog.get_logger()
_START_SECONDS = 60
_RETRY_SECONDS = 30


class ServerConfig(Model):
    """A server's configuration, in the form that other MCP hosts use."""

    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    type: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    disabled: bool = False

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either command or url")
        return self


class McpConfig(Model):
    servers: dict[str, ServerConfig] = Field(validation_alias=AliasChoices("mcpServers", "servers"))


def read_mcp_config(file: Path) -> dict[str, ServerConfig]:
    try:
        listing = McpConfig.model_validate_json(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        raise InvalidRequest(f"{file}: {explain(error)}") from None
    except (OSError, UnicodeError) as error:
        raise InvalidRequest(
            f"{file}: cannot be read as UTF-8 text ({type(error).__name__})"
        ) from None
    return {name: entry for name, entry in listing.servers.items() if not entry.disabled}


def tool_name(server: str, tool: str) -> str:
    """Providers allow 64 letters, digits, `_` and `-`. No two tools may end up with one name."""
    name = f"{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= 64 and not re.search("__|_$", server):
        return name
    return f"{plain[:55]}_{digest(repr((server, tool))) % 16**8:08x}"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return redact(str(error))[:300] or type(error).__name__


class McpServer:
    """An MCP server, which is started when its tools are first wanted and again after it fails."""

    def __init__(self, name: str, entry: ServerConfig) -> None:
        self._name = name
        self._entry = entry
        self._wanted = asyncio.Event()
        self._tried = asyncio.Event()
        self._broken = asyncio.Event()
        self._tools: list[Tool] = []
        self.problem: str | None = None

    async def tools(self) -> list[Tool]:
        """Wait for the server to start, but not for its retries, and return its tools."""
        self._wanted.set()
        await self._tried.wait()
        return self._tools

    async def serve(self) -> None:
        """Hold the connection. The SDK's contexts must exit in the task that entered them."""
        while True:
            await self._wanted.wait()
            await asyncio.to_thread(import_module, "mcp.client.client")
            try:
                async with AsyncExitStack() as held:
                    async with asyncio.timeout(_START_SECONDS):
                        self._tools = await self._list(await self._connect(held))
                    self.problem = None
                    self._broken.clear()
                    self._tried.set()
                    await self._broken.wait()
            except Exception as error:  # noqa: BLE001  (another program's faults must not be ours)
                if not self._broken.is_set():
                    self._tools = []
                    self.problem = f"The MCP server {self._name} is not usable: {_cause(error)}"
                    logger.warning("tool server failed", server=self._name)
                    self._tried.set()
                    await asyncio.sleep(_RETRY_SECONDS)
                    self._wanted.clear()
            self._broken.clear()

    async def _connect(self, held: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        entry = self._entry
        if entry.url is None:
            program = StdioServerParameters(
                **entry.model_dump(include={"command", "args", "env", "cwd"})
            )
            # What a server prints may quote a conversation, which diagnostics never hold.
            nowhere = held.enter_context(open(os.devnull, "w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(program, nowhere)
        elif entry.type == "sse":
            transport = sse_client(entry.url, headers=entry.headers)
        else:
            http = httpx2.AsyncClient(headers=entry.headers, timeout=httpx2.Timeout(30, read=None))
            transport = streamable_http_client(
                entry.url,
                http_client=await held.enter_async_context(http),
                keep_open_on_network_error=True,
            )
        return await held.enter_async_context(Client(transport))

    async def _list(self, client: "Client") -> list[Tool]:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        return [
            Tool(
                tool_name(self._name, tool.name),
                tool.description or "",
                {"properties": {}} | tool.input_schema,
                partial(self._call, client, tool.name),
            )
            for tool in listed
        ]

    async def _call(self, client: "Client", name: str, arguments: Arguments) -> str:
        """Call a tool. A failed call is never repeated, because it may have taken effect."""
        try:
            result = await client.call_tool(name, arguments)
        except Exception as error:
            if self._tried.is_set():
                self._tried.clear()
                self._broken.set()
            raise ToolFailed(f"The MCP server {self._name} failed: {_cause(error)}") from error
        parts = [
            getattr(getattr(part, "resource", part), "text", None) or f"[{part.type}]"
            for part in result.content
        ]
        text = "\n".join(parts) or to_json(result.structured_content or "Done.").decode()
        if result.is_error:
            raise ToolFailed(text)
        return text
