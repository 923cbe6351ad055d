"""Runs the owner's SQL in a child process, where its limits can be enforced."""

import asyncio
import sys

import orjson

from memlane.errors import InvalidRequest, TooLarge
from memlane_schemas import limits
from memlane_schemas.projections import Rows, Snapshot, Sql

_AT_ONCE = asyncio.Semaphore(4)
_START_SECONDS = 5


async def run(snapshot: Snapshot, asked: Sql, memory_mb: int) -> Rows:
    job = {
        "path": snapshot.path,
        "query": asked.query,
        "seconds": asked.seconds,
        "memory_mb": memory_mb,
        "result_bytes": limits.SQL_RESULT_BYTES,
    }
    async with _AT_ONCE:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "memlane_ingest.sql_child"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": ":".join(sys.path)},
        )
        try:
            async with asyncio.timeout(asked.seconds + _START_SECONDS):
                output, _ = await child.communicate(orjson.dumps(job))
        except TimeoutError:
            raise TooLarge(f"The query ran past its time limit of {asked.seconds:g} s.") from None
        finally:
            if child.returncode is None:
                child.kill()
    if child.returncode:
        raise TooLarge(f"The query ran past its memory limit of {memory_mb} MB.")
    answer = orjson.loads(output)
    if "error" in answer:
        raise (TooLarge if answer["limit"] else InvalidRequest)(answer["error"])
    return Rows.model_construct(
        columns=tuple(answer["columns"]), rows=tuple(answer["rows"]), position=snapshot.position
    )
