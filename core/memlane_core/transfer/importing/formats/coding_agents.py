"""The transcripts of coding agents. Their turns get the same threads and ids as from the hook."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from memlane.home import Home
from memlane_core.base.json_values import Object, fields, string
from memlane_core.capture import identity, switches
from memlane_core.capture.conversation import Conversation
from memlane_core.capture.repositories import Project, moved_to, pure_path
from memlane_core.capture.transcripts import claude_code, codex, gemini, opencode
from memlane_core.capture.transcripts.reader import TranscriptReader
from memlane_core.transfer.importing.formats.shapes import NOT_SAID, Format
from memlane_core.transfer.importing.items import ImportedTurn, Item, Skipped
from memlane_core.transfer.importing.records import JsonRecord

_TAKEN_BACK = Skipped("an exchange that was cancelled or rewound")
_EXCLUDED = Skipped("an exchange in a folder that MEMLANE_HOOK_EXCLUDE leaves out")


def _projects(conversation: Conversation) -> Iterator[Project]:
    """Yield each exchange's project."""
    exchanges, project = conversation.exchanges, None
    visited = {each.directory for each in exchanges if each.directory}
    for exchange in exchanges:
        # A conversation may be resumed in a subfolder of a repository that is not on this machine.
        around = filter(pure_path(exchange.directory).is_relative_to, visited)
        outermost = min(around, key=len, default="")
        if project is None and not moved_to(None, exchange.directory).is_repository:
            project = moved_to(None, outermost, conversation.remote, exchange.branch)
        project = moved_to(project, exchange.directory, conversation.remote, exchange.branch)
        yield project


def _items(agent: identity.Agent, conversation: Conversation) -> Iterator[Item]:
    if conversation.by_subagent:
        yield Skipped("a subagent's session, in which the prompts are not the person's")
        return
    owner, projects = switches.load(Home.from_environment()), list(_projects(conversation))
    parent = conversation.forked_from and identity.thread_of(agent, conversation.forked_from)
    captured = conversation.turns(project.root for project in projects)
    for (exchange, turns), project in zip(captured, projects, strict=True):
        if turns and (exchange.taken_back or owner.leave_out(exchange.directory)):
            yield _TAKEN_BACK if exchange.taken_back else _EXCLUDED
            continue
        thread = identity.thread_of(agent, exchange.session)
        for turn in turns:
            yield ImportedTurn(
                thread, project=project.name, parent=parent or None, **turn._asdict()
            )


def _read_lines(
    agent: identity.Agent,
    reader: TranscriptReader,
    records: Iterator[JsonRecord],
    known_types: tuple[str, ...] = (),
) -> Iterator[Item]:
    for record in (fields(record.value) for record in records):
        kind, said = string(record.get("type")), reader.read(record)
        if known_types and kind not in known_types:
            yield Skipped(f"a record of the type `{kind[:40]}`, which is not a message")
        elif not said:
            yield NOT_SAID
    yield from _items(agent, reader.finished())


def _claude_code(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    reader = claude_code.ClaudeCodeReader(path.stem)
    return _read_lines("claude-code", reader, records, claude_code.MESSAGE_TYPES)


def _codex(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    reader = codex.CodexReader(path.name.partition(".")[0][-36:])
    return _read_lines("codex", reader, records, codex.TYPES)


def _gemini(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    return _read_lines("gemini", gemini.GeminiReader(path.stem), records)


def _opencode(records: Iterator[JsonRecord], path: PurePosixPath) -> Iterator[Item]:
    for record in records:
        yield from _read_lines("opencode", opencode.OpencodeReader(path.stem), iter([record]))


def _is_claude_code(record: Object) -> bool:
    spoken = record.get("type") in ("user", "assistant") and "role" in fields(record.get("message"))
    return spoken or {"type", "uuid", "sessionId"} <= record.keys()


def _is_codex(record: Object) -> bool:
    return record.get("type") in codex.TYPES and "payload" in record


def _is_opencode(record: Object) -> bool:
    return "messages" in record and "directory" in fields(record.get("info"))


FORMATS = (
    Format("claude-code", "Claude Code", _is_claude_code, _claude_code),
    Format("codex", "Codex", _is_codex, _codex),
    Format("gemini-cli", "Gemini CLI", lambda r: {"sessionId", "projectHash"} <= r.keys(), _gemini),
    Format("opencode", "opencode", _is_opencode, _opencode),
)
