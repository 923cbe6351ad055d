"""Claude Code's transcripts.

They are read in file order, because parent links can point nowhere. A link that does lead
somewhere shows which exchanges were cancelled or rewound.
"""

import re

from memlane_core.base.json_values import Object, fields, name, objects, string, texts_of
from memlane_core.capture.conversation import Exchange
from memlane_core.capture.prompts import INTERRUPTED
from memlane_core.capture.transcripts.reader import TranscriptReader, typed

MESSAGE_TYPES = ("user", "assistant", "attachment")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SCHEDULERS = ("CronCreate", "ScheduleWakeup")
_ANSWER = re.compile(r'"([^"]*+)"="([^"]*+)"')
_TASK_NUMBER = re.compile(r"#(\w+)")


class ClaudeCodeReader(TranscriptReader):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self._length_at: dict[str, int] = {}
        """How many exchanges had begun at each record."""
        self._message_at: dict[str, str | None] = {}
        self._exchange_after: dict[str, int] = {}
        self._calls: dict[str, Object] = {}
        self._tasks: dict[str, Object] = {}
        self._scheduled: set[str] = set()
        self._reply_id = ""
        self._rewound: set[Exchange] = set()
        self._has_parallel_branches = False

    def read(self, record: Object) -> bool:
        uuid, conversation = name(record.get("uuid")), self.conversation
        if uuid in self._length_at or record.get("isSidechain"):
            return False
        kind, said = record.get("type"), False
        if kind in MESSAGE_TYPES:
            conversation.session = name(record.get("sessionId")) or conversation.session
            conversation.directory = string(record.get("cwd")) or conversation.directory
            conversation.branch = string(record.get("gitBranch")) or conversation.branch
            conversation.at = record.get("timestamp")
            read = {"user": self._user, "assistant": self._assistant, "attachment": self._queued}
            said = read[kind](record, uuid or None)
        if uuid:
            self._length_at[uuid] = len(conversation.exchanges)
            is_message = kind in ("user", "assistant")
            self._message_at[uuid] = uuid if is_message else self._preceding(record)
        return said

    def _queued(self, record: Object, uuid: str | None) -> bool:
        """Read a prompt that was typed while the agent worked."""
        queued = fields(record.get("attachment"))
        is_prompt = queued.get("commandMode", "prompt") == "prompt" and not queued.get("isMeta")
        if queued.get("type") != "queued_command" or not is_prompt:
            return False
        if (text := typed(queued.get("prompt"))) in self._scheduled:
            return False
        self.conversation.said("user", text, uuid)
        return bool(text)

    def _user(self, record: Object, uuid: str | None) -> bool:
        conversation, content = self.conversation, fields(record.get("message")).get("content")
        if results := [block for block in objects(content) if block.get("type") == "tool_result"]:
            for result in results:
                self._result(result, fields(record.get("toolUseResult")), uuid)
            return False
        if record.get("isCompactSummary"):
            return False
        text = typed(content)
        is_scheduled = text in self._scheduled and record.get("turnOrigin") != "human"
        if is_scheduled or record.get("scheduledTaskId") or record.get("promptSource") == "system":
            conversation.begin()
            return False
        if record.get("isMeta"):
            return False
        if "".join(texts_of(content)).startswith(INTERRUPTED):
            self._cancel_unanswered()
            return False
        if text:
            self._take_back_rival(record)
        if record.get("promptSource") == "typed":
            self._cancel_unanswered()
        if text or (conversation.exchanges and conversation.current.answered):
            conversation.begin()
        conversation.said("user", text, uuid)
        return bool(text)

    def _cancel_unanswered(self) -> None:
        for exchange in self.conversation.exchanges[-1:]:
            exchange.taken_back |= not exchange.answered

    def _preceding(self, record: Object) -> str | None:
        """Return the message that a record follows: "" at the start, and None if it is unknown."""
        if record.get("parentUuid", "") is None and not record.get("logicalParentUuid"):
            return ""
        return self._message_at.get(name(record.get("parentUuid")))

    def _take_back_rival(self, record: Object) -> None:
        """A prompt in the very place of an earlier one takes that back, with all that followed."""
        conversation, place = self.conversation, self._preceding(record)
        if place is None or self._has_parallel_branches:
            return
        length = self._length_at.get(place, 0)
        if length and conversation.exchanges[length - 1] in self._rewound:
            # Two terminals have the same conversation open, so neither branch was given up.
            self._has_parallel_branches = True
            for exchange in self._rewound:
                exchange.taken_back = False
            return
        end = len(conversation.exchanges)
        for exchange in conversation.exchanges[self._exchange_after.setdefault(place, end) :]:
            if exchange.session == conversation.session and not exchange.taken_back:
                exchange.taken_back = True
                self._rewound |= {exchange} if exchange.answered else set()

    def _assistant(self, record: Object, uuid: str | None) -> bool:
        conversation, message = self.conversation, fields(record.get("message"))
        if record.get("isApiErrorMessage"):
            conversation.current.answered = True
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return False
        # One reply is spread over several records, which share its id.
        if text := "\n\n".join(texts_of(message.get("content"))).strip():
            earlier = conversation.current.messages[-1:]
            reply_id = name(message.get("id"))
            if reply_id and reply_id == self._reply_id and earlier and earlier[0].role != "user":
                earlier[0].text += f"\n\n{text}"
            else:
                conversation.said("assistant", text, uuid)
            self._reply_id = reply_id
        for block in objects(message.get("content")):
            if block.get("type") == "tool_use":
                self._call(block)
        return bool(text)

    def _call(self, call: Object) -> None:
        conversation, tool, given = self.conversation, call.get("name"), fields(call.get("input"))
        conversation.called_tool()
        self._calls[name(call.get("id"))] = call
        if tool in _SCHEDULERS and (prompt := typed(given.get("prompt"))):
            self._scheduled.add(prompt)
        elif tool == "TodoWrite":
            conversation.planned(given.get("todos"), "content")

    def _result(self, result: Object, details: Object, uuid: str | None) -> None:
        conversation, call = self.conversation, self._calls.pop(name(result.get("tool_use_id")), {})
        tool, given = call.get("name"), fields(call.get("input"))
        output = "\n".join(texts_of(result.get("content")))
        if tool in ("Bash", "PowerShell"):
            has_not_ended = given.get("run_in_background") or details.get("backgroundTaskId")
            if not has_not_ended and not output.startswith("The user doesn't want"):
                conversation.ran(string(given.get("command")), not result.get("is_error"), output)
        elif result.get("is_error"):
            return
        elif tool in _EDITORS:
            conversation.changed(string(given.get("file_path") or given.get("notebook_path")))
        elif tool == "AskUserQuestion":
            chosen = fields(details.get("answers")) or dict(_ANSWER.findall(output))
            conversation.chose(((q, ", ".join(texts_of(a))) for q, a in chosen.items()), uuid)
        elif tool == "ExitPlanMode":  # The person has approved the plan.
            conversation.said("assistant", string(given.get("plan")), uuid)
        elif tool in ("TaskCreate", "TaskUpdate"):
            created = _TASK_NUMBER.search(output)
            number = name(given.get("taskId")) or (created[1] if created else "")
            self._tasks[number] = self._tasks.get(number, {}) | given
            conversation.planned(list(self._tasks.values()), "subject")
