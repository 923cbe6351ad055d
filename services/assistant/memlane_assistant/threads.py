"""Reading and recording the threads that the assistant speaks in."""

from memlane import Memlane
from memlane.errors import NotFound
from memlane_assistant.thread_locks import confirm_held
from memlane_assistant.transcript import PAGE
from memlane_schemas.actions import CHAT_SOURCE, STANDING_SOURCE, WAKE_UPS
from memlane_schemas.turns import ThreadSummarised, Turn, TurnView

JOURNAL = "assistant-journal"
DISCORD = "assistant-discord"
_TITLES = {WAKE_UPS: "Wake-ups", JOURNAL: "Journal", DISCORD: "Discord"}


async def record(memlane: Memlane, thread: str, *turns: Turn, title: str | None = None) -> int:
    await confirm_held()
    source = STANDING_SOURCE if thread in _TITLES else CHAT_SOURCE
    return await memlane.record(thread, turns, source=source, title=_TITLES.get(thread, title))


async def read(memlane: Memlane, thread: str) -> tuple[list[TurnView], ThreadSummarised | None]:
    """Return the thread's latest turns and its summary."""
    try:
        page = await memlane.read_thread(thread, latest=True, limit=PAGE)
    except NotFound:
        return [], None
    turns = list(page.turns)
    while page.next:
        page = await memlane.read_thread(thread, cursor=page.next, limit=PAGE)
        turns += page.turns
    return turns, page.summary
