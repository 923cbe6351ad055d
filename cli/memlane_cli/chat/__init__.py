"""`memlane chat`: a front end to the assistant worker."""

import asyncio
import sys

from memlane import Memlane
from memlane.errors import Unavailable
from memlane.home import Home
from memlane_cli.chat.conversation import ChatSession
from memlane_cli.chat.host import AssistantHost, no_model
from memlane_cli.chat.screen import Screen
from memlane_core.config.settings import Settings


def _screen(as_json: bool) -> Screen:
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return Screen(as_json)
    from memlane_cli.chat.terminal import Terminal

    return Terminal()


def run(space: str | None, thread: str | None, new: bool, as_json: bool) -> int:
    """Run the chat, and return its exit status."""
    home = Home.from_environment()
    settings = Settings.load(home)

    async def connected() -> int:
        try:
            memlane = await Memlane.connect(space=space)
        except Unavailable as error:
            raise error if settings.model else no_model(f"{error} ") from None
        async with memlane, AssistantHost(memlane, home, settings) as host:
            return await ChatSession(memlane, host, _screen(as_json)).hold(thread, new)

    return asyncio.run(connected())
