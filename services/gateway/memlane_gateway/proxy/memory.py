"""The proxy's use of memory. Whatever fails here, the conversation goes on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

import nats.errors
import structlog

from memlane.client import Memlane
from memlane.errors import MemlaneError
from memlane.home import Home
from memlane_core.capture import spool
from memlane_core.capture.exchanges import Chat, turn_id
from memlane_core.capture.turn_text import fitted
from memlane_gateway.metrics import timed
from memlane_gateway.proxy.messages import Exchange
from memlane_gateway.proxy.threads import Place, Places, new_place
from memlane_gateway.proxy.transcript import Transcript
from memlane_gateway.settings import GatewaySettings
from memlane_schemas import limits

logger = structlog.get_logger()
_TOOL_ROUND_SECONDS = 300


@dataclass
class Visit:
    """One request's dealings with memory."""

    memlane: Memlane
    chat: Chat
    exchange: Exchange
    project: str | None
    place: Place = field(init=False)
    keys: list[str] = field(default_factory=list)
    is_placed: bool = False
    """If not, NATS did not answer, and the exchange goes to the spool without a second wait."""
    recalled: tuple[str, str] | None = None
    """The stable text and the rest, or None if memory did not answer."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __post_init__(self) -> None:
        self.place = new_place(self.chat, self.exchange)


class Memory:
    def __init__(self, places: Places, home: Home, settings: GatewaySettings) -> None:
        self._places = places
        self._home = home
        self._settings = settings
        self._in_tool_round: dict[tuple[Chat, str | None, int], tuple[str, str]] = {}

    @asynccontextmanager
    async def _trying(self, step: str) -> AsyncIterator[None]:
        try:
            with timed(step):
                async with asyncio.timeout(self._settings.proxy_deadline):
                    yield
        except (MemlaneError, TimeoutError, nats.errors.Error) as error:
            logger.warning("chat went on without memory", step=step, error=type(error).__name__)

    async def _place(self, visit: Visit) -> None:
        async with self._trying("chat_place"):
            found = await self._places.find(visit.chat, visit.exchange, visit.place)
            (visit.place, visit.keys), visit.is_placed = found, True

    async def _ask(self, visit: Visit, in_prompt: str | None) -> None:
        async with self._trying("chat_recall"):
            context = await visit.memlane.context(
                visit.exchange.text[: limits.QUERY_CHARACTERS // 2],
                budget=self._settings.proxy_budget,
                project=visit.project,
                exclude_thread=in_prompt,
                wait=0,  # what has no vector yet is found by keyword
            )
            visit.recalled = context.stable, context.text.removeprefix(context.stable).strip()

    async def recall(self, visit: Visit) -> None:
        exchange = visit.exchange
        if not visit.memlane.connection.is_connected:
            return
        if exchange.uses_tools and (held := self._in_tool_round.get(_round(visit))):
            visit.recalled = held
            await self._place(visit)
            return
        # Recall does not wait for the bookmarks, and is asked again if they name another thread.
        guess = _in_prompt(exchange, self._places.expected(visit.chat, exchange) or visit.place)
        await asyncio.gather(self._ask(visit, guess), self._place(visit))
        if visit.recalled and visit.is_placed and _in_prompt(exchange, visit.place) != guess:
            await self._ask(visit, _in_prompt(exchange, visit.place))

    def hold(self, visit: Visit) -> None:
        """Give the same recall when the tool's result comes, so that the prompt cache matches."""
        held, key = self._in_tool_round, _round(visit)
        if visit.recalled and key not in held:
            held[key] = visit.recalled
            asyncio.get_running_loop().call_later(_TOOL_ROUND_SECONDS, held.pop, key, None)

    async def keep(self, visit: Visit, answer: Transcript) -> None:
        exchange, place = visit.exchange, visit.place
        speaker = exchange.speaker and fitted(exchange.speaker)["text"][: limits.NAME_CHARACTERS]
        asked = {"role": "user", "speaker": speaker, "at": visit.at.isoformat()}
        given = {"role": "assistant", "at": datetime.now(UTC).isoformat()}
        turns = [
            {"id": turn_id(place.id, "user")} | asked | fitted(exchange.text),
            {"id": turn_id(place.id, "assistant")} | given | fitted(answer.text, answer.is_partial),
        ]
        event = {
            "thread": place.thread,
            "turns": [turn for turn in turns if turn["text"]],
            "project": visit.project,
            "source": "memlane-proxy",
        }
        position = None
        if visit.is_placed and visit.memlane.connection.is_connected:
            async with self._trying("chat_record"):
                position = await visit.memlane.record(**event)  # type: ignore[arg-type]
                await self._places.keep(visit.chat, exchange, answer.text, place, visit.keys)
        if position is None:
            await asyncio.to_thread(spool.add, self._home, visit.chat.space, event)


def _in_prompt(exchange: Exchange, place: Place) -> str | None:
    """Once the client has trimmed its history, the thread itself is worth recalling."""
    return place.thread if exchange.depth >= place.depth else None


def _round(visit: Visit) -> tuple[Chat, str | None, int]:
    exchange = visit.exchange
    return visit.chat, visit.project, hash((exchange.earlier, exchange.text))
