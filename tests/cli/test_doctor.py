"""What `memlane doctor` finds, and what a command says of a mistyped space."""

import json
import shutil
import sys

import pytest

from memlane.home import Home
from memlane_cli.connect.clients import AFTERWARDS
from memlane_cli.connect.setup import connect
from memlane_cli.doctor import clients, machine
from tests.support.model_server import Say


def _failures(stack):
    done = stack.run("doctor", "--json", check=False)
    checks = json.loads(done.stdout)["checks"]
    failures = {check["name"]: check for check in checks if not check["ok"]}
    assert done.returncode == bool(failures)
    assert all(check["advice"] for check in failures.values())
    return failures


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMLANE_HOME", str(tmp_path / "a home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Home.from_environment()


async def test_a_healthy_stack_passes_and_each_fault_is_named(own_stack, model):
    stack = own_stack(only=None, model="openai/scripted", model_api_base=model.url)
    stack.set(model_api_key="key")
    model.answer = lambda _: Say('{"sum": 5}')
    stack.up(assistant=0)
    async with await stack.connect() as memlane:
        await memlane.connection.request("memlane.log.default.turns", b"not an event", 30)
    assert (await stack.settled()).set_aside == 1
    assert not _failures(stack)

    model.answer = lambda _: Say("Incorrect API key provided.", status=401)
    stack.processes("supervisor")[0].suspend()
    try:
        stack.processes("gateway")[0].kill()
        failures = _failures(stack)
    finally:
        stack.processes("supervisor")[0].resume()

    assert failures.keys() == {"stack", "gateway", "model"}
    assert "gateway" in failures["stack"]["found"]
    assert "Incorrect API key" in failures["model"]["found"]


def test_without_a_stack_it_still_tries_the_embedder(own_stack, tmp_path):
    failures = _failures(own_stack(embedder=tmp_path / "no-model"))

    assert failures.keys() == {"stack", "embedder"}
    assert "memlane up" in failures["stack"]["advice"]


def test_a_misspelt_setting_and_a_nearly_full_disk_fail(home, monkeypatch):
    home.create()
    home.settings_file.write_text("MEMLANE_MODLE=x\n")
    assert machine.disk(home).ok
    usage = shutil.disk_usage(home.path)._replace(free=100_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    assert "Is it MEMLANE_MODEL?" in machine.settings(home).found
    assert "0.40 GB" in machine.disk(home).advice


@pytest.mark.parametrize("client", AFTERWARDS)
def test_a_client_fails_once_the_python_that_it_runs_is_gone(home, monkeypatch, client):
    connect(client, "work", "install", as_json=False)
    [working] = clients.connected(home)
    monkeypatch.setattr(sys, "executable", "/moved away/bin/python")
    connect(client, "work", "install", as_json=False)
    [broken] = clients.connected(home)

    assert (working.name, working.ok, broken.ok) == (client, True, False)
    assert "space work" in working.found
    assert f"memlane connect {client} --space work --install" in broken.advice
    assert [check.name for check in clients.connected(Home(home.path / "other"))] == ["clients"]


async def test_a_mistyped_space_is_named_as_unknown(stack, owner, space):
    await owner.remember("Ada keeps bees")
    await stack.settled()

    for command in (["recall", "bees"], ["context", "bees"], ["profile"]):
        said = stack.run(*command, "--space", f"{space}x")
        assert (said.stdout, said.stderr) == (
            "",
            f"There is no space named {space}x. Did you mean {space}?\n",
        )
    assert stack.json("recall", "bees", "--space", f"{space}x")["hits"] == []
    assert "Nothing found" in stack.run("recall", "bees", "--type=turn", "--space", space).stdout
