"""Writes Claude Code transcripts, in the shape that the real program gives them."""

import json
from datetime import UTC, datetime, timedelta


class Transcript:
    def __init__(self, folder, cwd, session="s1", day=1):
        self.path, self.cwd, self.session = folder / f"{session}.jsonl", str(cwd), session
        self.last, self._count, self._start = None, 0, datetime(2026, 3, day, tzinfo=UTC)

    def add(self, role, content, **fields):
        self._count += 1
        record = {
            "type": role,
            "uuid": f"{self.session}-{self._count}",
            "parentUuid": self.last,
            "sessionId": self.session,
            "cwd": self.cwd,
            "gitBranch": "rounding",
            "timestamp": (self._start + timedelta(seconds=self._count)).isoformat(),
            "message": {"role": role, "content": content},
        }
        self.last = record["uuid"]
        with self.path.open("a") as file:
            file.write(json.dumps(record | fields) + "\n")
        return self

    def user(self, text, **fields):
        return self.add("user", text, **fields)

    def says(self, text):
        return self.add("assistant", [{"type": "text", "text": text}])

    def calls(self, tool, output="", failed=False, **given):
        name = f"call-{self._count}"
        self.add("assistant", [{"type": "tool_use", "id": name, "name": tool, "input": given}])
        result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
        return self.add("user", [result])

    def edits(self, file):
        return self.calls("Edit", file_path=f"{self.cwd}/{file}")
