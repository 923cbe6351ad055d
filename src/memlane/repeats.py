"""Tells a message that is said again from one that is only sent again.

A message without an id is named `STEM-N`: a hash of its words, and how often they have come up in
the call. That is right for a whole history. A call that holds less of it gets its numbers here.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import count

from memlane.redaction import redact_metadata
from memlane_schemas.turns import Thread, Turn, TurnView

IsStored = Callable[[str], Awaitable[bool]]
SPOKEN = ("user", "assistant")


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


async def new_ids(given: Sequence[Turn], latest: Thread, look_up: IsStored) -> dict[str, str]:
    """Map the id of each new message to one that the thread does not have yet.

    `latest` is the thread's last page, and `look_up` tells whether an earlier page has an id.
    """
    stored = [turn for turn in latest.turns if turn.role in SPOKEN]
    shown, is_whole = {turn.id for turn in stored}, latest.total == len(latest.turns)

    async def is_stored(turn_id: str) -> bool:
        return turn_id in shown or (not is_whole and await look_up(turn_id))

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
