"""A small MCP server, for the assistant to use."""

import os

from mcp.server import MCPServer

server = MCPServer("house")


@server.tool()
def temperature(room: str) -> str:
    """Read a room's thermometer."""
    return f"{room}: 19 {os.environ['UNIT']}"


@server.tool()
def unlock(door: str) -> str:
    """Unlock a door."""
    return f"The {door} door is unlocked."


@server.tool()
def crash() -> str:
    """End this server."""
    os._exit(1)


server.run()
