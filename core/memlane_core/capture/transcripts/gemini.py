"""Gemini CLI's chats: one JSON document, or a line for each new version of a message."""

import json
import re
from contextlib import suppress

from memlane_core.base.json_values import Object, fields, name, objects, string, texts_of
from memlane_core.capture.conversation import Conversation
from memlane_core.capture.transcripts.reader import TranscriptReader, answered, typed

_WORKSPACE = re.compile(r"Workspace Directories:\W*?- (.+)|working in the directory: (.+)")
_FAILED = re.compile(r"^Exit Code: -?[1-9]|^Signal: \w", re.MULTILINE)


class GeminiReader(TranscriptReader):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self._messages: dict[str, Object] = {}
        self._rewound: set[str] = set()

    def read(self, record: Object) -> bool:
        conversation = self.conversation
        if "projectHash" in record:
            conversation.session = name(record.get("sessionId")) or conversation.session
            conversation.by_subagent = record.get("kind") == "subagent"
        if (target := name(record.get("$rewindTo"))) in self._messages:
            ids = list(self._messages)
            self._rewound.update(ids[ids.index(target) :])
        # Compression and resuming list the history again, in a form that has lost details.
        for message in objects(
            record.get("messages") or fields(record.get("$set")).get("messages")
        ):
            self._messages.setdefault(name(message.get("id")), message)
        if "id" in record:
            self._messages[name(record["id"])] = record
        return "id" in record or "messages" in record

    def finished(self) -> Conversation:
        conversation = self.conversation
        for key, message in self._messages.items():
            conversation.at = message.get("timestamp")
            whole = "\n".join(texts_of(message.get("content")))
            if whole.startswith("<session_context>") and (folder := _WORKSPACE.search(whole)):
                conversation.directory = (folder[1] or folder[2]).strip()
            elif "<state_snapshot>" in whole:
                conversation.compactions += 1
            elif message.get("type") == "user":
                if text := typed(message.get("displayContent") or message.get("content")):
                    conversation.begin().taken_back = key in self._rewound
                    conversation.said("user", text, key)
            elif message.get("type") == "gemini":
                conversation.said("assistant", whole, key)
                for call in objects(message.get("toolCalls")):
                    self._call(call)
            elif whole.startswith("Request cancelled") and conversation.exchanges:
                conversation.current.taken_back |= not conversation.current.answered
        return conversation

    def _call(self, call: Object) -> None:
        conversation, tool, given = self.conversation, call.get("name"), fields(call.get("args"))
        conversation.called_tool()
        if call.get("status") != "success":
            return
        replies = (fields(each.get("functionResponse")) for each in objects(call.get("result")))
        output = "".join(string(fields(each.get("response")).get("output")) for each in replies)
        if tool in ("write_file", "replace"):
            conversation.changed(string(given.get("file_path")))
        elif tool == "run_shell_command" and not given.get("is_background"):
            conversation.ran(string(given.get("command")), not _FAILED.search(output), output)
        elif tool == "write_todos":
            conversation.planned(given.get("todos"), "description")
        elif tool == "ask_user":
            with suppress(ValueError):
                chosen = fields(fields(json.loads(output)).get("answers"))
                answers = [chosen.get(str(n)) for n in range(len(objects(given.get("questions"))))]
                conversation.chose(answered(given.get("questions"), answers))
