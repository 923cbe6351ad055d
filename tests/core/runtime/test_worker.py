"""A worker's start, with the failures that a cluster gives while the log is being created."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from nats.js.errors import ServiceUnavailableError

from memlane.errors import MemlaneError, Unavailable
from memlane_core.runtime import worker


@pytest.mark.parametrize("first", [None, ServiceUnavailableError(), Unavailable("No peers.")])
async def test_opening_the_log_is_tried_again_after_silence_or_a_refusal(monkeypatch, first):
    attempts, log = [], AsyncMock()

    async def open_log(*_):
        attempts.append(1)
        if len(attempts) == 1:
            raise first or await asyncio.Future()
        return log

    monkeypatch.setattr(worker, "_FIRST_OPENING_SECONDS", 0.01)
    monkeypatch.setattr(worker.Log, "open", open_log)
    assert await worker.open_log(None, 3) is log


async def test_a_log_of_another_format_is_reported_at_once(monkeypatch):
    monkeypatch.setattr(worker.Log, "open", opening := AsyncMock(side_effect=MemlaneError("No.")))
    with pytest.raises(MemlaneError):
        await worker.open_log(None, 1)
    assert opening.await_count == 1
