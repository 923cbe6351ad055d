"""What the hook tells the agent. It states facts, since orders can be taken for an injection."""

import re

from memlane import marker
from memlane_cli.hook.gateway import Gateway
from memlane_core.capture.prompts import opened_file
from memlane_core.capture.repositories import Project
from memlane_schemas import limits

# Claude Code moves more than 10,000 characters to a file, and Codex more than 2,500 tokens.
_BYTES = 8_000
# The opening has room for the owner's blocks. The handoff keeps to 600 tokens of it.
_OPENING_TOKENS = 1_200
_PROMPT_TOKENS = 500
_OPENING_INDEX_SECONDS, _PROMPT_INDEX_SECONDS = 0.5, 0.05


def within_limit(parts: list[str]) -> str:
    text = "\n".join(filter(None, parts))
    if len(text.encode()) <= _BYTES:
        return text
    cut = text.encode()[: _BYTES - len(marker.CLOSE) - 1].decode(errors="ignore")
    return cut if cut.rfind(marker.CLOSE) > cut.rfind(marker.OPEN) else f"{cut}\n{marker.CLOSE}"


def opening(gateway: Gateway, project: Project, in_view: str | None, budget: int | None) -> str:
    """Return the standing profile and the handoff. `in_view` is a thread that the agent has."""
    found = gateway.ask(
        "context",
        query="",
        budget=budget or _OPENING_TOKENS,
        project=project.all_names,
        handoff=True,
        exclude_thread=in_view,
        wait=_OPENING_INDEX_SECONDS,
    )
    return str(found["text"])


def query_of(said: str, prompt: str) -> str:
    """Put the name of the editor's open file in the place of "this file"."""
    if file := opened_file(prompt):
        said = re.sub(r"(?i)\bthis file\b", lambda _: file, said, count=1)
    return said[: limits.QUERY_CHARACTERS]


def for_prompt(
    gateway: Gateway, query: str, project: Project, in_view: str | None, budget: int | None
) -> str:
    found = gateway.ask(
        "context",
        query=query,
        budget=budget or _PROMPT_TOKENS,
        project=project.all_names,
        blocks=False,
        quiet=True,
        exclude_thread=in_view,
        wait=_PROMPT_INDEX_SECONDS,
    )
    return str(found["text"])
