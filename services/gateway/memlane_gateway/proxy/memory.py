"""The proxy's use of memory. Whatever fails here, the conversation goes on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

import nats.errors
import structlog

from memlane.client import Memlane
from memlane.errors import Forbidden, MemlaneError
from memlane.home import Home
from memlane_core.capture import spool
from memlane_core.capture.exchanges import Chat, hashed, turn_id
from memlane_core.capture.turn_text import fitted
from memlane_core.domain import copies
from memlane_gateway.metrics import timed
from memlane_gateway.proxy.messages import PendingExchange
from memlane_gateway.proxy.threads import ThreadMatcher, ThreadPosition, new_place
from memlane_gateway.proxy.transcript import Transcript
from memlane_gateway.settings import GatewaySettings
from memlane_schemas import limits

logger = structlog.get_logger()
_TOOL_ROUND_SECONDS = 300


@dataclass
class ProxyCall:
    """One request's dealings with memory."""

    memlane: Memlane
    chat: Chat
    exchange: PendingExchange
    project: str | None
    also: tuple[str, ...]
    place: ThreadPosition = field(init=False)
    keys: list[str] = field(default_factory=list)
    is_placed: bool = False
    """If not, NATS did not answer, and the exchange goes to the spool without a second wait."""
    recalled: tuple[str, str] | None = None
    """The stable text and the rest, or None if memory did not answer."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    begun_at: datetime = field(init=False)
    """When memory was asked. After a tool's result, that was in an earlier request."""

    def __post_init__(self) -> None:
        self.begun_at = self.at
        self.place = new_place(self.chat, self.exchange)


_Held = tuple[tuple[str, str], datetime]


class ProxyMemory:
    def __init__(self, matcher: ThreadMatcher, home: Home, settings: GatewaySettings) -> None:
        self._matcher = matcher
        self._home = home
        self._settings = settings
        self._in_tool_round: dict[tuple[Chat, str | None, int], _Held] = {}

    @asynccontextmanager
    async def _trying(self, step: str) -> AsyncIterator[None]:
        try:
            with timed(step):
                async with asyncio.timeout(self._settings.proxy_deadline):
                    yield
        except Forbidden:  # `X-Memlane-Also` names a space that is not shared.
            raise
        except (MemlaneError, TimeoutError, nats.errors.Error) as error:
            logger.warning("chat went on without memory", step=step, error=type(error).__name__)

    async def _place(self, proxy_call: ProxyCall) -> None:
        async with self._trying("chat_place"):
            found = await self._matcher.find(proxy_call.chat, proxy_call.exchange, proxy_call.place)
            (proxy_call.place, proxy_call.keys), proxy_call.is_placed = found, True

    async def _ask(self, proxy_call: ProxyCall, in_prompt: str | None) -> None:
        async with self._trying("chat_recall"):
            context = await proxy_call.memlane.context(
                proxy_call.exchange.text[: limits.QUERY_CHARACTERS // 2],
                budget=self._settings.proxy_budget,
                project=proxy_call.project,
                also=proxy_call.also,
                exclude_thread=in_prompt,
                wait=0,  # what has no vector yet is found by keyword
            )
            proxy_call.recalled = context.stable, context.text.removeprefix(context.stable).strip()

    async def recall(self, proxy_call: ProxyCall) -> None:
        exchange = proxy_call.exchange
        if not proxy_call.memlane.connection.is_connected:
            return
        if exchange.uses_tools and (held := self._in_tool_round.get(_round(proxy_call))):
            proxy_call.recalled, proxy_call.begun_at = held
            await self._place(proxy_call)
            return
        # Recall does not wait for the bookmarks, and is asked again if they name another thread.
        guess = _in_prompt(
            exchange, self._matcher.expected(proxy_call.chat, exchange) or proxy_call.place
        )
        await asyncio.gather(self._ask(proxy_call, guess), self._place(proxy_call))
        if (
            proxy_call.recalled
            and proxy_call.is_placed
            and _in_prompt(exchange, proxy_call.place) != guess
        ):
            await self._ask(proxy_call, _in_prompt(exchange, proxy_call.place))

    def hold(self, proxy_call: ProxyCall) -> None:
        """Give the same recall when the tool's result comes, so that the prompt cache matches."""
        held, key = self._in_tool_round, _round(proxy_call)
        if proxy_call.recalled and key not in held:
            held[key] = proxy_call.recalled, proxy_call.begun_at
            asyncio.get_running_loop().call_later(_TOOL_ROUND_SECONDS, held.pop, key, None)

    async def keep(self, proxy_call: ProxyCall, answer: Transcript) -> None:
        exchange, place = proxy_call.exchange, proxy_call.place
        speaker = exchange.speaker and fitted(exchange.speaker)["text"][: limits.NAME_CHARACTERS]
        asked = {"role": "user", "speaker": speaker, "at": proxy_call.at.isoformat()}
        given = {"role": "assistant", "at": datetime.now(UTC).isoformat()}
        # The same opening words may be another conversation, whose answer must not replace this.
        is_opening = not (place.depth or proxy_call.chat.whole)
        answer_id = turn_id(hashed(place.id, answer.text) if is_opening else place.id, "assistant")
        turns = [
            {"id": turn_id(place.id, "user")} | asked | fitted(exchange.text),
            {"id": answer_id} | given | fitted(answer.text, answer.is_partial),
        ]
        event = {
            "thread": place.thread,
            "turns": [turn for turn in turns if turn["text"]],
            "project": proxy_call.project,
            "source": copies.PROXY,
            "begun_at": proxy_call.begun_at.isoformat(),
        }
        position = None
        if proxy_call.is_placed and proxy_call.memlane.connection.is_connected:
            async with self._trying("chat_record"):
                position = await proxy_call.memlane.record(**event)  # type: ignore[arg-type]
                await self._matcher.keep(
                    proxy_call.chat, exchange, answer.text, place, proxy_call.keys
                )
        if position is None:
            await asyncio.to_thread(spool.add, self._home, proxy_call.chat.space, event)


def _in_prompt(exchange: PendingExchange, place: ThreadPosition) -> str | None:
    """Return the thread if the request holds all of it, so that recall can leave it out."""
    return place.thread if exchange.depth >= place.depth else None


def _round(proxy_call: ProxyCall) -> tuple[Chat, str | None, int]:
    exchange = proxy_call.exchange
    return proxy_call.chat, proxy_call.project, hash((exchange.earlier, exchange.text))
