"""Runs one chat: its thread, its slash commands, and the messages that arrive unasked."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats.aio.msg import Msg
from pydantic import ValidationError

from memlane import Memlane
from memlane.errors import InvalidRequest, MemlaneError, NotFound
from memlane_cli.chat.host import AssistantHost
from memlane_cli.chat.screen import Screen
from memlane_cli.render import hits, memories, output
from memlane_core.base import times
from memlane_core.base.batches import pages
from memlane_schemas import subjects
from memlane_schemas.actions import (
    CHAT_SOURCE,
    UNPROMPTED,
    ChatPiece,
    ChatReply,
    WaitingAction,
    new_thread,
)
from memlane_schemas.events import TurnsRecorded
from memlane_schemas.recall import Recalled

COMMANDS = {
    "new": ("[title]", "Start a new thread."),
    "resume": ("[id]", "Go to a thread, or list the latest."),
    "memories": ("[words]", "List the latest memories, or search them."),
    "why": ("", "Show what was recalled for the last answer."),
    "tools": ("", "List the assistant's tools."),
    "approve": ("[id]", "Let a waiting action run."),
    "deny": ("[id] [reason]", "Refuse it."),
    "help": ("", "Show this."),
    "exit": ("", "Leave. So does Ctrl-D."),
}
_COMMAND = re.compile(r"/([A-Za-z]+)(?:[ \t]+(.*))?")
_ACTION_ID = re.compile(r"[0-9a-f]{12}")
_RECAP_TURNS = 4


class ChatSession:
    def __init__(self, memlane: Memlane, host: AssistantHost, screen: Screen) -> None:
        self._memlane = memlane
        self._host = host
        self._screen = screen
        self._thread = new_thread()
        self._title: str | None = None
        self._last: ChatReply | None = None
        self._failed = False
        # The ids of the turns and actions that have been shown.
        self._shown: set[str | None] = set()
        self._busy = asyncio.Lock()
        self._background: set[asyncio.Task[None]] = set()
        memlane.listener = lambda piece: screen.piece(ChatPiece.model_validate_json(piece))

    async def hold(self, thread: str | None, new: bool) -> int:
        """Chat until the input ends, and return the exit status.

        For a pipe that is 1 if any line failed.
        """
        await self._memlane.connection.subscribe(
            subjects.turns(self._memlane.space), cb=self._overhear
        )
        self._start(self._greet())
        async with self._busy:
            await self._open(thread, new)
        async for line in self._screen.lines():
            async with self._busy:
                try:
                    if not await self._take(line.strip()):
                        break
                except MemlaneError as error:
                    self._fail(error.sentence)
        return int(self._failed and not self._screen.attended)

    def _start(self, work: Awaitable[object]) -> None:
        async def quietly() -> None:
            with suppress(MemlaneError):  # The next message meets the same failure and reports it.
                await work

        task = asyncio.create_task(quietly())
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def _fail(self, reason: str) -> None:
        self._failed = True
        self._screen.note(reason)

    async def _greet(self) -> None:
        """Show the assistant's problems.

        Asking also makes it load litellm while the owner is still typing.
        """
        for problem in (await self._memlane.describe_assistant()).problems:
            self._screen.note(problem)

    async def _open(self, thread: str | None, new: bool) -> None:
        if self._screen.attended:
            self._screen.note("/help lists the commands. Ctrl-C stops an answer; Ctrl-D leaves.")
        if not thread and not new:
            latest = (await self._memlane.list_threads(source=CHAT_SOURCE, limit=1)).threads
            thread = latest[0].thread if latest else None
        if thread:
            self._thread = thread
            with suppress(NotFound):  # --thread may name a new thread.
                await self._resume(thread)
        await self._show_waiting()

    async def _take(self, line: str) -> bool:
        """Handle one line of input. Returns False when it is time to leave."""
        if not (command := _COMMAND.fullmatch(line)):
            if line:
                await self._answer(lambda m: m.chat(line, thread=self._thread, title=self._title))
                self._title = None
            return True
        name, rest = command[1].lower(), command[2] or ""
        if name in ("exit", "quit"):
            return False
        if name not in COMMANDS:
            raise InvalidRequest(f"There is no command /{name}; /help lists them.")
        await getattr(self, f"_{name}")(rest)
        return True

    async def _answer(
        self, ask: Callable[[Memlane], Awaitable[ChatReply]], thread: str | None = None
    ) -> None:
        def stop() -> None:
            self._start(self._memlane.stop_chat(thread or self._thread))

        with self._screen.answering(stop):
            self._last = reply = await self._host.ask(ask)
            self._screen.whole(reply)
        self._shown.add(reply.turn)
        if reply.cut_short:
            self._fail(reply.cut_short)
        for action in reply.waiting:
            self._put(action)

    def _put(self, action: WaitingAction) -> None:
        self._shown.add(action.id)
        self._screen.note(
            f"The assistant asks to run:\n{action.spelt_out()}\n/approve {action.id} or "
            f"/deny {action.id} [reason], by {action.expires_at.astimezone():%a %H:%M}."
        )

    async def _waiting(self) -> list[WaitingAction]:
        listing = pages(self._memlane.list_proposals, limit=1_000)
        proposals = [proposal async for page in listing for proposal in page.proposals]
        actions = (WaitingAction(id=p.id, **dict(p.action)) for p in proposals if p.action)
        return [action for action in actions if action.expires_at > times.now()]

    async def _show_waiting(self) -> None:
        for action in await self._waiting():
            if action.id not in self._shown:
                self._put(action)

    async def _overhear(self, message: Msg) -> None:
        """Show the messages that the assistant sends without being asked in this chat."""
        with suppress(ValidationError, MemlaneError):
            said = TurnsRecorded.model_validate_json(message.data).data
            async with self._busy:
                for turn in said.turns:
                    ours = said.thread == self._thread or turn.id.startswith(UNPROMPTED)
                    spoken = turn.role == "assistant" and not turn.synthetic
                    if ours and spoken and turn.id not in self._shown:
                        self._shown.add(turn.id)
                        self._screen.message(turn.text)
                    elif turn.role == "tool" and turn.synthetic:
                        await self._show_waiting()

    async def _new(self, title: str) -> None:
        self._thread, self._title = new_thread(), title or None
        self._screen.note(f"New thread: {title or self._thread}")

    async def _resume(self, thread: str) -> None:
        if not thread:
            found = (await self._memlane.list_threads(source=CHAT_SOURCE, limit=20)).threads
            rows = ((each.thread, each.last_at, each.turns, each.title) for each in found)
            output.table(("Id", "Last", "Turns", "Title"), rows, empty="No threads yet.")
            return
        page = await self._memlane.read_thread(thread, latest=True)
        self._thread, self._title = thread, None
        self._screen.note(f"Resumed {page.thread.title or thread}")
        spoken = [turn for turn in page.turns if not turn.synthetic and self._screen.attended]
        for turn in spoken[-_RECAP_TURNS:]:
            if turn.role == "assistant":
                self._screen.message(turn.text)
            else:
                self._screen.note(f"> {output.shorten(turn.text)}")

    async def _memories(self, words: str) -> None:
        if words:
            found = await self._memlane.recall(words, types=("memory",))
            output.show(found, self._screen.as_json, hits.describe)
        else:
            page = await self._memlane.list_memories(limit=30)
            latest = page.model_copy(update={"next": None})
            output.show(latest, self._screen.as_json, memories.describe_page)

    async def _why(self, _: str) -> None:
        if self._last is None:
            raise InvalidRequest("Nothing has been answered since this chat started.")
        found = Recalled(hits=self._last.recalled, position=self._last.position, complete=True)
        output.show(found, self._screen.as_json, hits.describe)

    async def _tools(self, _: str) -> None:
        about = await self._host.ask(lambda memlane: memlane.describe_assistant())
        rows = [
            (tool.name, "asks first" * tool.needs_approval, output.shorten(tool.description, 70))
            for tool in about.tools
        ]
        output.show(about, self._screen.as_json, lambda _: output.table(("", "", ""), rows))

    async def _approve(self, rest: str) -> None:
        await self._decide(rest, approve=True)

    async def _deny(self, rest: str) -> None:
        await self._decide(rest, approve=False)

    async def _decide(self, rest: str, approve: bool) -> None:
        waiting = {action.id: action for action in await self._waiting()}
        action_id, _, reason = rest.partition(" ")
        if not _ACTION_ID.fullmatch(action_id):
            shown = [id for id in waiting if id in self._shown]
            # Piped text was written before the action had an id, so it cannot approve one.
            unnamed = self._screen.attended and not rest if approve else True
            if len(shown) != 1 or not unnamed:
                known = ", ".join(waiting)
                raise InvalidRequest(f"Give the id: {known}" if known else "No action is waiting.")
            action_id, reason = shown[0], rest
        why = reason.strip() or None
        await self._answer(
            lambda memlane: memlane.answer_action(action_id, approve=approve, reason=why),
            waiting[action_id].thread if action_id in waiting else None,
        )

    async def _help(self, _: str) -> None:
        lines = (f"{f'/{name} {takes}':22}{does}" for name, (takes, does) in COMMANDS.items())
        self._screen.note("\n".join([*lines, "Alt-Enter starts a new line."]))
