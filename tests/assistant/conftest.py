import sys
from pathlib import Path

import pytest

from tests.assistant.support import world_in


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    """Shared, because each start of an assistant imports litellm."""
    folder = tmp_path_factory.mktemp("assistant")
    script = str(Path(__file__).with_name("tool_server.py"))
    servers = {
        "house": {"command": sys.executable, "args": ["-P", script], "env": {"UNIT": "C"}},
        "gone": {"command": str(folder / "missing")},
    }
    settings = {
        "assistant_allow": "read_file, house__temp*, house__crash",
        "assistant_folders": folder,
        "assistant_shell": True,
        "assistant_steps": 5,
        "assistant_thread_tokens": 900,
    }
    with world_in(folder, servers=servers, **settings) as made:
        yield made


@pytest.fixture
def model(world):
    world.model.reset()
    return world.model


@pytest.fixture
async def owner(world, space):
    async with await world.stack.connect(space) as memlane:
        memlane.worker_timeout = 60
        yield memlane
