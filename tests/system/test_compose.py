"""Runs the commands and environment of compose.yaml and the Dockerfile as plain processes.

Only what a container would supply is swapped: folders, host names and ports.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from memlane import Memlane
from memlane.errors import Forbidden
from memlane_cli.stack import server_binary, workers
from tests.support.cluster import free_ports, wait_for_port
from tests.support.stack import eventually
from tests.support.turns import turns

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


class Containers(ExitStack):
    def __init__(self, home, **env_file):
        super().__init__()
        self._env_file = env_file
        self.nats_port, self.http_port = free_ports(2)
        self._swaps = {
            "/data": home,
            "nats:": "127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "4222": self.nats_port,
            "8750": self.http_port,
            "^nats-server$": server_binary.find(),
            "^memlane$": Path(sys.executable).with_name("memlane"),
        }

    def _swapped(self, text):
        pattern = "|".join(f"({old})" for old in self._swaps)
        return re.sub(
            pattern, lambda found: str([*self._swaps.values()][found.lastindex - 1]), text
        )

    def _options(self, name, command):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MEMLANE_")}
        own = dict(re.findall(r"^ENV (MEMLANE_\w+)=(.+)", DOCKERFILE, re.MULTILINE))
        own |= SERVICES[name].get("environment", {})
        environment = inherited | {key: self._swapped(value) for key, value in own.items()}
        return {
            "args": [self._swapped(part) for part in command],
            "env": environment | self._env_file,
        }

    def start(self, name):
        entrypoint = ["memlane"] if "build" in SERVICES[name] else []
        process = subprocess.Popen(**self._options(name, [*entrypoint, *SERVICES[name]["command"]]))
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def execute(self, name, *command):
        return subprocess.run(**self._options(name, command), capture_output=True, text=True)

    def is_healthy(self, name):
        return not self.execute(name, *SERVICES[name]["healthcheck"]["test"][1:]).returncode


def test_each_worker_has_a_service_and_only_the_gateway_is_published():
    assert set(SERVICES) == {"setup", "nats", *os.listdir(ROOT / "services")}
    published = {name: each["ports"] for name, each in SERVICES.items() if "ports" in each}
    assert list(published) == ["gateway"]
    assert all(port.startswith("127.0.0.1:") for port in published["gateway"])
    assert f"\nUSER {SERVICES['nats']['user']}\n" in DOCKERFILE
    assert '\nENTRYPOINT ["memlane"]\n' in DOCKERFILE


async def test_the_services_make_a_working_stack(tmp_path, model):
    env_file = {"MEMLANE_MODEL": "openai/stand-in", "MEMLANE_MODEL_API_BASE": model.url}
    with Containers(tmp_path / "data", **env_file) as containers:
        assert containers.start("setup").wait() == 0
        first = (tmp_path / "data" / "settings.env").read_text()
        assert containers.start("setup").wait() == 0
        assert (tmp_path / "data" / "settings.env").read_text() == first
        server = containers.start("nats")
        wait_for_port(containers.nats_port)
        assert not containers.is_healthy("recall")
        for name in workers.NAMES:
            containers.start(name)
        for name in workers.NAMES:
            await eventually(lambda name=name: containers.is_healthy(name), 150)

        def printed(*arguments):
            return containers.execute("gateway", "memlane", *arguments).stdout.strip()

        agent_url = printed("url", "--role", "agent")
        server.send_signal(signal.SIGHUP)
        key = printed("key", "create", "--role", "owner")
        async with await Memlane.connect(agent_url) as agent:
            await agent.record("t", turns("I keep bees."))
        found = httpx.post(
            f"http://127.0.0.1:{containers.http_port}/v1/spaces/default/recall",
            json={"query": "bees"},
            headers={"Authorization": f"Bearer {key}"},
            timeout=60,
        )
        assert found.json()["hits"][0]["text"] == "I keep bees."
        with pytest.raises(Forbidden):
            await Memlane.connect(f"nats://127.0.0.1:{containers.nats_port}")
