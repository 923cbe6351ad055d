"""Recognises an exported conversation that the log already holds under other ids.

The chat proxy names threads by itself, and some exports name theirs only by the file's name. One
message in common proves nothing, since people say "thanks" everywhere. So two threads must first
be shown to be the same conversation, and then every message that they share is a copy.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from memlane_schemas.storage.backup import IMPORT_SOURCE, Candidates

PROXY = "memlane-proxy"
SOURCES = [PROXY, *(f"{IMPORT_SOURCE}/{name}" for name in ("whatsapp", "telegram", "gemini"))]
_SECOND = 1_000_000
# A front end dates an answer by its start, and the proxy by its end.
_SAME_EXCHANGE = 120 * _SECOND
_TELLING_CHARACTERS = 80
_TELLING_MESSAGES = 4


class Sighting(NamedTuple):
    """A stored turn with the same text as one that is offered."""

    text_hash: int
    thread: str
    said: int
    characters: int
    proxied: bool
    answered: bool
    """The proxy recorded a whole answer with it."""


def _is_same_conversation(shared: list[Sighting], offered: dict[int, list[int | None]]) -> bool:
    texts = {each.text_hash: each.characters for each in shared}
    if not shared[0].proxied:
        # A greeting may be sent to many chats within a minute, so several messages must agree.
        return len(texts) >= _TELLING_MESSAGES or len(texts) == len(offered) > 1
    times = ((each.said, at) for each in shared for at in offered[each.text_hash])
    if any(at and abs(said - at) <= _SAME_EXCHANGE for said, at in times):
        return True
    # The export's clock or time zone may differ from the proxy's.
    is_telling = sum(texts.values()) >= _TELLING_CHARACTERS or len(texts) >= _TELLING_MESSAGES
    return len(texts) > 1 and (is_telling or len(texts) == len(offered))


def _rewritten_answers(asked: Candidates, found: set[int], answered: set[int]) -> Iterator[int]:
    """Yield the places of answers that the proxy has in other words.

    A front end may trim an answer, or add citations to it. Only a single answer that came at once
    counts, since one that came later or beside another may not have passed through the proxy.
    """
    for prompt, end in pairwise((*asked.prompts, len(asked.turns))):
        _, text_hash, asked_at, _ = asked.turns[prompt]
        answers = asked.answers[
            bisect_left(asked.answers, prompt) : bisect_left(asked.answers, end)
        ]
        if prompt in found and text_hash in answered and len(answers) == 1:
            answered_at = asked.turns[answers[0]][2]
            if asked_at and answered_at and answered_at - asked_at <= _SAME_EXCHANGE:
                yield answers[0]


class CopyFinder:
    def __init__(self, sightings: Iterable[Sighting]) -> None:
        self._proxied: defaultdict[int, list[Sighting]] = defaultdict(list)
        self._imported: defaultdict[tuple[int, int], list[Sighting]] = defaultdict(list)
        for each in sightings:
            if each.proxied:
                self._proxied[each.text_hash].append(each)
            else:
                self._imported[each.text_hash, each.said // _SECOND].append(each)

    def _shared(self, thread: str, offered: dict[int, list[int | None]]) -> list[list[Sighting]]:
        """Return the sightings in each thread that may be this conversation."""
        shared: defaultdict[str, list[Sighting]] = defaultdict(list)
        for text_hash, times in offered.items():
            for each in self._proxied.get(text_hash, ()):
                shared[each.thread].append(each)
            for second in {at // _SECOND for at in times if at}:
                for each in self._imported.get((text_hash, second), ()):
                    if each.thread != thread:
                        shared[each.thread].append(each)
        return list(shared.values())

    def among(self, asked: Candidates) -> set[int]:
        """Return the places of the candidates that are copies."""
        if not self._proxied and not self._imported:
            return set()
        places = set(asked.own)
        own = [(place, *turn[1:3]) for place, turn in enumerate(asked.turns) if place in places]
        offered: defaultdict[int, list[int | None]] = defaultdict(list)
        for _, text_hash, at in own:
            offered[text_hash].append(at)
        sightings = [
            each
            for shared in self._shared(asked.thread, offered)
            if _is_same_conversation(shared, offered)
            for each in shared
        ]
        unclaimed = Counter(each.text_hash for each in sightings)
        telling = {
            s.text_hash for s in sightings if s.proxied and s.characters >= _TELLING_CHARACTERS
        }
        found = set()
        for place, text_hash, _ in own:
            if unclaimed[text_hash] > 0:
                unclaimed[text_hash] -= 1
                found.add(place)
                # The proxy has an answer's prompt too, though a front end may have added to it.
                if text_hash in telling and place not in asked.prompts:
                    before = bisect_left(asked.prompts, place)
                    found.update(asked.prompts[:before][-1:])
        # Prompts alone prove too little, since people put the same question to several assistants.
        if found.isdisjoint(asked.answers):
            return found
        answered = set(unclaimed) - {each.text_hash for each in sightings if not each.answered}
        # If the proxy missed one use of a repeated prompt, nothing says which answer it has.
        answered -= {text_hash for place, text_hash, _ in own if place not in found}
        return found | set(_rewritten_answers(asked, found, answered))
