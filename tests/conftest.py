import gc
import os
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.support.model_server import ModelServer
from tests.support.stack import CORE, Stack

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("fast", settings.get_profile("seeded"), max_examples=20)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="skip each test that starts a process")


def pytest_configure(config):
    if config.getoption("fast"):
        settings.load_profile("fast")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking the imported libraries, which takes seconds."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        gc.enable()


def pytest_collection_finish(session):
    """Every server is a process, so a test that starts none needs no server and is quick."""

    def skip_on_process(event, _):
        if event == "subprocess.Popen" and "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip("starts a process")

    if session.config.getoption("fast"):
        sys.addaudithook(skip_on_process)


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Every worker, with no model. Tests share it and keep apart by space."""
    with Stack(tmp_path_factory.mktemp("shared") / "home") as running:
        yield running


@pytest.fixture
def space():
    return f"s{uuid.uuid4().hex[:12]}"


@pytest.fixture
async def owner(stack, space):
    async with await stack.connect(space) as memlane:
        yield memlane


@pytest.fixture
def agent(owner):
    return owner.using(role="agent", author="helper")


@pytest.fixture
def own_stack(tmp_path):
    """Makes stacks, not yet started, for tests that kill things or need settings."""
    made = []

    def make(only=CORE, **settings):
        made.append(Stack(tmp_path / f"home{len(made)}", only, **settings))
        return made[-1]

    yield make
    for each in reversed(made):
        each.down()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def server():
    """A model server for a stack that the tests of one file share."""
    with ModelServer() as running:
        yield running
