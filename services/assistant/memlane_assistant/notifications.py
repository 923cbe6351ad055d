"""Reaching the owner when they have not asked: in Discord, or else in their latest chat."""

from typing import TYPE_CHECKING

from memlane import Memlane
from memlane_assistant import threads
from memlane_assistant.transcript import new_turn
from memlane_schemas.actions import CHAT_SOURCE, UNPROMPTED, ChatReply, new_thread

if TYPE_CHECKING:
    from memlane_assistant.discord.channel import Channel


class Notifier:
    def __init__(self, space: str, channel: "Channel | None") -> None:
        self._channels = {space: channel} if channel else {}

    def problems(self) -> list[str]:
        return [channel.problem for channel in self._channels.values() if channel.problem]

    async def thread(self, memlane: Memlane) -> str:
        if memlane.space in self._channels:
            return threads.DISCORD
        latest = (await memlane.list_threads(source=CHAT_SOURCE, limit=1)).threads
        return latest[0].thread if latest else new_thread()

    async def tell(self, memlane: Memlane, text: str) -> None:
        turn = new_turn("assistant", text)
        turn = turn.model_copy(update={"id": UNPROMPTED + turn.id})
        await threads.record(memlane, await self.thread(memlane), turn)
        if channel := self._channels.get(memlane.space):
            channel.say(turn.text)

    def relay(self, space: str, reply: ChatReply) -> None:
        """Send Discord the answers of its own thread, and every call that waits for approval."""
        if channel := self._channels.get(space):
            if reply.thread == threads.DISCORD:
                channel.say("\n\n".join(filter(None, (reply.text, reply.cut_short))))
            for action in reply.waiting:
                channel.ask(action)
