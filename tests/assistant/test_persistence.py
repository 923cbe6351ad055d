"""Losing a thread to another replica, and reminders that fail."""

import asyncio
import time
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from memlane.errors import Unavailable
from memlane_assistant import thread_locks, threads
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.thread_locks import ThreadLocks
from memlane_assistant.wake_ups import WakeUps
from memlane_core.runtime.retry import retry


def lost_lease(monkeypatch):
    monkeypatch.setattr(thread_locks, "RENEWAL", 0.01)
    return ThreadLocks(AsyncMock(take=AsyncMock(side_effect=[True, False, False])))


async def test_an_answer_stops_when_its_lease_is_lost(monkeypatch):
    with pytest.raises(Unavailable, match="taken over"):
        async with lost_lease(monkeypatch).hold("s", "t"):
            await asyncio.sleep(100)


async def test_a_replica_that_was_paused_records_nothing(monkeypatch):
    memlane = AsyncMock()

    with pytest.raises(Unavailable, match="taken over"):
        async with lost_lease(monkeypatch).hold("s", "t"):
            time.sleep(0.02)
            await threads.record(memlane, "t")

    memlane.record.assert_not_called()


async def test_two_renewals_at_once_are_not_taken_for_a_lost_lease(monkeypatch):
    monkeypatch.setattr(thread_locks, "RENEWAL", 0.01)
    revision = 0

    async def take(_):
        """Like the real one, this fails if anyone has written since it read."""
        nonlocal revision
        read = revision
        await asyncio.sleep(0.001)
        if read != revision:
            return False
        revision += 1
        return True

    memlane = AsyncMock()
    async with ThreadLocks(AsyncMock(take=take)).hold("s", "t"):
        time.sleep(0.02)
        await asyncio.gather(threads.record(memlane, "t"), threads.record(memlane, "t"))

    assert memlane.record.await_count == 2


async def test_a_reminder_is_delivered_although_the_model_and_the_first_try_fail(monkeypatch):
    monkeypatch.setattr("memlane_assistant.wake_ups.retry", partial(retry, pause=0))
    job = SimpleNamespace(kind="reminder", role="owner", text="Tea", last_due=datetime.now(UTC))
    memlane = AsyncMock(space="s", list_jobs=AsyncMock(return_value=Mock(jobs=[job])))
    pending = Mock(catch_up=AsyncMock(), wake_tokens_today=lambda: 0)
    assistant = Mock(answer=AsyncMock(side_effect=KeyError))
    notifier = Mock(tell=AsyncMock(side_effect=[OSError, None]))
    wake_ups = WakeUps(AssistantSettings(), pending, ThreadLocks(AsyncMock()), assistant, notifier)

    await wake_ups.handle_due(memlane, "reminder-1")

    assert [call.args[1] for call in notifier.tell.call_args_list] == ["Reminder: Tea"] * 2
    memlane.finish_job.assert_called_once()
