"""Converts OpenAI-style chat messages to turns, with ids made from their words."""

from collections import Counter
from collections.abc import Mapping
from hashlib import blake2b
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from memlane import marker
from memlane.redaction import redact
from memlane_schemas.base import Name, Request, Time
from memlane_schemas.turns import Turn, TurnRole
from memlane_schemas.validation.metadata import ABOUT_METADATA, Metadata, Tags

DEFAULT_THREAD = "messages"
_ROLES: dict[str, TurnRole] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
# Models' replies have these beside their text. They are accepted, but are not what was said.
_NOT_SPEECH = frozenset(
    """tool_calls tool_call_id function_call annotations audio reasoning reasoning_content
    thinking_blocks provider_specific_fields cache_control parsed type status phase""".split()
)


class Message(Request):
    """A chat message as OpenAI's API has it. Tool calls, reasoning and pictures are not stored."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | tuple[dict[str, Any], ...] = ""
    refusal: str = ""
    name: Name | None = Field(default=None, description="Stored as the speaker.")
    id: Name | None = Field(default=None, description="Default: made from its words and time.")
    at: Time | None = None
    metadata: Metadata = Field(default_factory=dict, description=ABOUT_METADATA)
    tags: Tags = ()

    @model_validator(mode="before")
    @classmethod
    def _only_speech(cls, given: Any) -> Any:
        if isinstance(given, BaseModel):
            given = given.model_dump(exclude_none=True)
        if not isinstance(given, Mapping):
            return given
        return {name: value for name, value in given.items() if name not in _NOT_SPEECH}

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content or self.refusal
        return "\n".join(part["text"] for part in self.content if isinstance(part.get("text"), str))


def _as_list(given: Any) -> Any:
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return [given] if isinstance(given, Mapping | BaseModel) else given


class AddMessages(Request):
    messages: Annotated[
        tuple[Message, ...],
        BeforeValidator(_as_list, json_schema_input_type=tuple[Message, ...] | Message | str),
    ]
    thread: Name = Field(default=DEFAULT_THREAD, description="The conversation.")
    metadata: Metadata = Field(default_factory=dict, description="For each of the new turns.")
    tags: Tags = Field(default=(), description="For each of the new turns.")
    project: Name | None = None
    title: str | None = None


def to_turns(asked: AddMessages) -> list[Turn]:
    """Make turns of messages, with ids that are the same in every history that holds them.

    An id is a hash of the message's words, and a count of the same words in that history.
    """
    turns = []
    seen: Counter[str] = Counter()
    for message in asked.messages:
        # Hashing after redaction keeps a short password from being guessed from an id.
        if not (text := redact(marker.strip(message.text))).strip():
            continue
        role, time = _ROLES[message.role], message.at and message.at.timestamp()
        words = ascii((role, message.name, time, text.strip())).encode()
        seen[stem := blake2b(words, digest_size=8).hexdigest()] += 1
        turn = Turn(
            id=message.id or f"{stem}-{seen[stem]}",
            role=role,
            text=text,
            speaker=message.name,
            at=message.at,
            metadata=asked.metadata | message.metadata,
            tags=tuple(dict.fromkeys(asked.tags + message.tags)),
        )
        turns.append(turn)
    return turns
