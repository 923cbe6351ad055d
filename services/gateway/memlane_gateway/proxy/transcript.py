"""Reads a model's answer from the bytes that are relayed to the client."""

import json
from contextlib import suppress
from typing import Any

from memlane_gateway.proxy.messages import text_of, without_reasoning


class Transcript:
    """An answer so far. What cannot be read is passed over, because the relay must go on."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._line = bytearray()
        self._is_complete: bool | None = None
        self.calls_tools = False
        self.is_done = False

    @property
    def text(self) -> str:
        return without_reasoning("".join(self._texts))

    @property
    def is_partial(self) -> bool:
        return not (self.is_done if self._is_complete is None else self._is_complete)

    def _read(self, document: Any) -> None:
        """Take in a whole reply, or one event of a stream."""
        raise NotImplementedError

    def _parse(self, data: bytes | bytearray) -> None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            self._read(json.loads(data))

    def read_whole(self, body: bytes) -> None:
        self._parse(body)
        self.is_done = True

    def read_stream(self, chunk: bytes) -> None:
        self._line += chunk
        if b"\n" not in chunk:
            return
        *lines, self._line = self._line.split(b"\n")
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            self.is_done |= data == b"[DONE]"
            self._parse(data)


class ChatTranscript(Transcript):
    """Follows the first choice of OpenAI's Chat Completions."""

    def _read(self, document: Any) -> None:
        for choice in (each for each in document["choices"] if not each.get("index")):
            said = choice.get("delta") or choice.get("message") or {}
            self._texts.append(text_of(said))
            self.calls_tools |= bool(said.get("tool_calls") or said.get("function_call"))
            if reason := choice.get("finish_reason"):
                self._is_complete = reason not in ("length", "content_filter")


class MessagesTranscript(Transcript):
    """Follows Anthropic's Messages."""

    def _read(self, document: Any) -> None:
        match document:
            case {"type": "message", "content": blocks}:
                for block in blocks:
                    self._read(block)
                self._stop(document.get("stop_reason"))
            case {"type": "text" | "text_delta", "text": str(text)}:
                self._texts.append(text)
            case {"type": "tool_use"}:
                self.calls_tools = True
            case {"content_block": inner} | {"type": "content_block_delta", "delta": inner}:
                self._read(inner)
            case {"type": "message_delta", "delta": delta}:
                self._stop(delta.get("stop_reason"))
            case {"type": "message_stop"}:
                self.is_done = True

    def _stop(self, reason: str | None) -> None:
        self._is_complete = reason in ("end_turn", "stop_sequence", "tool_use")


class ResponsesTranscript(Transcript):
    """Follows OpenAI's Responses. `response` is the whole of it, once it has ended."""

    response: dict[str, Any] | None = None

    def _read(self, document: Any) -> None:
        match document:
            case {"type": "response.output_text.delta", "delta": str(text)}:
                self._texts.append(text)
            case {"type": "response.completed" | "response.incomplete", "response": response}:
                self._end(response)
            case {"object": "response"}:
                self._end(document)

    def _end(self, response: dict[str, Any]) -> None:
        output = response.get("output") or []
        if said := [text_of(item) for item in output if item["type"] == "message"]:
            self._texts = ["\n\n".join(said)]
        # The provider runs its own tools, such as a web search, within one response.
        self.calls_tools = any(
            "call_id" in item or item["type"] == "mcp_approval_request" for item in output
        )
        self._is_complete = response.get("status") == "completed"
        self.response, self.is_done = response, True
