"""An event that hangs or kills a worker is set aside, can be erased, and can be retried."""

from contextlib import suppress
from pathlib import Path

import pytest

from memlane.errors import Unavailable
from memlane_schemas import subjects
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.stack import eventually
from tests.support.turns import event, texts, turns

POISONED = Path(__file__).parents[1] / "support" / "poisoned"


async def insist(call, *values, **fields):
    async def attempt():
        with suppress(Unavailable):
            return await call(*values, **fields)

    return await eventually(attempt, 200)


async def set_aside(owner, count):
    async def settled():
        status = await insist(owner.status)
        return status.set_aside == count and not status.lag and status

    return [event.position for event in (await eventually(settled, 400)).latest_set_aside]


@pytest.mark.parametrize("word", ["zqhang", "zqkill", "zqraise"])
async def test_the_others_go_on_and_the_owner_decides(own_stack, word, tmp_path):
    stack = own_stack(("ingest",) if word == "zqhang" else ("ingest", "recall"))
    stack.environment["PYTHONPATH"] = str(POISONED)
    async with await stack.up().connect() as owner:
        await owner.record("before", turns("The garden before."))
        bare = event("bad", turns(f"The garden {word}. DB_PASSWORD=hunter22x"))
        sent = await owner.connection.jetstream().publish(subjects.turns(owner.space), bare)
        await owner.record("after", turns("The garden after."))

        assert await set_aside(owner, 1) == [sent.seq]
        await eventually(lambda: not holding(stack.home.path, "hunter22x"), 200)
        assert (await insist(owner.using("other").remember, "Life goes on.")).status == "active"
        assert len((await assert_equal_to_replay(owner))["turn_versions"]) == 2
        exported = stack.run("export", tmp_path / ("all.md" if word == "zqhang" else "all.jsonl"))
        assert "stopped a worker (1)" in exported.stderr
        if word == "zqkill":
            assert len(texts(await insist(owner.recall, "garden"))) == 2
            (stack.home.path / "cured").touch()
            stack.run("rebuild", "--retry")
            assert await set_aside(owner, 0) == []
            assert len(texts(await insist(owner.recall, "garden"))) == 3
        else:
            await owner.erase(thread="bad")
            assert await set_aside(owner, 0) == []
            assert holding(stack.home.path, word) == []
