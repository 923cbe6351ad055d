"""The assistant worker."""

from collections.abc import Coroutine
from datetime import timedelta
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import structlog

from memlane import Memlane
from memlane.errors import InvalidRequest
from memlane_assistant import idle_restart, threads
from memlane_assistant.actions import ActionRunner
from memlane_assistant.agent_loop import AgentDependencies
from memlane_assistant.assistant import Assistant
from memlane_assistant.handlers import ChatHandlers
from memlane_assistant.notifications import Notifier
from memlane_assistant.pending_work import PendingWork
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.thread_locks import ThreadLocks
from memlane_assistant.toolbox import Toolbox
from memlane_assistant.wake_ups import WakeUps
from memlane_core.llm.chat import LanguageModel
from memlane_core.runtime.worker import Worker, run
from memlane_core.transport.leases import Leases
from memlane_core.transport.service import Handlers
from memlane_schemas.actions import ASSISTANT
from memlane_schemas.operations import Operations

if TYPE_CHECKING:
    from memlane_assistant.discord.channel import Channel

logger = structlog.get_logger()


def _discord(settings: AssistantSettings, owner: Memlane) -> "Channel | None":
    if not settings.discord_token:
        return None
    if not find_spec("discord"):
        raise InvalidRequest("MEMLANE_DISCORD_TOKEN needs the `discord` extra: install discord.py.")
    from memlane_assistant.discord.channel import Channel

    return Channel(settings, owner)


async def _guarded(work: Coroutine[Any, Any, None]) -> None:
    try:
        await work
    except Exception:  # one action or job must not take the others down; a restart retries it
        logger.exception("work failed")


async def wire(worker: Worker[AssistantSettings]) -> Handlers:
    settings = worker.settings
    if not settings.model:
        raise InvalidRequest("The assistant needs MEMLANE_MODEL, a litellm model name.")

    def client(space: str) -> Memlane:
        return worker.client(space).using(author=ASSISTANT)

    leases = await Leases.open(worker.connection, worker.id, settings.stream_replicas)
    thread_locks, pending = ThreadLocks(leases), PendingWork(worker.log)
    toolbox = Toolbox(settings, worker.home)
    lifetime = timedelta(hours=settings.assistant_action_hours)
    dependencies = AgentDependencies(LanguageModel.configured(settings), toolbox, lifetime)
    channel = _discord(settings, worker.client(settings.assistant_space))
    notifier = Notifier(settings.assistant_space, channel)
    assistant = Assistant(settings, dependencies, notifier)
    actions = ActionRunner(pending, thread_locks, toolbox, assistant)
    wake_ups = WakeUps(settings, pending, thread_locks, assistant, notifier)
    handlers = ChatHandlers(client, dependencies, thread_locks, assistant, actions, notifier)

    for server in toolbox.servers:
        worker.spawn(server.serve())
    worker.spawn(pending.follow_changes())
    worker.spawn(
        pending.watch(
            lambda key: worker.spawn(_guarded(actions.run_when_decided(client(key[0]), key[1]))),
            lambda key: worker.spawn(_guarded(wake_ups.handle_due(client(key[0]), key[1]))),
        )
    )
    if settings.assistant_wake:
        worker.spawn(wake_ups.schedule(worker.client(settings.assistant_space)))
    if channel:
        space = settings.assistant_space
        worker.spawn(channel.post())
        worker.spawn(
            channel.listen(leases, lambda text: handlers.say(space, threads.DISCORD, text))
        )
    # Discord would not deliver a message that was sent during a restart.
    if settings.model_idle_seconds and not channel:
        worker.spawn(idle_restart.restart_when_idle(worker, dependencies.model, thread_locks))
    return {
        Operations.chat: handlers.chat,
        Operations.answer_action: handlers.answer_action,
        Operations.stop_chat: handlers.stop_chat,
        Operations.describe_assistant: handlers.describe,
    }


def main() -> None:
    run("assistant", AssistantSettings, wire)
