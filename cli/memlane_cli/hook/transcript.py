"""Reads the transcript that a hook's event points to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memlane_core.base.json_values import Object, fields
from memlane_core.capture.conversation import Conversation
from memlane_core.capture.identity import Agent
from memlane_core.capture.transcripts import claude_code, codex, gemini, opencode

# A transcript can reach gigabytes, and only its end has anything new.
_LAST_BYTES = 16 << 20
_READERS = {
    "claude-code": claude_code.ClaudeCodeReader,
    "codex": codex.CodexReader,
    "gemini": gemini.GeminiReader,
    "opencode": opencode.OpencodeReader,
}


def _records(path: Path) -> Iterator[Object]:
    with path.open("rb") as file:
        is_one_document = path.suffix == ".json"
        file.seek(0 if is_one_document else max(os.fstat(file.fileno()).st_size - _LAST_BYTES, 0))
        for line in [file.read()] if is_one_document else file:
            with suppress(ValueError, RecursionError):  # The first and last lines may be cut.
                yield fields(json.loads(line))


def read(agent: Agent, session: str, path: Path) -> Conversation:
    reader = _READERS[agent](session)
    for record in opencode.sessions_in(path, session) if agent == "opencode" else _records(path):
        reader.read(record)
    return reader.finished()
