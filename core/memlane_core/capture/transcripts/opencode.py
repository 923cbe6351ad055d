"""opencode's sessions, as `opencode export` writes them and as its database holds them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memlane_core.base.json_values import Object, fields, name, objects, string
from memlane_core.capture.transcripts.reader import TranscriptReader, answered, typed

_SESSIONS = "SELECT id, parent_id, directory, revert FROM session WHERE id = coalesce(?, id)"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


def sessions_in(database: Path, only: str | None = None) -> Iterator[Object]:
    """Yield sessions in the form of an export. Accounts and keys, also kept there, are not read."""
    try:
        with closing(
            sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)
        ) as tables:
            for session, parent, directory, revert in tables.execute(_SESSIONS, [only]):
                messages = [
                    {
                        "info": json.loads(data) | {"id": key},
                        "parts": [json.loads(part) for (part,) in tables.execute(_PARTS, [key])],
                    }
                    for key, data in tables.execute(_MESSAGES, [session])
                ]
                info = {"id": session, "parentID": parent, "directory": directory}
                yield {"info": info | {"revert": json.loads(revert or "{}")}, "messages": messages}
    except (sqlite3.Error, ValueError) as error:
        raise OSError(f"it is not a database of opencode ({error})") from error


class OpencodeReader(TranscriptReader):
    """Its one record is a whole session."""

    def read(self, record: Object) -> bool:
        conversation, about = self.conversation, fields(record.get("info"))
        conversation.session = name(about.get("id")) or conversation.session
        conversation.directory = string(about.get("directory"))
        conversation.by_subagent = bool(about.get("parentID"))
        undone_from, undone = fields(about.get("revert")).get("messageID"), False
        for message in objects(record.get("messages")):
            info, parts = fields(message.get("info")), objects(message.get("parts"))
            conversation.at = fields(info.get("time")).get("created")
            undone |= bool(undone_from) and info.get("id") == undone_from
            # A fork gives its copies new ids, and keeps their times.
            original = f"opencode/{conversation.at}" if conversation.at else None
            own = [part for part in parts if not part.get("synthetic") and not part.get("ignored")]
            if info.get("role") == "user":
                conversation.begin().taken_back = undone
                conversation.said("user", typed(own), original)
            elif info.get("summary") is True:
                conversation.compactions += 1
            else:
                self._reply(own, original)
                if fields(info.get("error")).get("name") == "MessageAbortedError":
                    conversation.current.taken_back |= not conversation.current.answered
        return True

    def _reply(self, parts: list[Object], original: str | None) -> None:
        for part in parts:
            if part.get("type") == "text":
                self.conversation.said("assistant", string(part.get("text")), original)
            elif part.get("type") == "tool":
                self.conversation.called_tool()
                if (state := fields(part.get("state"))).get("status") == "completed":
                    self._result(string(part.get("tool")), state)

    def _result(self, tool: str, state: Object) -> None:
        conversation = self.conversation
        given, details = fields(state.get("input")), fields(state.get("metadata"))
        if tool in ("write", "edit", "multiedit"):
            conversation.changed(string(given.get("filePath")))
        elif tool in ("apply_patch", "patch"):
            conversation.patched(string(given.get("patchText")))
        elif tool == "bash":
            succeeded = details.get("exit") == 0
            conversation.ran(string(given.get("command")), succeeded, string(state.get("output")))
        elif tool == "todowrite":
            conversation.planned(given.get("todos"), "content")
        elif tool == "question" and isinstance(answers := details.get("answers"), list):
            conversation.chose(answered(given.get("questions"), answers))
