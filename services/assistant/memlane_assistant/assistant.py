"""The assistant's side of a thread: build the prompt, let it work, and record what it said."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from zoneinfo import ZoneInfo

from nats.aio.msg import Msg

from memlane import Memlane
from memlane.errors import MemlaneError
from memlane_assistant import prompts, threads, transcript
from memlane_assistant.compaction import compact
from memlane_assistant.exchange import Bounds, Exchange, Means, Stream, unheard
from memlane_assistant.model import Message
from memlane_assistant.notifications import Outlet
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.tools import Tool
from memlane_assistant.tools.memory import memory_tools
from memlane_assistant.tools.own import journal_tool, message_tool, reminder_tools
from memlane_core.base import times
from memlane_core.text.tokens import cut_to_tokens
from memlane_schemas import limits
from memlane_schemas.actions import WAKE_UPS, ChatPiece, ChatReply
from memlane_schemas.recall import Hit
from memlane_schemas.turns import Turn, TurnRef, TurnView

_WAKE_HISTORY_TOKENS = 1_500
_TITLE_TOKENS = 14


@dataclass
class Scene:
    """What the model is to see. `said` is the turn that it answers, unless it is carrying on."""

    memlane: Memlane
    thread: str
    said: Turn | None = None
    zone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    turns: Sequence[TurnView] = ()
    blocks: str = ""
    summary: str | None = None
    recalled_text: str = ""
    recalled: list[Hit] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    """Its messages to the owner, when it is alone."""

    @property
    def alone(self) -> bool:
        return self.thread == WAKE_UPS and (self.said is None or self.said.synthetic)

    def messages(self) -> list[Message]:
        system = {"role": "system", "content": prompts.system(self.blocks, self.summary)}
        messages = [system, *transcript.messages(self.turns)]
        if self.said:
            now = times.now().astimezone(self.zone)
            latest = prompts.latest(self.said.text, self.recalled_text, now)
            messages.append({"role": "user", "content": latest})
        return messages

    def origins(self, text: str) -> list[TurnRef]:
        """The latest turn, and an earlier one if the words come from there: "remember that"."""
        latest = self.said or self.turns[-1]
        closest = transcript.closest(text, [latest, *self.turns]) or latest
        return [TurnRef(thread=self.thread, id=id) for id in dict.fromkeys([closest.id, latest.id])]


def stop_subject(space: str, thread: str) -> str:
    return f"memlane.internal.stop.{threads.token(space, thread)}"


@asynccontextmanager
async def _until_stopped(exchange: Exchange) -> AsyncIterator[None]:
    """Whichever replica is asked to stop an answer, the one that is giving it hears."""
    scope, memlane = asyncio.timeout(None), exchange.memlane

    async def stop(_: Msg) -> None:
        with suppress(RuntimeError):  # it has just ended
            scope.reschedule(0)

    subject = stop_subject(memlane.space, exchange.thread)
    listening = await memlane.connection.subscribe(subject, cb=stop)
    try:
        async with scope:
            yield
    except TimeoutError:
        if not scope.expired():
            raise
        exchange.cut_short = "The owner stopped it."
    finally:
        await listening.unsubscribe()


class Assistant:
    """The caller holds the thread's floor."""

    def __init__(self, settings: AssistantSettings, means: Means, outlet: Outlet) -> None:
        self._settings = settings
        self._means = means
        self._outlet = outlet

    def own_tools(self, scene: Scene) -> dict[str, Tool]:
        memlane = scene.memlane
        tools = [
            *memory_tools(memlane, scene.origins, scene.recalled, scene.alone),
            *reminder_tools(memlane, scene.thread, scene.zone, scene.alone),
            journal_tool(memlane),
        ]
        if scene.alone:
            tools.append(message_tool(partial(self._outlet.tell, memlane), scene.sent))
        return {tool.name: tool for tool in tools}

    async def answer(
        self, scene: Scene, stream: Stream = unheard, *, query: str = "", title: str | None = None
    ) -> ChatReply:
        settings, memlane = self._settings, scene.memlane
        unsummarised = await self._set(scene, query)
        if scene.said and not (title or scene.turns or unsummarised):
            title = cut_to_tokens(" ".join(scene.said.text[:200].split()), _TITLE_TOKENS)
        # After recall, which would wait for its vector, and while the model is being asked.
        kept = asyncio.create_task(
            threads.record(memlane, scene.thread, *filter(None, [scene.said]), title=title)
        )
        bounds = Bounds("chat", settings.assistant_steps)
        if scene.alone:
            bounds = Bounds("wake", settings.assistant_wake_steps, settings.assistant_wake_tokens)
        own = self.own_tools(scene)
        exchange = Exchange(
            self._means, memlane, scene.thread, bounds, own, stream=stream, after=kept
        )
        async with _until_stopped(exchange):
            exchange.outside = await self._means.toolbox.tools()
            if unsummarised:
                await stream(ChatPiece(kind="tool", text="summarise_thread"))
                await self._compact(scene, unsummarised)
            await exchange.run(scene.messages())
        if not (scene.alone or exchange.text.strip() or exchange.called or exchange.cut_short):
            exchange.cut_short = "The model gave an empty answer."
        await kept
        reply = await self._conclude(scene, exchange)
        self._outlet.relay(memlane.space, reply)
        return reply

    async def _set(self, scene: Scene, query: str) -> Sequence[TurnView]:
        """Fill in the scene, and give the turns that are due to be summarised."""
        memlane = scene.memlane
        (turns, summary), blocks, space = await asyncio.gather(
            threads.read(memlane, scene.thread),
            # The blocks have a budget of their own, so that nothing can crowd them out.
            memlane.context("", budget=limits.CONTEXT_TOKENS, wait=0),
            memlane.describe(),
        )
        if scene.alone:
            scene.turns = transcript.tail(turns, _WAKE_HISTORY_TOKENS) or turns[-1:]
            unsummarised: Sequence[TurnView] = ()
        else:
            tokens = self._settings.assistant_thread_tokens
            through = summary.through if summary else None
            unsummarised, scene.turns = transcript.split(turns, through, tokens)
        whole = not scene.alone and len(scene.turns) == len(turns)
        scene.summary = summary.text if summary and not (whole or scene.alone) else None
        found = await memlane.context(
            query[: limits.QUERY_CHARACTERS],
            budget=self._settings.assistant_recall_tokens,
            blocks=False,
            thread=await self._outlet.thread(memlane) if scene.alone else None,
            exclude_thread=scene.thread if whole else None,
        )
        scene.blocks, scene.zone = blocks.stable, ZoneInfo(space.timezone)
        scene.recalled_text = found.text
        scene.recalled += found.hits
        return unsummarised

    async def _compact(self, scene: Scene, turns: Sequence[TurnView]) -> None:
        tokens = self._settings.assistant_thread_tokens
        summary = await compact(
            self._means, scene.memlane, turns, scene.blocks, scene.summary, tokens
        )
        if summary:
            scene.summary = summary
        else:  # it is tried again at the next message
            scene.turns = transcript.tail([*turns, *scene.turns], tokens) or scene.turns

    async def _conclude(self, scene: Scene, exchange: Exchange) -> ChatReply:
        memlane, turn = scene.memlane, None
        if exchange.text.strip():
            text = exchange.text[: limits.TURN_BYTES // 4]
            cut = bool(exchange.cut_short) or text != exchange.text
            turn = transcript.new_turn("assistant", text, synthetic=scene.alone, partial=cut)
        position = await threads.record(memlane, scene.thread, *filter(None, [turn]))
        recalled = tuple({(hit.thread, hit.id): hit for hit in scene.recalled}.values())
        asked = scene.said.text if scene.said else ""
        if not scene.alone and (used := transcript.used(recalled, asked, exchange.text)):
            with suppress(MemlaneError):  # one may have been erased meanwhile
                await memlane.report_use(tuple(used[: limits.HITS]))
        return ChatReply(
            thread=scene.thread,
            turn=turn.id if turn else None,
            text=exchange.text,
            recalled=recalled,
            tools=tuple(exchange.called),
            waiting=tuple(exchange.waiting.values()),
            cut_short=exchange.cut_short,
            position=position,
        )
