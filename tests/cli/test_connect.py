import json
import subprocess
import tomllib

import pytest
from typer.testing import CliRunner

from memlane.errors import InvalidRequest
from memlane_cli.commands.agents import app
from tests.support.gateway import http

THEIRS = {"hooks": [{"type": "command", "command": "say done"}]}
EXISTING = {
    ".claude.json": '\ufeff{"mcpServers": {"git": {"command": "g"}},\r\n "name": "Zoë"}',
    ".claude/settings.json": json.dumps({"hooks": {"Stop": [THEIRS]}}),
    ".codex/config.toml": '# Mine\nmodel = "o9"\n\n[mcp_servers.git]\ncommand = "g" # kept\n',
    ".cursor/mcp.json": '{"mcpServers": {"memlane": {"command": "my-own"}}}',
}


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A home folder of its own, so that nobody's real configuration is touched."""
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "XDG_CONFIG_HOME",
        "MEMLANE_SPACE",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMLANE_HOME", str(tmp_path / "Ada's memory"))
    for name, text in EXISTING.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


def connect(*arguments):
    return CliRunner().invoke(app, ["connect", *arguments], catch_exceptions=False).stdout


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "client", ["claude-code", "claude-desktop", "codex", "cursor", "gemini", "opencode"]
)
def test_printing_changes_nothing_installing_is_repeatable_and_undoing_is_exact(user, client):
    before = files(user)
    assert "memlane_cli" in connect(client)
    assert files(user) == before

    connect(client, "--install")
    installed = files(user)
    connect(client, "--install")
    assert files(user) == installed != before
    assert set(before.values()) <= set(installed.values())

    for _ in range(2):
        connect(client, "--undo")
        assert files(user) == before


def test_others_entries_stay_through_install_and_undo(user):
    settings, config = user / ".claude/settings.json", user / ".codex/config.toml"
    config.rename(user / "dotfiles.toml")
    config.symlink_to(user / "dotfiles.toml")
    for space in ("home", "work"):
        connect("claude-code", "--install", "--space", space)
    connect("codex", "--install")

    theirs, ours = json.loads(settings.read_text())["hooks"]["Stop"]
    assert theirs == THEIRS and "--space=work" in ours["hooks"][0]["command"]
    kept = config.read_text().replace("mcp_optional_startup_grace_ms = 10000\n", "")
    assert config.is_symlink() and kept.startswith(EXISTING[".codex/config.toml"])
    assert tomllib.loads(config.read_text())["mcp_servers"].keys() == {"git", "memlane"}

    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"theme": "dark"}))
    connect("claude-code", "--undo")
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [THEIRS]}, "theme": "dark"}


def test_undoing_empties_a_linked_file_that_was_empty(user):
    (kept := user / "dotfiles.json").touch()
    (user / ".codex/hooks.json").symlink_to(kept)

    for option in ("--install", "--undo"):
        connect("codex", option)

    assert (user / ".codex/hooks.json").is_symlink() and kept.read_text() == ""


@pytest.mark.parametrize("text", ["// a comment\n{}", "[]", '{"hooks": []}'])
def test_a_file_that_cannot_be_read_stops_the_whole_install(user, text):
    (user / ".claude/settings.json").write_text(text)
    before = files(user)

    with pytest.raises(InvalidRequest, match=r"settings\.json"):
        connect("claude-code", "--install")

    assert files(user) == before


def test_the_installed_hook_runs_in_a_shell(user):
    connect("codex", "--install")
    [[group]] = [json.loads((user / ".codex/hooks.json").read_text())["hooks"]["Stop"]]
    event = {"hook_event_name": "Stop", "session_id": "1", "last_assistant_message": "Done."}

    subprocess.run(
        group["hooks"][0]["command"], shell=True, input=json.dumps(event).encode(), env={}
    )

    [spooled] = (user / "Ada's memory" / "spool").iterdir()
    assert json.loads(spooled.read_text())["thread"] == "codex:1"


async def test_open_webui_gets_a_key_that_undo_revokes(stack, space):
    settings = stack.json("connect", "open-webui", "--install", "--space", space)
    async with http(stack, settings["OPENAI_API_KEY"]) as client:
        who = f"{settings['OPENAI_API_BASE_URL']}/session"
        assert (await client.get(who)).json() == {"role": "agent", "space": space}
        stack.run("connect", "open-webui", "--undo", "--space", space)
        assert (await client.get(who)).status_code == 401
