"""A client's connections, with no server."""

import asyncio
import gc

from memlane.loops import Connections


async def test_a_client_that_is_dropped_without_closing_reports_no_lost_task():
    class Connection:
        async def close(self):
            pass

    problems = []
    asyncio.get_running_loop().set_exception_handler(lambda _, problem: problems.append(problem))
    Connections(Connection(), connect=Connection)
    await asyncio.sleep(0)

    gc.collect()

    assert problems == []
