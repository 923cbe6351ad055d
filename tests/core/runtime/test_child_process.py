import asyncio
import os
from pathlib import Path

import pytest

from memlane.errors import Conflict
from memlane_core.runtime.child_process import Child, ChildEnded


@pytest.fixture
async def child():
    started = await Child.start(
        "child", env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    )
    yield started
    started.kill()
    await started.process.wait()


async def test_progress_typed_errors_and_large_results_reach_the_parent(child):
    steps, large = [], "line\n" * 500_000

    with pytest.raises(Conflict, match=r"^No\.$"):
        await child.call("refuse")

    assert await child.call(large, lambda *step: steps.append(step)) == large
    assert steps == [("Working", 1, 2)]


async def test_a_crash_is_an_error_that_names_the_status(child):
    with pytest.raises(ChildEnded, match="status 3"):
        await child.call("crash")


async def test_a_busy_child_ends_when_its_parent_goes(child):
    working = asyncio.Event()
    call = asyncio.create_task(child.call("hang", lambda *_: working.set()))
    await working.wait()

    child.process.stdin.close()

    with pytest.raises(ChildEnded):
        await call
