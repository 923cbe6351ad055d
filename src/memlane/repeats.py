"""Tells a message that is said again from one that is only sent again.

A message without an id is named `STEM-N`: a hash of its words, and how often they have come up in
the call. That is right for a whole history. A call that holds less of it gets its numbers here.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from itertools import count

from memlane.errors import NotFound, Unavailable
from memlane.redaction import redact_metadata
from memlane_schemas.turns import Thread, Turn, TurnView

IsStored = Callable[[str], Awaitable[bool]]
Read = Callable[..., Awaitable[Thread]]
_SPOKEN = ("user", "assistant")
_COMPARED_TURNS = 100
_READ_SECONDS = 10


def _parts(turn: Turn | TurnView) -> tuple[str, int]:
    stem, _, number = turn.id.rpartition("-")
    return stem, int(number) if number.isdecimal() else 0


def _overlap(given: list[str], stored: list[str]) -> int:
    """Return how many of the given messages lead up to the thread's end."""
    for end in range(len(given), 0, -1):
        if stored and given[max(end - len(stored), 0) : end] == stored[-end:]:
            return end
    return 0


async def _sent_before(
    given: Sequence[Turn], stored: Sequence[TurnView], is_whole: bool, is_stored: IsStored
) -> int:
    """Return how many of the given messages keep their ids, because they are history."""
    ours, theirs = ([_parts(turn)[0] for turn in turns] for turns in (given, stored))
    if len(given) == 1:
        is_retry = ours == theirs[-1:] and redact_metadata(given[0].metadata) == stored[-1].metadata
        return int(is_retry)
    if is_whole and ours == theirs[: len(ours)]:
        return len(given)
    if (overlap := _overlap(ours, theirs)) or len(given) == 2:
        return overlap
    # A history no longer fits the thread's end once a message of it is edited or erased.
    is_history = sum([await is_stored(turn.id) for turn in given[:3]]) > 1
    return len(given) if is_history else 0


async def _has_turn(read: Read, turn_id: str) -> bool:
    with suppress(NotFound):
        return bool(await read(around=turn_id, limit=1))
    return False


async def _new_ids(given: Sequence[Turn], read: Read) -> dict[str, str]:
    """Map the id of each new message to one that the thread does not have yet."""
    try:
        latest = await read(latest=True, limit=_COMPARED_TURNS)
    except NotFound:
        return {turn.id: turn.id for turn in given}
    stored = [turn for turn in latest.turns if turn.role in _SPOKEN]
    shown, is_whole = {turn.id for turn in stored}, latest.total == len(latest.turns)

    async def is_stored(turn_id: str) -> bool:
        return turn_id in shown or (not is_whole and await _has_turn(read, turn_id))

    highest: Counter[str] = Counter()
    for stem, number in map(_parts, stored):
        highest[stem] = max(highest[stem], number)
    ids = {}
    for turn in given[await _sent_before(given, stored, is_whole, is_stored) :]:
        stem, own = _parts(turn)
        for number in count(max(own, highest[stem] + 1)):
            if not await is_stored(f"{stem}-{number}"):
                break
        ids[turn.id], highest[stem] = f"{stem}-{number}", number
    return ids


@asynccontextmanager
async def _if_recall_answers() -> AsyncIterator[None]:
    """Recording must work while recall is down or busy."""
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_READ_SECONDS):
            yield


async def record(turns: Sequence[Turn], write: Callable[..., Awaitable[int]], read: Read) -> int:
    """Record turns whose ids were made from their words, and return the last position."""
    spoken, began = [turn for turn in turns if turn.role in _SPOKEN], datetime.now(UTC)
    ids: dict[str, str] = {}
    async with _if_recall_answers():
        ids = await _new_ids(spoken, read)
    position = await write([t.model_copy(update={"id": ids.get(t.id, t.id)}) for t in turns])
    # An erased id stays barred, so that a history cannot bring its words back. A user who says
    # them again, alone or with a new answer, needs another id.
    is_barred = False
    if 0 < len(ids) == len(spoken) <= 2 and spoken[0].role == "user":
        question, *answers = ids.values()
        async with _if_recall_answers():
            is_missing = not await _has_turn(read, question)
            is_barred = is_missing and all([await _has_turn(read, each) for each in answers])
    if not is_barred:
        return position
    again = {"id": f"{_parts(spoken[0])[0]}-{position}", "at": began}
    return await write([spoken[0].model_copy(update=again)], begun_at=began)
