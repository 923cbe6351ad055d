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
from memlane_assistant.agent_loop import (
    AgentDependencies,
    AgentLoop,
    LoopLimits,
    Stream,
    discard_piece,
)
from memlane_assistant.compaction import compact
from memlane_assistant.notifications import Notifier
from memlane_assistant.settings import AssistantSettings
from memlane_assistant.thread_locks import token
from memlane_assistant.tools import Tool
from memlane_assistant.tools.memory import memory_tools
from memlane_assistant.tools.own import journal_tool, message_tool, reminder_tools
from memlane_core.base import times
from memlane_core.base.times import stored_zone
from memlane_core.llm.providers import Message
from memlane_core.text.tokens import cut_to_tokens
from memlane_schemas import limits
from memlane_schemas.actions import WAKE_UPS, ChatPiece, ChatReply
from memlane_schemas.recall import Hit
from memlane_schemas.turns import Turn, TurnRef, TurnView

_WAKE_HISTORY_TOKENS = 1_500
_TITLE_TOKENS = 14


@dataclass
class PromptInputs:
    """What the model is to see.

    `said` is the turn that it answers, or None if it continues after an action.
    """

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
    """The messages that it has sent the owner during a wake-up."""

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
        """Return a text's sources: the latest turn, and an earlier one that has its words."""
        latest = self.said or self.turns[-1]
        closest = transcript.closest(text, [latest, *self.turns]) or latest
        return [TurnRef(thread=self.thread, id=id) for id in dict.fromkeys([closest.id, latest.id])]


def stop_subject(space: str, thread: str) -> str:
    return f"memlane.internal.stop.{token(space, thread)}"


@asynccontextmanager
async def _until_stopped(agent_loop: AgentLoop) -> AsyncIterator[None]:
    """Stop the loop when any replica is asked to stop this thread's answer."""
    scope, memlane = asyncio.timeout(None), agent_loop.memlane

    async def stop(_: Msg) -> None:
        with suppress(RuntimeError):  # The answer has just ended.
            scope.reschedule(0)

    subject = stop_subject(memlane.space, agent_loop.thread)
    listening = await memlane.connection.subscribe(subject, cb=stop)
    try:
        async with scope:
            yield
    except TimeoutError:
        if not scope.expired():
            raise
        agent_loop.cut_short = "The owner stopped it."
    finally:
        await listening.unsubscribe()


