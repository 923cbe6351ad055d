"""Plain input and output, for a pipe: answers go to stdout, and all else to stderr."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

from memlane_cli.render import output
from memlane_core.text.quoting import for_terminal
from memlane_schemas.actions import ChatPiece, ChatReply


class Screen:
    attended = False
    """Whether a person is typing."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json = as_json
        self._written = ""

    async def lines(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def read() -> None:
            with (
                open(
                    sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False
                ) as f,
                suppress(RuntimeError),  # The chat ended first.
            ):
                for line in f:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
                loop.call_soon_threadsafe(lines.put_nowait, None)

        # The thread is a daemon, so that a pipe that stays open does not hold up the exit.
        threading.Thread(target=read, daemon=True).start()
        while (line := await lines.get()) is not None:
            yield line

    @contextmanager
    def answering(self, stop: Callable[[], None]) -> Iterator[None]:
        self._written = ""
        try:
            yield
        finally:
            if self._written:
                print(flush=True)

    def piece(self, piece: ChatPiece) -> None:
        if piece.kind == "text" and not self.as_json:
            self._written += piece.text
            print(for_terminal(piece.text), end="", flush=True)

    def whole(self, reply: ChatReply) -> None:
        """Show the final reply, including whatever its streamed pieces have lost on the way."""
        if self.as_json:
            output.say_json(reply.model_dump_json())
        elif reply.text != self._written:
            lost = not reply.text.startswith(self._written)
            rest = f"\n{reply.text}" if lost else reply.text.removeprefix(self._written)
            self.piece(ChatPiece(kind="text", text=rest))

    def message(self, text: str) -> None:
        """Show something that the assistant says outside an answer."""
        (output.note if self.as_json else output.say)(text)
        sys.stdout.flush()

    def note(self, text: str) -> None:
        output.note(text)
