"""The login service, under a temporary HOME and with stand-ins for systemctl and launchctl."""

import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memlane.home import Home
from memlane_cli.stack import service
from memlane_core.runtime import platform

AS_MACOS = Path(__file__).parents[1] / "support" / "as_macos"
ODD_NAME = 'Ada\'s "100%" $HOME & ü'

# It starts what the installed file says, with only the environment that the file gives.
MANAGER = """
import os, pathlib, plistlib, shlex, signal, subprocess, sys
user, words = pathlib.Path.home(), set(sys.argv)
if "print" in words:  # Like launchd, it still has the agent for a while after a bootout.
    (user / "loaded").unlink()
elif words & {"bootout", "disable"}:
    os.kill(int((user / "pid").read_text()), signal.SIGTERM)
elif "bootstrap" in words:
    (user / "loaded").touch(exist_ok=False)
    agent = plistlib.loads(pathlib.Path(sys.argv[-1]).read_bytes())
    command, environment = agent["ProgramArguments"], agent["EnvironmentVariables"]
    environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
elif "--now" in words:
    text = (user / ".config/systemd/user" / sys.argv[-1]).read_text().replace("%%", "%")
    lines = [line.split("=", 1) for line in text.splitlines() if "=" in line]
    command = shlex.split(dict(lines)["ExecStart"])
    environment = dict(shlex.split(v)[0].split("=", 1) for k, v in lines if k == "Environment")
if "command" in dir():
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    (user / "pid").write_text(str(subprocess.Popen(command, env=environment, **quiet).pid))
"""


@pytest.fixture
def laptop(own_stack, tmp_path):
    """A stack whose commands see a temporary HOME, and the downloads of the real one."""
    stack = own_stack(only=None)
    stack.home = Home(tmp_path / ODD_NAME)
    (programs := tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl"):
        (programs / name).write_text(f"#!{sys.executable}\n{MANAGER}")
        (programs / name).chmod(0o755)
    del stack.environment["MEMLANE_AUTO_SLEEP"]
    stack.environment.pop("XDG_CONFIG_HOME", None)
    stack.environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    stack.environment |= {
        "HOME": str(tmp_path),
        "MEMLANE_HOME": str(stack.home.path),
        "PATH": f"{programs}:{os.environ['PATH']}",
    }
    return stack


@pytest.mark.usefixtures("stack")  # It has done the first-time downloads.
@pytest.mark.parametrize("folder", [".config/systemd/user", "Library/LaunchAgents"])
def test_the_service_runs_the_stack_until_it_is_removed(laptop, tmp_path, folder):
    if "Library" in folder:
        laptop.environment["PYTHONPATH"] = str(AS_MACOS)

    path = Path(laptop.json("service", "install")["path"])

    assert path.parent == tmp_path / folder
    [supervisor] = laptop.processes("supervisor")
    assert supervisor.pid == int((tmp_path / "pid").read_text())
    assert "ready" in laptop.diagnostics()
    assert "already running" in laptop.run("service", "run").stderr
    assert laptop.json("service", "uninstall") == {"path": str(path)}
    supervisor.wait(60)
    assert not path.exists() and not (tmp_path / "loaded").exists()
    assert not laptop.processes()


def test_settings_that_only_the_shell_has_stop_the_install(laptop):
    laptop.set(model_api_key="sk-secret", shards=2)

    refused = laptop.run("service", "install", check=False)

    assert "Put MEMLANE_MODEL_API_KEY, MEMLANE_SHARDS in" in refused.stderr
    assert "sk-secret" not in refused.stderr + laptop.run("service", "print").stdout


def test_without_a_service_manager_nothing_is_left_behind(laptop, tmp_path):
    (tmp_path / "bin" / "systemctl").write_text("#!/bin/sh\necho 'No bus' >&2; exit 1\n")

    refused = laptop.run("service", "install", check=False)

    assert "No bus" in refused.stderr and "memlane up --detach" in refused.stderr
    assert not list(tmp_path.rglob("*.service"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="It needs systemd's checker.")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    made = service.for_home(Home(tmp_path / ODD_NAME))
    (unit := tmp_path / made.path.name).write_text(made.text)
    environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    command = [shutil.which("systemd-analyze"), "--user", "verify", unit]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert checked.returncode == 0
    assert unit.name not in checked.stdout + checked.stderr


def test_a_service_of_a_moved_installation_is_not_current(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "SYSTEM", "darwin")
    monkeypatch.setenv("HOME", str(tmp_path))
    made = service.for_home(home := Home(tmp_path / ODD_NAME))
    made.path.parent.mkdir(parents=True)
    made.path.write_text(made.text)
    assert plistlib.loads(made.path.read_bytes())["Label"] == made.path.stem

    monkeypatch.setenv("PATH", "/elsewhere")
    assert service.is_current(home)
    monkeypatch.setattr(sys, "executable", "/moved/bin/python")
    assert not service.is_current(home)