class Assistant:
    """Answers in a thread. The caller must hold the thread's lock."""

    def __init__(
        self, settings: AssistantSettings, dependencies: AgentDependencies, notifier: Notifier
    ) -> None:
        self._settings = settings
        self._dependencies = dependencies
        self._notifier = notifier

    def own_tools(self, inputs: PromptInputs) -> dict[str, Tool]:
        memlane = inputs.memlane
        tools = [
            *memory_tools(memlane, inputs.origins, inputs.recalled, inputs.alone),
            *reminder_tools(memlane, inputs.thread, inputs.zone, inputs.alone),
            journal_tool(memlane),
        ]
        if inputs.alone:
            tools.append(message_tool(partial(self._notifier.tell, memlane), inputs.sent))
        return {tool.name: tool for tool in tools}

    async def answer(
        self,
        inputs: PromptInputs,
        stream: Stream = discard_piece,
        *,
        query: str = "",
        title: str | None = None,
    ) -> ChatReply:
        inputs.memlane = inputs.memlane.answering(times.now())
        settings, memlane = self._settings, inputs.memlane
        unsummarised = await self._set(inputs, query)
        if inputs.said and not (title or inputs.turns or unsummarised):
            title = cut_to_tokens(" ".join(inputs.said.text[:200].split()), _TITLE_TOKENS)
        # The turn is recorded after recall, which would wait for its vector, and while the model is
        # asked.
        kept = asyncio.create_task(
            threads.record(memlane, inputs.thread, *filter(None, [inputs.said]), title=title)
        )
        loop_limits = LoopLimits("chat", settings.assistant_steps)
        if inputs.alone:
            loop_limits = LoopLimits(
                "wake", settings.assistant_wake_steps, settings.assistant_wake_tokens
            )
        own = self.own_tools(inputs)
        agent_loop = AgentLoop(
            self._dependencies, memlane, inputs.thread, loop_limits, own, stream=stream, after=kept
        )
        async with _until_stopped(agent_loop):
            agent_loop.outside = await self._dependencies.toolbox.tools()
            if unsummarised:
                await stream(ChatPiece(kind="tool", text="summarise_thread"))
                await self._compact(inputs, unsummarised)
            await agent_loop.run(inputs.messages())
        if not (
            inputs.alone or agent_loop.text.strip() or agent_loop.called or agent_loop.cut_short
        ):
            agent_loop.cut_short = "The model gave an empty answer."
        await kept
        reply = await self._conclude(inputs, agent_loop)
        self._notifier.relay(memlane.space, reply)
        return reply

    async def _set(self, inputs: PromptInputs, query: str) -> Sequence[TurnView]:
        """Fill in the prompt's inputs, and return the turns that are due to be summarised."""
        memlane = inputs.memlane
        (turns, summary), blocks, space = await asyncio.gather(
            threads.read(memlane, inputs.thread),
            # The blocks have a budget of their own, so that nothing can crowd them out.
            memlane.context("", budget=limits.CONTEXT_TOKENS, wait=0),
            memlane.describe(),
        )
        if inputs.alone:
            inputs.turns = transcript.tail(turns, _WAKE_HISTORY_TOKENS) or turns[-1:]
            unsummarised: Sequence[TurnView] = ()
        else:
            tokens = self._settings.assistant_thread_tokens
            through = summary.through if summary else None
            unsummarised, inputs.turns = transcript.split(turns, through, tokens)
        whole = not inputs.alone and len(inputs.turns) == len(turns)
        inputs.summary = summary.text if summary and not (whole or inputs.alone) else None
        found = await memlane.context(
            query[: limits.QUERY_CHARACTERS],
            budget=self._settings.assistant_recall_tokens,
            blocks=False,
            thread=await self._notifier.thread(memlane) if inputs.alone else None,
            exclude_thread=inputs.thread if whole else None,
        )
        inputs.blocks, inputs.zone = blocks.stable, stored_zone(space.timezone)
        inputs.recalled_text = found.text
        inputs.recalled += found.hits
        return unsummarised

    async def _compact(self, inputs: PromptInputs, turns: Sequence[TurnView]) -> None:
        tokens = self._settings.assistant_thread_tokens
        summary = await compact(
            self._dependencies, inputs.memlane, turns, inputs.blocks, inputs.summary, tokens
        )
        if summary:
            inputs.summary = summary
        else:  # Summarising is tried again at the next message.
            inputs.turns = transcript.tail([*turns, *inputs.turns], tokens) or inputs.turns

    async def _conclude(self, inputs: PromptInputs, agent_loop: AgentLoop) -> ChatReply:
        memlane, turn = inputs.memlane, None
        if agent_loop.text.strip():
            text = agent_loop.text[: limits.TURN_BYTES // 4]
            cut = agent_loop.cut_short or (None if text == agent_loop.text else "It was too long.")
            turn = transcript.new_turn("assistant", text, synthetic=inputs.alone, cut_short=cut)
        position = await threads.record(memlane, inputs.thread, *filter(None, [turn]))
        recalled = tuple({(hit.thread, hit.id): hit for hit in inputs.recalled}.values())
        asked = inputs.said.text if inputs.said else ""
        if not inputs.alone and (used := transcript.used(recalled, asked, agent_loop.text)):
            with suppress(MemlaneError):  # One of them may have been erased meanwhile.
                await memlane.report_use(tuple(used[: limits.HITS]))
        return ChatReply(
            thread=inputs.thread,
            turn=turn.id if turn else None,
            text=agent_loop.text,
            recalled=recalled,
            tools=tuple(agent_loop.called),
            waiting=tuple(agent_loop.waiting.values()),
            cut_short=agent_loop.cut_short,
            position=position,
        )
