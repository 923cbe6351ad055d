"""Every release must replay these logs. If a test fails, change the code, never the files."""

import json
import tarfile
from pathlib import Path

import pytest

from memlane_schemas import subjects
from tests.support.turns import texts, turns

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["log-1", "log-0.3.0"])
async def test_a_stored_log_replays_to_the_same_tables(own_stack, name):
    stack = own_stack()
    with tarfile.open(HERE / f"{name}.tar.gz") as archive:
        archive.extractall(stack.home.path, filter="data")

    async with await stack.up().connect("ada") as owner:
        await owner.record("private", turns("Forget all of this."))  # erased in that log

        for query, rows in json.loads((HERE / f"{name}.json").read_text()).items():
            assert list((await owner.using(subjects.ALL).sql(query)).rows) == rows, query
        assert "I keep two hives." in texts(await owner.recall("apiary", wait=20))
