import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gateway import new_key

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*command, folder=EXAMPLES, **environment):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


@pytest.fixture
def url(stack, space):
    return stack.run("url", "--role", "agent", "--space", space).stdout.strip()


def test_the_bare_publisher(url):
    printed = run(sys.executable, "publish_turns.py", NATS_URL=url)

    assert printed == "I start altitude training in May.\n"


def test_the_javascript_client(url, tmp_path):
    folder = shutil.copytree(EXAMPLES / "javascript", tmp_path / "example")
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--prefer-offline", folder=folder)

    assert run("node", "recall.mjs", folder=folder, NATS_URL=url) == "Ada takes her coffee black.\n"


def test_the_javascript_lock_names_no_registry():
    assert "://" not in (EXAMPLES / "javascript" / "package-lock.json").read_text()


async def test_curl(stack, owner, space):
    key, url = await new_key(owner, "agent", space), stack.home.access().http_url

    found = json.loads(run("sh", "curl.sh", URL=url, KEY=key, SPACE=space).splitlines()[-1])

    assert {hit["type"] for hit in found["hits"]} == {"turn", "memory"}


def test_the_support_bot_keeps_its_customers_apart(stack, space, model):
    model.answer = lambda asked: f"Orbi: {'Orbi' in str(asked)}, {'red button' in str(asked)}"
    question = "How do I reset my router?"
    lines = f"a@{space}: My router is an Orbi.\nb@{space}: {question}\na@{space}: {question}\n"
    openai = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "scripted"}

    command, environment = [sys.executable, EXAMPLES / "support_bot.py"], stack.environment | openai
    printed = subprocess.check_output(command, input=lines, env=environment, text=True)

    answers = printed.strip().split("\n\n")[1:]
    assert answers == [f"To b@{space}: Orbi: False, True", f"To a@{space}: Orbi: True, True"]
