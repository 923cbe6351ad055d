"""What the assistant does when a wake-up or a reminder comes due."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import structlog

from memlane import Memlane
from memlane.errors import Unavailable
from memlane_assistant import prompts
from memlane_assistant.assistant import Assistant, PromptInputs
from memlane_assistant.notifications import Notifier
from memlane_assistant.pending_work import Key, PendingWork
from memlane_assistant.settings import AssistantSettings, is_quiet
from memlane_assistant.thread_locks import ThreadLocks
from memlane_assistant.transcript import new_turn
from memlane_core.base import times
from memlane_core.base.times import stored_zone
from memlane_core.runtime.retry import retry
from memlane_schemas.actions import WAKE_UPS
from memlane_schemas.jobs import Job

logger = structlog.get_logger()
_REGULAR = "wake-ups"
_LATE = timedelta(minutes=15)


def reminder_text(job: Job, now: datetime) -> str:
    """Word a reminder. A late one says so, or it could pass for something to do now."""
    if job.last_due and now - job.last_due > _LATE:
        due = job.last_due.astimezone(stored_zone(job.timezone))
        return f"{job.text} (This is late: it was due on {due:%a %Y-%m-%d at %H:%M %Z}.)"
    return job.text or ""


@dataclass(frozen=True)
class WakeUps:
    settings: AssistantSettings
    pending: PendingWork
    thread_locks: ThreadLocks
    assistant: Assistant
    notifier: Notifier
    _queued: set[Key] = field(default_factory=set)

    async def schedule(self, memlane: Memlane) -> None:
        every = max(round(self.settings.assistant_wake_minutes * 60), 1)
        await retry(partial(memlane.add_job, kind="wake", every=every, name=_REGULAR))

    async def handle_due(self, memlane: Memlane, job_id: str) -> None:
        """Run a due job once for all its missed slots.

        The slot is finished last, so a crash loses none.
        """
        if (key := (memlane.space, job_id)) not in self._queued:
            await retry(partial(self._attempt, memlane, key), on=Exception, longest_pause=900)

    async def _attempt(self, memlane: Memlane, key: Key) -> None:
        self._queued.add(key)
        job_id = key[1]
        async with self.thread_locks.hold(memlane.space, WAKE_UPS):
            self._queued.discard(key)
            await retry(partial(self.pending.catch_up, memlane.space))
            if not self.pending.is_due(key):
                return
            for job in (await retry(partial(memlane.list_jobs, job_id))).jobs:
                slot = job.last_due or self.pending.due[key]
                problem = await retry(partial(self._run, memlane, job))
                await retry(partial(memlane.finish_job, job_id, slot=slot, problem=problem))

    async def _run(self, memlane: Memlane, job: Job) -> str | None:
        """Run a job, and return any problem in words that quote nothing from a conversation."""
        if job.kind == "reminder" or job.role != "owner":
            return await self._remind(memlane, job)
        settings = self.settings
        enabled = settings.assistant_wake and memlane.space == settings.assistant_space
        if job.name == _REGULAR and not enabled:
            await memlane.remove_job(job.id)
            return None
        now = times.now().astimezone(stored_zone((await memlane.describe()).timezone))
        quiet = not job.text and is_quiet(settings.assistant_quiet_hours, now.time())
        if quiet or job.status == "paused":
            return None
        return (await self._wake(memlane, job, prompts.wake_up(job.text)))[0]

    async def _remind(self, memlane: Memlane, job: Job) -> str | None:
        """Deliver a reminder.

        One that an agent set is passed on as it is, and never given to a model that has tools.
        """
        text = reminder_text(job, times.now())
        if job.role != "owner":
            await self.notifier.tell(memlane, f"A reminder from {job.author}: {text}")
            return None
        problem, told = await self._wake(memlane, job, prompts.reminder(text))
        if not told:
            await self.notifier.tell(memlane, f"Reminder: {text}")
        return problem

    async def _wake(self, memlane: Memlane, job: Job, prompt: str) -> tuple[str | None, bool]:
        """Wake the model. Return any problem, and whether the owner was sent a message."""
        if self.pending.wake_tokens_today() >= self.settings.assistant_wake_daily_tokens:
            return "Wake-ups have used today's tokens (MEMLANE_ASSISTANT_WAKE_DAILY_TOKENS).", False
        inputs = PromptInputs(memlane, WAKE_UPS, new_turn("user", prompt, synthetic=True))
        try:
            reply = await self.assistant.answer(inputs, query=job.text or "")
        except Unavailable:
            raise
        except Exception as error:  # A reminder is then sent without the model.
            logger.exception("a wake-up failed")
            return f"The wake-up failed with {type(error).__name__}.", bool(inputs.sent)
        # A provider's own words, after the colon, may quote the prompt.
        return reply.cut_short and reply.cut_short.partition(": ")[0], bool(inputs.sent)
