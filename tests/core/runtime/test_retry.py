import asyncio
from unittest.mock import AsyncMock

import pytest

from memlane.errors import Conflict, Unavailable
from memlane_core.runtime.retry import retry


async def test_each_failure_is_reported_until_an_attempt_succeeds():
    failures, reported = [Unavailable("one"), Unavailable("two")], []
    attempt = AsyncMock(side_effect=[*failures, "done"])

    assert await retry(lambda: attempt(), pause=0, report=reported.append) == "done"
    assert reported == failures


@pytest.mark.parametrize(
    ("error", "calls"), [(Unavailable, 3), (Conflict, 1), (asyncio.CancelledError, 1)]
)
async def test_only_the_named_errors_are_retried_and_the_last_is_raised(error, calls):
    attempt = AsyncMock(side_effect=error)

    with pytest.raises(error):
        await retry(attempt, pause=0, attempts=3)

    assert attempt.await_count == calls
