"""Gives the turns of Claude Code and Codex the same threads and ids as the hook does."""

from collections import Counter
from functools import lru_cache
from typing import Literal

from memlane_core.capture import identity
from memlane_core.transfer.importing.items import ImportedTurn

_project_of = lru_cache(256)(identity.project_of)


class AgentTranscript:
    """Names turns as the hook does, so that one which the hook recorded is not imported again."""

    def __init__(self, agent: identity.Agent, session_id: str) -> None:
        self.thread = identity.thread_of(agent, session_id)
        self.directory = ""
        self._seen: Counter[str] = Counter()

    def said(self, role: Literal["user", "assistant"], text: str, at: object) -> ImportedTurn:
        text = identity.turn_text(text)
        turn_id = identity.turn_id(role, text, self._seen)
        project = _project_of(self.directory) if self.directory else None
        return ImportedTurn(self.thread, role, text, turn_id, at, project=project)
