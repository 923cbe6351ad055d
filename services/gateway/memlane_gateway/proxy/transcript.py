"""Reading a model's answer from the bytes that are relayed to the client."""

import json
from contextlib import suppress
from typing import Any

from memlane_gateway.proxy.messages import text_of, without_reasoning


class Transcript:
    """Follows the first choice. What it cannot read it passes over: the relay must go on."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._line = bytearray()
        self._finish: str | None = None
        self.calls_tools = False
        self.is_done = False

    @property
    def text(self) -> str:
        return without_reasoning("".join(self._texts))

    @property
    def is_partial(self) -> bool:
        return self._finish in ("length", "content_filter") or not (self._finish or self.is_done)

    def _hear(self, choice: dict[str, Any], field: str) -> None:
        said = choice.get(field) or {}
        self._texts.append(text_of(said))
        self.calls_tools |= bool(said.get("tool_calls") or said.get("function_call"))
        self._finish = choice.get("finish_reason") or self._finish

    def _read(self, document: bytes | bytearray, field: str) -> None:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            for choice in json.loads(document)["choices"]:
                if not choice.get("index"):
                    self._hear(choice, field)

    def read_whole(self, body: bytes) -> None:
        self._read(body, "message")
        self.is_done = True

    def read_stream(self, chunk: bytes) -> None:
        self._line += chunk
        if b"\n" not in chunk:
            return
        *lines, self._line = self._line.split(b"\n")
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            self.is_done |= data == b"[DONE]"
            self._read(data, "delta")
