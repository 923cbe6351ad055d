"""Makes ids for a chat's exchanges from their words, since a chat request holds no ids.

The proxy and the importer of Open WebUI's chats share them, so a turn is never stored twice.
"""

import json
from hashlib import blake2b
from typing import NamedTuple

WINDOW = 3
_ANSWER_END = 200


class Chat(NamedTuple):
    """What the client says of its conversation."""

    space: str
    thread: str | None = None
    whole: bool = False
    """Whether the client is known to send all of that thread's history."""


def hashed(*parts: object) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()


def bookmarks(chat: Chat, said: tuple[str, ...], answer: str) -> list[str]:
    """Return hashes of a conversation's end, the most specific first.

    There are several because front ends trim and reformat histories.
    """
    end = "".join(filter(str.isalnum, answer[-5 * _ANSWER_END :]))[-_ANSWER_END:]
    forms = [(said[-WINDOW:], end), (said[-1:], end), *([said[-WINDOW:]] if said[1:] else [])]
    return list(dict.fromkeys(hashed(chat, form) for form in forms))


def stem(chat: Chat, depth: int, earlier: tuple[str, ...], answer_before: str) -> str:
    """Return the start of the turn ids of an exchange that has `depth` others before it."""
    return hashed(depth, bookmarks(chat, earlier, answer_before)[0] if depth else None)


def turn_id(stem: str, role: str) -> str:
    return f"{stem}-{role[0]}"
