"""Codex's rollouts, in which one message is often written in two shapes."""

import json
import re
import shlex

from memlane_core.base.json_values import Object, fields, name, objects, string, texts_of
from memlane_core.capture.conversation import Role
from memlane_core.capture.transcripts.reader import TranscriptReader, answered, typed

TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "user_message", "UserMessage"), "user"),
    **dict.fromkeys(("assistant", "agent_message", "AgentMessage"), "assistant"),
}
_IMAGE_FRAME = re.compile(r"</?image\b[^<>]*+>")
_EXIT_CODE = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(-?\d+)')


def _message(kind: str, payload: Object) -> tuple[str, object, object]:
    """Return a record's shape, its author and its content."""
    shape = string(payload.get("type"))
    if kind == "response_item" and shape == "message":
        return shape, string(payload.get("role")).lower(), payload.get("content")
    if kind == "event_msg" and shape == "item_completed":
        item = fields(payload.get("item"))
        return shape, item.get("type"), item.get("content")
    return shape, shape if kind == "event_msg" else None, payload.get("message")


def _parsed(text: object) -> Object:
    try:
        return fields(json.loads(string(text)))
    except (ValueError, RecursionError):
        return {}


def _command_line(command: object) -> str:
    """A command is a line, or the arguments of a shell that runs one."""
    words = texts_of(command)
    if isinstance(command, str) or (len(words) == 3 and words[1] in ("-c", "-lc", "-Command")):
        return words[-1]
    return shlex.join(words)


class CodexReader(TranscriptReader):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self._has_metadata = False
        self._turn_id = self._begun_in = ""
        self._latest: dict[Role, tuple[str, set[str]]] = {}
        self._calls: dict[str, Object] = {}

    def read(self, record: Object) -> bool:
        conversation = self.conversation
        kind, payload = string(record.get("type")), fields(record.get("payload"))
        conversation.at = record.get("timestamp")
        # A fork repeats its parent's metadata after its own.
        if kind == "session_meta" and not self._has_metadata:
            self._has_metadata, git = True, fields(payload.get("git"))
            conversation.session = name(payload.get("id")) or conversation.session
            conversation.forked_from = name(payload.get("forked_from_id"))
            conversation.by_subagent = "subagent" in fields(payload.get("source"))
            conversation.remote = string(git.get("repository_url"))
            conversation.branch = string(git.get("branch"))
        if kind in ("session_meta", "turn_context"):
            conversation.directory = string(payload.get("cwd")) or conversation.directory
        self._turn_id = name(payload.get("turn_id")) or self._turn_id
        shape, author, content = _message(kind, payload)
        if kind in TYPES and (role := _ROLES.get(string(author))):
            return self._said(role, shape, content)
        self._event(shape, payload)
        return False

    def _said(self, role: Role, shape: str, content: object) -> bool:
        texts = [text for text in texts_of(content) if not _IMAGE_FRAME.fullmatch(text)]
        if not (text := typed(texts) if role == "user" else "\n\n".join(texts).strip()):
            return False
        words, (before, shapes) = "".join(text.split()), self._latest.get(role, ("", set()))
        if words == before and shape not in shapes:
            shapes.add(shape)
            return True
        self._latest[role] = (words, {shape})
        # A prompt that steers a running turn belongs to that turn's exchange.
        if role == "user" and (not self._turn_id or self._turn_id != self._begun_in):
            self._begun_in = self._turn_id
            self.conversation.begin()
        # A fork replays its parent with new timestamps, and with the same turn ids.
        number = len(self.conversation.current.messages)
        self.conversation.said(role, text, f"{self._turn_id}/{number}" if self._turn_id else None)
        return True

    def _event(self, shape: str, payload: Object) -> None:
        conversation, item = self.conversation, fields(payload.get("item"))
        kept = (each for each in reversed(conversation.exchanges) if not each.taken_back)
        if shape in ("function_call", "custom_tool_call"):
            conversation.called_tool()
            arguments = _parsed(payload.get("arguments")) or {"input": payload.get("input")}
            self._calls[name(payload.get("call_id"))] = arguments | {"tool": payload.get("name")}
        elif shape in ("function_call_output", "custom_tool_call_output"):
            call = self._calls.pop(name(payload.get("call_id")), {})
            self._result(call, "\n".join(texts_of(payload.get("output"))))
        elif item.get("type") == "FileChange" and item.get("status") == "completed":
            for path in fields(item.get("changes")):
                conversation.changed(path)
        elif item.get("type") == "CommandExecution" and item.get("exit_code") is not None:
            output = string(item.get("aggregated_output"))
            conversation.ran(_command_line(item.get("command")), not item["exit_code"], output)
        elif shape == "turn_aborted" and conversation.exchanges:
            conversation.current.taken_back |= not conversation.current.answered
        elif shape == "thread_rolled_back" and isinstance(count := payload.get("num_turns"), int):
            for exchange in list(kept)[:count]:
                exchange.taken_back = True

    def _result(self, call: Object, output: str) -> None:
        conversation, tool, ended = self.conversation, call.get("tool"), _EXIT_CODE.search(output)
        command = _command_line(call.get("cmd") or call.get("command") or [])
        if tool == "update_plan":
            conversation.planned(call.get("plan"), "step")
        elif tool == "request_user_input":
            given, questions = fields(_parsed(output).get("answers")), call.get("questions")
            answers = [fields(given.get(name(each.get("id")))) for each in objects(questions)]
            conversation.chose(answered(questions, [each.get("answers") for each in answers]))
        elif "Success. Updated" in output:
            conversation.patched(string(call.get("input")) or command)
        elif command and ended:
            conversation.ran(command, ended[1] == "0", output)
