"""The built-in tools and the listing of MCP servers, with no stack."""

import json
import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane.home import Home
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.toolbox import Toolbox
from memlane_assistant.tools.servers import read_mcp_config, tool_name
from tests.support.stack import eventually


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes" / "memlane").mkdir(parents=True)
    (tmp_path / "notes" / "memlane" / "access.json").write_text("private")
    (tmp_path / "notes-other").mkdir()
    (tmp_path / "notes-other" / "file").write_text("private")
    return tmp_path / "notes"


@pytest.fixture
def use(folder):
    async def run(name, settings=None, **arguments):
        given = {"assistant_folders": str(folder), "assistant_shell": True} | (settings or {})
        toolbox = Toolbox(AssistantSettings(**given), Home(folder / "memlane"))
        return await toolbox.run((await toolbox.tools())[name], arguments)

    return run


async def test_no_outside_tool_is_on_until_enabled(tmp_path):
    toolbox = Toolbox(AssistantSettings(), Home(tmp_path))

    assert await toolbox.tools() == {}
    assert not toolbox.allows("run_shell")


async def test_files_are_written_read_and_listed(use, folder):
    await use("write_file", path="a/b.md", text="é\r\n")
    (folder / "a" / "b.md").chmod(0o644)
    (folder / "link").symlink_to(folder / "a" / "b.md")
    await use("write_file", path="link", text="x" * 30_000, append=True)

    first = (await use("read_file", path=str(folder / "a" / "b.md"))).text
    offset = int(re.search(r"offset (\d+)", first)[1])
    rest = (await use("read_file", path="link", offset=offset)).text

    assert first[:offset] + rest == "é\r\n" + "x" * 30_000
    assert (await use("list_files", path=".")).text == "a/\nlink\nmemlane/"
    assert (folder / "a" / "b.md").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("tool", ["read_file", "write_file", "list_files"])
@pytest.mark.parametrize(
    "path",
    ["../notes-other/file", "{other}/file", "out", "out/file", "to-file", "dangling", "loop",
     "pipe", "memlane", "memlane/access.json", "in/access.json", "new/../../notes-other/file",
     "a\0b"],
)  # fmt: skip
async def test_file_tools_stay_within_the_listed_folders(use, folder, tool, path):
    other = folder.with_name("notes-other")
    links = {"out": other, "to-file": other / "file", "dangling": other / "new", "loop": "loop"}
    for name, target in (links | {"in": "memlane"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    text = {"text": "changed"} if tool == "write_file" else {}

    result = await use(tool, path=path.format(other=other), **text)

    assert not result.succeeded
    assert "private" not in result.text
    assert [file.read_text() for file in other.iterdir()] == ["private"]
    assert (folder / "memlane" / "access.json").read_text() == "private"


async def test_a_file_s_credential_is_neither_shown_nor_overwritten(use, folder):
    original = "token = ghp_" + "aB3dE5fG7h" * 4
    (folder / "config").write_text(original)

    shown = (await use("read_file", path="config")).text

    assert shown == "token = [redacted]"
    assert not (await use("write_file", path="config", text=shown)).succeeded
    assert (folder / "config").read_text() == original


async def test_the_shell_has_no_keys_and_bounded_output(use, monkeypatch):
    monkeypatch.setenv("MEMLANE_MODEL_API_KEY", "plain")

    result = await use("run_shell", command="env; seq 500000; exit 3")

    assert "MEMLANE" not in result.text
    assert result.text.startswith("Error: Exit status 3.")
    assert result.text.endswith("500000\n")
    assert len(result.text) < 20_000


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_command_ends_with_a_killed_worker(folder):
    script = """import asyncio
from memlane_assistant.tools.shell import shell_tool
asyncio.run(shell_tool(".").run({"command": "sleep 90 & echo $! > new; mv new pid; wait"}))"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=folder) as worker:
        await eventually((folder / "pid").exists)
        worker.kill()

    await eventually(partial(gone, int((folder / "pid").read_text())))


async def test_what_a_finished_command_left_running_goes_on(use, folder):
    await use("run_shell", command="(sleep 0.2; touch done) >/dev/null 2>&1 &")

    await eventually((folder / "done").exists)


async def test_a_slow_command_is_ended_with_its_children(use, folder):
    command = "sleep 300 & echo $! > pid; wait"

    result = await use("run_shell", {"assistant_tool_seconds": 2}, command=command)

    assert "stopped after 2 seconds" in result.text
    await eventually(partial(gone, int((folder / "pid").read_text())))


async def test_only_listed_feeds_are_read(use, folder):
    item = "<item><title>{}</title><pubDate>{} Mar 2026 09:00 GMT</pubDate>{}</item>"
    body = "<description>&lt;p&gt;Caf\xe9 &amp;amp; cake&lt;/p&gt;</description>"
    items = item.format("Old", "01", "") + item.format("New", "02", body)
    start = '<?xml version="1.0" encoding="iso-8859-1"?><rss version="2.0"><channel>'
    (folder / "feed.rss").write_bytes(f"{start}{items}</channel></rss>".encode("latin-1"))
    (folder / "page.html").write_text("<html>Sign in</html>")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        feeds = {"assistant_feeds": f"{base}/feed.rss, {base}/page.html, {base}/missing,"}
        results = [(await use("read_feed", feeds, feed=n, limit=1)).text for n in (1, 2, 3, 4)]
        server.shutdown()

    assert results == [
        "New\n02 Mar 2026 09:00 GMT\nCafé & cake",
        "Error: That address does not give an RSS or Atom feed.",
        "Error: The feed's server answered 404.",
        "Error: feed: must be from 1 to 3",
    ]


def test_a_listing_of_servers_is_read_as_other_hosts_write_it(tmp_path):
    file = tmp_path / "mcp.json"
    servers = {"a": {"command": "x", "other": 1}, "b": {"url": "u", "disabled": True}}
    file.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8-sig")
    assert list(read_mcp_config(file)) == ["a"]

    file.write_text(json.dumps({"servers": servers}))
    assert list(read_mcp_config(file)) == ["a"]

    file.write_text('{"mcpServers": {"a": {}}}')
    assert Toolbox(AssistantSettings(), Home(tmp_path)).problems() == (
        f"{file}: mcpServers.a: needs either command or url",
    )


@given(st.sets(st.tuples(*[st.text("a_. é", min_size=1, max_size=40)] * 2), max_size=8))
def test_tool_names_are_valid_and_distinct(pairs):
    names = {tool_name(*pair) for pair in pairs}

    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names)
