"""The owner's Discord channel. Importing this needs the `discord` extra."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

import aiohttp
import discord
import structlog
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from memlane import Memlane
from memlane.errors import InvalidRequest, MemlaneError
from memlane_assistant.discord.messages import question, split
from memlane_assistant.settings import AssistantSettings
from memlane_core.runtime.retry import Result, retry
from memlane_core.transport.leases import Leases
from memlane_schemas.actions import WaitingAction

logger = structlog.get_logger()
_FAILURES = (discord.DiscordException, aiohttp.ClientError, OSError)
_LEASE = "discord"
_LONGEST_PAUSE = 300


def _buttons(action_id: str) -> discord.ui.View:
    """Make the buttons for an action.

    Each names the action, so that it still works after a restart.
    """
    view = discord.ui.View(timeout=None)
    for label, style in (("Approve", discord.ButtonStyle.green), ("Deny", discord.ButtonStyle.red)):
        view.add_item(discord.ui.Button(label=label, style=style, custom_id=f"{label}:{action_id}"))
    view.stop()  # Otherwise discord.py would keep the view in memory, to dispatch clicks to it.
    return view


class Channel:
    """Any replica can post. One at a time listens, so that a message is answered once."""

    def __init__(self, settings: AssistantSettings, memlane: Memlane) -> None:
        if not (settings.discord_token and settings.discord_owner and settings.discord_channel):
            raise InvalidRequest(
                "Discord needs MEMLANE_DISCORD_TOKEN, MEMLANE_DISCORD_OWNER and "
                "MEMLANE_DISCORD_CHANNEL."
            )
        self._token = settings.discord_token
        self._owner = settings.discord_owner
        self._id = settings.discord_channel
        self._memlane = memlane
        self._outbox: asyncio.Queue[tuple[list[str], str | None]] = asyncio.Queue()
        self._elsewhere = bool(settings.discord_api_base)
        self.problem: str | None = None
        if settings.discord_api_base:
            Route.BASE = settings.discord_api_base.rstrip("/")

    def say(self, text: str) -> None:
        self._outbox.put_nowait((split(text), None))

    def ask(self, action: WaitingAction) -> None:
        self._outbox.put_nowait((question(action), action.id))

    def _client(self) -> discord.Client:
        intents = discord.Intents(messages=True, message_content=True, guilds=True)
        nobody = discord.AllowedMentions.none()
        return discord.Client(intents=intents, allowed_mentions=nobody, max_messages=None)

    def _report(self, error: BaseException) -> None:
        self.problem = f"Discord is not usable: {error}"[:300]
        logger.warning("discord failed", reason=self.problem)

    async def _retry(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        return await retry(attempt, on=_FAILURES, longest_pause=_LONGEST_PAUSE, report=self._report)

    async def _log_in(self) -> discord.Client:
        """A client whose login has failed cannot be used again, so each attempt makes its own."""
        client = self._client()
        try:
            await client.login(self._token)
        except BaseException:
            await client.close()
            raise
        return client

    async def post(self) -> None:
        """Send in order. Buttons come with the last part, once the whole call has been shown."""
        parts, action_id = await self._outbox.get()
        async with AsyncExitStack() as held:
            client = await self._retry(self._log_in)
            held.push_async_callback(client.close)
            while True:
                for number, part in enumerate(parts, 1):
                    buttons_for = action_id if number == len(parts) else None
                    if not await self._retry(partial(self._send, client, part, buttons_for)):
                        break
                parts, action_id = await self._outbox.get()

    async def _send(self, client: discord.Client, text: str, action_id: str | None) -> bool:
        """Send a message, and return False if Discord refuses its text."""
        buttons: dict[str, Any] = {"view": _buttons(action_id)} if action_id else {}
        channel = client.get_partial_messageable(self._id)
        try:
            # A preview would make Discord fetch any address that a model writes.
            await channel.send(text, suppress_embeds=True, **buttons)
        except discord.HTTPException as error:
            if error.status != 400:
                raise
            self._report(error)
            return False
        self.problem = None
        return True

    async def listen(self, leases: Leases, answer: Callable[[str], Awaitable[object]]) -> None:
        async def take_turn() -> None:
            if await leases.take(_LEASE):
                await self._listen(leases, answer)
            else:
                await asyncio.sleep(2)

        while True:
            await self._retry(take_turn)

    async def _listen(self, leases: Leases, answer: Callable[[str], Awaitable[object]]) -> None:
        client = self._client()

        @client.event
        async def on_message(message: discord.Message) -> None:
            if (message.author.id, message.channel.id) == (self._owner, self._id):
                await self._hear(message, answer)

        @client.event
        async def on_interaction(interaction: discord.Interaction) -> None:
            await self._click(interaction)

        async with client:
            await client.login(self._token)
            # discord.py does not ask where the gateway is, and has no setting for it.
            if self._elsewhere:
                DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(
                    (await client.http.get_bot_gateway())[1]
                )
            self.problem = None
            work = [
                asyncio.create_task(client.connect()),
                asyncio.create_task(leases.keep(_LEASE)),
            ]
            try:
                for ended in (await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED))[0]:
                    ended.result()
            finally:
                for task in work:
                    task.cancel()

    async def _hear(
        self, message: discord.Message, answer: Callable[[str], Awaitable[object]]
    ) -> None:
        if message.is_system():
            return
        if not message.content.strip():
            self.say("I can read only text.")
            return

        async def show_typing() -> None:
            with suppress(*_FAILURES):
                async with message.channel.typing():
                    await asyncio.Future()

        typing = asyncio.create_task(show_typing())
        try:
            await answer(message.content)
        except MemlaneError as error:
            self.say(error.sentence)
        finally:
            typing.cancel()

    async def _click(self, interaction: discord.Interaction) -> None:
        label, _, action_id = str(dict(interaction.data or ()).get("custom_id")).partition(":")
        verdict = {"Approve": self._memlane.approve, "Deny": self._memlane.reject}.get(label)
        if verdict is None:
            return
        if interaction.user.id != self._owner:
            await interaction.response.send_message("Only the owner decides.", ephemeral=True)
            return
        # Discord wants an answer within three seconds, which a commit may not meet.
        await interaction.response.defer()
        try:
            await verdict(action_id)
        except MemlaneError as error:
            self.say(error.sentence)
        else:
            await interaction.edit_original_response(view=None)
            self.say("Approved." if label == "Approve" else "Denied.")
