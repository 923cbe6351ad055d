"""Each program's files, and what goes into them."""

import json
import os
import shlex
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs

from memlane.home import Home
from memlane.tools import TOOLS
from memlane_cli import command_line
from memlane_cli.connect.edits import (
    Default,
    Edit,
    Hooks,
    Permissions,
    ServerEntry,
    Several,
    WholeFile,
)

NAME = "memlane"
AFTERWARDS = {
    "claude-code": "Start a new Claude Code session.",
    "claude-desktop": "Quit and reopen Claude Desktop.",
    "codex": "Start Codex and trust the four hooks under /hooks; until then it skips them.",
    "cursor": "Restart Cursor.",
    "gemini": "Start a new Gemini CLI session.",
    "opencode": "Restart opencode.",
}
_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
_GEMINI_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd")
_HOOK_SECONDS = 40
_READ_ONLY = [name for name, tool in TOOLS.items() if tool.read_only]


def _packaged(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _skill(folder: Path) -> Edit:
    return WholeFile(folder / "skills" / NAME / "SKILL.md", _packaged("SKILL.md"))


@dataclass(frozen=True)
class _Launch:
    """How a program starts Memlane's MCP server and its hook."""

    client: str
    space: str | None
    home: Home

    def command(self, verb: str, option: str) -> list[str]:
        spaced = [f"--space={self.space}"] if self.space else []
        return command_line(verb, f"{option}={self.client}", *spaced)

    @property
    def environment(self) -> dict[str, str]:
        return {"MEMLANE_HOME": str(self.home.path)}

    @property
    def hook_command(self) -> list[str]:
        return ["env", f"MEMLANE_HOME={self.home.path}", *self.command("hook", "--agent")]

    def server(self, path: Path, table: str = "mcpServers", **more: Any) -> Edit:
        program, *arguments = self.command("mcp", "--name")
        entry = {"command": program, "args": arguments, "env": self.environment}
        return ServerEntry(path, table, NAME, entry | more)

    def hooks(self, path: Path, events: tuple[str, ...], timeout: int) -> Edit:
        handler = {"type": "command", "command": shlex.join(self.hook_command), "timeout": timeout}
        return Hooks(path, events, handler)


def _claude_code(launch: _Launch) -> list[Edit]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(moved or Path.home() / ".claude")
    settings = folder / "settings.json"
    # Otherwise the first request may lack the tools. `alwaysLoad` would put all of them in it.
    wait = Default(settings, "MCP_CONNECTION_NONBLOCKING", "0", table="env")
    allowed = Permissions(settings, tuple(f"mcp__{NAME}__{tool}" for tool in _READ_ONLY))
    return [
        launch.server(Path(moved or Path.home()) / ".claude.json"),
        Several(settings, (launch.hooks(settings, _EVENTS, _HOOK_SECONDS), allowed, wait)),
        _skill(folder),
    ]


def _codex(launch: _Launch) -> list[Edit]:
    """Codex runs a tool that is marked read-only without asking.

    It would wait only a second for the server before it sent a request without the tools.
    """
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    config = folder / "config.toml"
    wait = Default(config, "mcp_optional_startup_grace_ms", 10_000)
    return [
        Several(config, (launch.server(config, "mcp_servers"), wait)),
        launch.hooks(folder / "hooks.json", _EVENTS, _HOOK_SECONDS),
        _skill(Path.home() / ".agents"),
    ]


def _gemini(launch: _Launch) -> list[Edit]:
    folder = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    settings = folder / "settings.json"
    hooks = launch.hooks(settings, _GEMINI_EVENTS, 1_000 * _HOOK_SECONDS)
    rules = (
        f'[[rule]]\nmcpName = "{NAME}"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 100\n'
        for tool in _READ_ONLY
    )
    return [
        Several(settings, (launch.server(settings), hooks)),
        WholeFile(folder / "policies" / f"{NAME}.toml", "\n".join(rules)),
        _skill(folder),
    ]


def _opencode(launch: _Launch) -> list[Edit]:
    """opencode allows every tool unless its owner says otherwise."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    command = launch.command("mcp", "--name")
    entry = {"type": "local", "command": command, "environment": launch.environment}
    plugin = _packaged("opencode.js").replace("HOOK_COMMAND", json.dumps(launch.hook_command))
    return [
        ServerEntry(folder / "opencode.json", "mcp", NAME, entry),
        WholeFile(folder / "plugins" / f"{NAME}.js", plugin),
        _skill(folder),
    ]


def _cursor(launch: _Launch) -> list[Edit]:
    folder = Path.home() / ".cursor"
    return [launch.server(folder / "mcp.json"), _skill(folder)]


def _claude_desktop(launch: _Launch) -> list[Edit]:
    folder = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    return [launch.server(folder / "claude_desktop_config.json")]


_EDITS = {
    "claude-code": _claude_code,
    "claude-desktop": _claude_desktop,
    "codex": _codex,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
}


def edits_for(client: str, space: str | None, home: Home) -> list[Edit]:
    return _EDITS[client](_Launch(client, space, home))
