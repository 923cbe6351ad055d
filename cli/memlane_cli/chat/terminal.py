"""Input and output for a person: line editing, and Markdown that is drawn as it arrives."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from memlane_cli.chat.conversation import COMMANDS
from memlane_cli.chat.screen import Screen
from memlane_core.text.quoting import for_terminal
from memlane_schemas.actions import ChatPiece, ChatReply


def _markdown(text: str) -> Markdown:
    # Addresses are written out, so that a link cannot hide where it leads.
    drawn = Markdown(for_terminal(text), hyperlinks=False)
    # rich leaves out whatever looks like HTML, such as the <T> of List<T>.
    for block in drawn.parsed:
        for token in (block, *(block.children or ())):
            token.type = {"html_inline": "text", "html_block": "code_block"}.get(
                token.type, token.type
            )
    return drawn


class Terminal(Screen):
    attended = True

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(force_terminal=True)
        self._spinner = Spinner("dots", style="dim")
        self._heard = self._unprinted = ""

    async def lines(self) -> AsyncIterator[str]:
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        commands = WordCompleter([f"/{name}" for name in COMMANDS], sentence=True)
        session = PromptSession[str](
            [("bold", "> ")],
            key_bindings=keys,
            completer=commands,
            complete_while_typing=False,
            reserve_space_for_menu=0,
        )
        while True:
            try:
                with patch_stdout(raw=True):
                    line = await session.prompt_async()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield line

    def _draft(self) -> RenderableType:
        """Render the end of the answer so far. What scrolls off the top could not be redrawn."""
        lines = self._console.render_lines(_markdown(self._unprinted), pad=False)
        shown = lines[-max(self._console.height - 3, 1) :]
        return Group(SegmentLines(shown, new_lines=True), self._spinner)

    @contextmanager
    def answering(self, stop: Callable[[], None]) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        self._heard = ""

        def interrupt() -> None:
            loop.remove_signal_handler(signal.SIGINT)  # A second Ctrl-C then leaves the chat.
            stop()

        loop.add_signal_handler(signal.SIGINT, interrupt)
        try:
            with Live(
                console=self._console,
                get_renderable=self._draft,
                refresh_per_second=12,
                transient=True,
            ):
                yield
        finally:
            loop.remove_signal_handler(signal.SIGINT)
            self._print()
            self._console.print()

    def _print(self) -> None:
        text, self._unprinted = self._unprinted, ""
        if text.strip():
            self._console.print(_markdown(text))

    def piece(self, piece: ChatPiece) -> None:
        if piece.kind == "text":
            self._heard += piece.text
            self._unprinted += piece.text
        else:
            self._print()
            self._console.print(Text(for_terminal(f"· {piece.text}"), style="dim"))

    def whole(self, reply: ChatReply) -> None:
        if reply.text != self._heard:
            self._unprinted = reply.text

    def message(self, text: str) -> None:
        self._console.print(_markdown(text), "")

    def note(self, text: str) -> None:
        self._console.print(Text(for_terminal(text), style="cyan"), soft_wrap=True)
