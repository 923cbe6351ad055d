"""Each program's files, and what goes into them."""

import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import platformdirs

from memlane.home import Home
from memlane_cli.connect.edits import Edit, Hooks, Server, WholeFile

NAME = "memlane"
_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
AFTERWARDS = {
    "claude-code": "Start a new Claude Code session.",
    "claude-desktop": "Quit and reopen Claude Desktop.",
    "codex": "Start Codex and trust the three hooks under /hooks; until then it skips them.",
    "cursor": "Restart Cursor.",
}


def _command(verb: str, space: str | None, *more: str) -> list[str]:
    # By full path, because a desktop program does not have the shell's PATH.
    spaced = [f"--space={space}"] if space else []
    return [sys.executable, "-P", "-m", "memlane_cli", verb, *more, *spaced]


def _server(path: Path, table: str, client: str, space: str | None, home: Home) -> Edit:
    program, *arguments = _command("mcp", space, f"--name={client}")
    entry = {"command": program, "args": arguments, "env": {"MEMLANE_HOME": str(home.path)}}
    return Server(path, table, NAME, entry)


def _hooks(path: Path, client: str, space: str | None, home: Home) -> Edit:
    command = ["env", f"MEMLANE_HOME={home.path}", *_command("hook", space, f"--agent={client}")]
    handler = {"type": "command", "command": shlex.join(command), "timeout": 10}
    return Hooks(path, _EVENTS, handler)


def _skill(folder: Path) -> Edit:
    text = files(__package__).joinpath("SKILL.md").read_text(encoding="utf-8")
    return WholeFile(folder / "skills" / NAME / "SKILL.md", text)


def edits_for(client: str, space: str | None, home: Home) -> list[Edit]:
    user, own = Path.home(), (client, space, home)
    if client == "claude-code":
        moved = os.environ.get("CLAUDE_CONFIG_DIR")
        folder = Path(moved or user / ".claude")
        return [
            _server(Path(moved or user) / ".claude.json", "mcpServers", *own),
            _hooks(folder / "settings.json", *own),
            _skill(folder),
        ]
    if client == "codex":
        folder = Path(os.environ.get("CODEX_HOME") or user / ".codex")
        return [
            _server(folder / "config.toml", "mcp_servers", *own),
            _hooks(folder / "hooks.json", *own),
            _skill(user / ".agents"),
        ]
    if client == "cursor":
        return [
            _server(user / ".cursor" / "mcp.json", "mcpServers", *own),
            _skill(user / ".cursor"),
        ]
    folder = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    return [_server(folder / "claude_desktop_config.json", "mcpServers", *own)]
