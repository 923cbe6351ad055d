"""The ids that the hook and the transcript importers share, so that no turn is stored twice."""

from collections import Counter
from hashlib import blake2b
from typing import Literal, get_args

from memlane import marker
from memlane.redaction import redact
from memlane_schemas import limits

Agent = Literal["claude-code", "codex", "gemini", "opencode"]


def thread_of(agent: Agent, session_id: str) -> str:
    prefix = "gemini-cli" if agent == "gemini" else agent  # `gemini:` is for the app's chats.
    return f"{prefix}:{session_id}"[: limits.NAME_CHARACTERS]


THREAD_PREFIXES = tuple(thread_of(agent, "") for agent in get_args(Agent))


def turn_text(text: str) -> str:
    return redact(marker.strip(text)).strip()


def fingerprint(text: str) -> str:
    """Hash a text without its white space, which programs change as they pass it on."""
    return blake2b("".join(text.split()).encode(errors="replace"), digest_size=8).hexdigest()


def turn_id(role: str, text: str, seen: Counter[str]) -> str:
    """Make a turn's id from its words, since a hook is not told a message's id.

    `text` comes from `turn_text`. `seen` belongs to the thread, and is updated to number repeats.
    """
    name = f"{role}-{fingerprint(text)}"
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}-{seen[name]}"
