"""What the hook tells the agent. It states facts, since orders can be taken for an injection."""

from memlane import marker
from memlane_cli.hook.gateway import Gateway
from memlane_cli.hook.session import Session
from memlane_core.text import quoting
from memlane_schemas import limits

NUDGE_EVERY = 10
# Claude Code moves more than 10,000 characters to a file, and Codex more than 2,500 tokens.
_BYTES = 8_000
_TOKENS = 1_200
_LATEST = 10
_LINE_CHARACTERS = 240
_INDEX_SECONDS = 0.05


def within_limit(parts: list[str]) -> str:
    text = "\n".join(filter(None, parts))
    if len(text.encode()) <= _BYTES:
        return text
    cut = text.encode()[: _BYTES - len(marker.CLOSE) - 1].decode(errors="ignore")
    return cut if cut.rfind(marker.CLOSE) > cut.rfind(marker.OPEN) else f"{cut}\n{marker.CLOSE}"


def at_start(gateway: Gateway, project: str | None, lost_thread: str | None) -> list[str]:
    """`lost_thread` is this session's, when compaction has just emptied the agent's context."""
    asked = {"query": "", "budget": _TOKENS, "thread": lost_thread, "project": project}
    standing = gateway.ask("context", **asked, wait=_INDEX_SECONDS)["text"]
    memories = gateway.ask("list_memories", project=project, limit=_LATEST)["memories"]
    named = project and quoting.name_for_prompt(project)
    lines = [f"In Memlane, this folder's project is named {named}."] if named else []
    lines += ["Latest memories:"] if memories else []
    for memory in memories:
        text = quoting.for_prompt(memory["text"])
        shown = text if len(text) <= _LINE_CHARACTERS else text[:_LINE_CHARACTERS] + "…"
        lines.append(f"- [{memory['kind']}, id {memory['id']}] {shown}")
    return [standing, marker.wrap("\n".join(lines)) if lines else ""]


def for_prompt(gateway: Gateway, prompt: str, project: str | None, in_view: str | None) -> str:
    found = gateway.ask(
        "context",
        query=prompt[: limits.QUERY_CHARACTERS],
        budget=_TOKENS,
        project=project,
        blocks=False,
        exclude_thread=in_view,
        wait=_INDEX_SECONDS,
    )
    return str(found["text"])


def nudge(gateway: Gateway, session: Session, project: str | None) -> str:
    """Counts a prompt, and speaks when a whole stretch of them has saved nothing."""
    session.prompts += 1
    if session.saved is not None and session.prompts < NUDGE_EVERY:
        return ""
    saved = gateway.ask("list_memories", project=project, status="all", limit=1)["total"]
    saved += gateway.ask("list_proposals", status="all", limit=1)["total"]
    before, session.saved, session.prompts = session.saved, saved, 0
    if saved != before:
        return ""
    return marker.wrap(
        f"Nothing has been saved to Memlane in the last {NUDGE_EVERY} exchanges. Its `remember` "
        "tool keeps any decision, lesson or fix from them that will matter later."
    )
