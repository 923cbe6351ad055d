"""Every release must replay this log. If the test fails, change the code, never the files."""

import json
import tarfile
from pathlib import Path

from memlane_schemas import subjects
from tests.support.turns import texts, turns

HERE = Path(__file__).parent


async def test_a_log_of_format_1_replays_to_the_same_tables(own_stack):
    stack = own_stack()
    with tarfile.open(HERE / "log-1.tar.gz") as archive:
        archive.extractall(stack.home.path, filter="data")

    async with await stack.up().connect("ada") as owner:
        await owner.record("private", turns("Forget all of this."))  # erased in that log

        for query, rows in json.loads((HERE / "log-1.json").read_text()).items():
            assert list((await owner.using(subjects.ALL).sql(query)).rows) == rows, query
        assert "I keep two hives." in texts(await owner.recall("apiary", wait=20))
