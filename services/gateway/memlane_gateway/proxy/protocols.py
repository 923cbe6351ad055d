"""What sets the three chat protocols apart.

Memory sees each request as one list of messages, with any instructions first. They stay in their
protocol's own form, so whatever memory does not touch reaches the model unchanged.
"""

from dataclasses import dataclass
from typing import Any, Literal

from memlane.errors import InvalidRequest
from memlane_gateway.proxy.messages import Message
from memlane_gateway.proxy.transcript import (
    ChatTranscript,
    MessagesTranscript,
    ResponsesTranscript,
    Transcript,
)

Body = dict[str, Any]


@dataclass(frozen=True)
class Protocol:
    name: Literal["chat", "messages", "responses"]
    transcript: type[Transcript]
    field: str
    """The field of a request that lists the messages."""
    instructions: str | None = None
    """The field that holds the system prompt, if that is not one of the messages."""
    text_type: str = "text"
    """The `type` of a part that holds text."""

    def listed(self, body: Body) -> list[Message]:
        messages = body.get(self.field)
        if isinstance(messages, str) and self is RESPONSES:
            return [{"role": "user", "content": messages}]
        if not messages or not isinstance(messages, list):
            raise InvalidRequest(f"{self.field}: give a list of at least one message")
        if not all(isinstance(message, dict) for message in messages):
            raise InvalidRequest(f"{self.field}: each must be an object")
        return messages

    def messages(self, body: Body) -> list[Message]:
        if not self.instructions:
            return self.listed(body)
        return [{"role": "system", "content": body.get(self.instructions)}, *self.listed(body)]

    def with_messages(self, body: Body, messages: list[Message]) -> Body:
        if not self.instructions:
            return body | {self.field: messages}
        system, *rest = messages
        instructions = {self.instructions: system["content"]} if system["content"] else {}
        return body | instructions | {self.field: rest}


CHAT = Protocol("chat", ChatTranscript, "messages")
MESSAGES = Protocol("messages", MessagesTranscript, "messages", "system")
RESPONSES = Protocol("responses", ResponsesTranscript, "input", "instructions", "input_text")
