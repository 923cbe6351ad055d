import gc
import hashlib
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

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
# Hypothesis also draws on the constants of whichever modules are imported by then, so its examples
# would depend on the tests that ran before. It has no setting for this.
assert providers._get_local_constants
providers._get_local_constants = providers.Constants

os.environ["TZ"] = "UTC"
time.tzset()
os.environ["PYTHONPATH"] = str(Path(__file__).with_name("support") / "patient")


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


def pytest_collection_modifyitems(items):
    """Hand out slow files first and quick ones last, so that both test workers end together."""
    files = defaultdict(list)
    for item in items:
        files[item.path].append(item)

    def place(tests):
        fixtures = {name for test in tests for name in test.fixturenames}
        is_quick = fixtures.isdisjoint(("stack", "site", "world"))
        return "own_stack" not in fixtures, is_quick, -len(tests)

    items[:] = [test for tests in sorted(files.values(), key=place) for test in tests]


def pytest_collection_finish(session):
    """Every server is a process, so a test that starts none needs no server and is quick."""

    def skip_on_process(event, _):
        if event == "subprocess.Popen" and "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip("starts a process")

    if session.config.getoption("fast"):
        sys.addaudithook(skip_on_process)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Show what the workers logged, since a rare failure may not come again."""
    report = yield
    if report.failed:
        for each in Stack.running:
            lines = [line for line in each.diagnostics().splitlines() if "[INF]" not in line]
            report.sections.append((f"Diagnostics of {each.home.path}", "\n".join(lines[-40:])))
    return report


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Every worker, with no model. Tests share it and keep apart by space."""
    with Stack(tmp_path_factory.mktemp("shared") / "home") as running:
        yield running


@pytest.fixture
def space(request):
    """A name of the test's own. It is the same in every run, since it can end up in a query."""
    return f"s{hashlib.sha256(request.node.nodeid.encode()).hexdigest()[:12]}"


@pytest.fixture
def planted(space):
    """A word that no other test uses, to look for in files."""
    return f"zq9{space[:0:-1]}"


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
