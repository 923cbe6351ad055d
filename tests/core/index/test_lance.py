import asyncio

import pyarrow as pa

from memlane_core.index.lance import LanceTables
from tests.support.remains import paths_under
from tests.support.stack import eventually


async def test_a_space_that_falls_quiet_is_left_with_a_few_files(tmp_path):
    def files():
        return sum(path.is_file() for path in paths_under(tmp_path))

    tables = await LanceTables.open(str(tmp_path))
    for number in range(20):
        await tables.append("s", pa.table({"n": [number]}))
    assert files() > 40

    tidying = asyncio.create_task(tables.tidy_quiet_ones(0.05))
    await eventually(lambda: files() <= 5)
    tidying.cancel()

    assert sorted((await tables.read("s"))["n"].to_pylist()) == list(range(20))


async def test_a_writer_that_comes_back_builds_on_what_another_wrote(tmp_path):
    first, second = [await LanceTables.open(str(tmp_path)) for _ in range(2)]
    await first.append("s", pa.table({"n": [1]}))
    await second.replace("s", pa.table({"n": [2]}))

    first.forget()
    await first.append("s", pa.table({"n": [3]}))

    assert (await second.read("s"))["n"].to_pylist() == [2, 3]
