"""What the hook does on each event of a coding agent."""

import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast, get_args

from memlane import spaces
from memlane.errors import MemlaneError, Unavailable
from memlane.home import Home
from memlane_cli.hook import context, recording, session, starting
from memlane_cli.hook.gateway import Gateway, NotListening
from memlane_cli.hook.repeats import without_given
from memlane_core.base.json_values import objects, string
from memlane_core.capture import identity, repositories, spool, taken_back
from memlane_core.capture.moves import with_earlier_places
from memlane_core.capture.prompts import own_words
from memlane_core.capture.repositories import Project
from memlane_core.capture.switches import Switches
from memlane_core.text.quoting import for_terminal
from memlane_schemas import limits, subjects

RECALL_SECONDS = 1.2
_OPENING_SECONDS = 3
_RECORD_SECONDS = 0.6
# How long to wait for the stack to start. A person who has typed a prompt is waiting too.
_START_SECONDS, _START_SECONDS_AT_PROMPT = 30, 7
_GEMINI_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop"}
_OPENING = "opening"


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raise `Unavailable` in a step that is late."""

    def late(*_: object) -> None:
        raise Unavailable(f"No answer within {seconds} s.")

    signal.signal(signal.SIGALRM, late)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def report(problem: object) -> None:
    """Write to where the agent's debug log shows it."""
    print(for_terminal(f"memlane hook: {problem}"), file=sys.stderr)


def _agent(event: dict[str, Any], named: str | None) -> identity.Agent:
    if named in get_args(identity.Agent):
        return cast(identity.Agent, named)
    transcript = os.path.basename(event.get("transcript_path") or "")
    if event["hook_event_name"] in _GEMINI_EVENTS or transcript.startswith("session-2"):
        return "gemini"
    return "codex" if "turn_id" in event or transcript.startswith("rollout-") else "claude-code"


class Hook:
    def __init__(
        self, event: dict[str, Any], options: Mapping[str, str | None], home: Home, owner: Switches
    ) -> None:
        self._event, self._home, self._owner = event, home, owner
        self._name = _GEMINI_EVENTS.get(event["hook_event_name"], event["hook_event_name"])
        self._now = datetime.now(UTC).isoformat()
        self._space = (
            options.get("--space") or os.environ.get("MEMLANE_SPACE") or subjects.DEFAULT_SPACE
        )
        spaces.checked(self._space)
        self._agent = _agent(event, options.get("--agent"))
        self._thread = identity.thread_of(self._agent, event["session_id"])
        self._gateway = Gateway(home, self._space, _OPENING_SECONDS)
        self._file = session.file_of(home, self._space, self._thread)
        self._session = session.load(self._file)
        self._project = self._find_project(options.get("--project"))
        self._transcript = Path(string(event.get("transcript_path")))
        self._output: dict[str, Any] = {}
        self._turns: list[recording.Turn] = []
        # A caller that sends no such field has no transcripts at all, so its events are recorded.
        self._events_only = "transcript_path" not in event
        self._keeps = self._events_only or os.path.isfile(self._transcript)
        self._records = self._keeps and owner.mode == "on"

    def _find_project(self, named: str | None) -> Project:
        """An answer belongs to its question's project, wherever the agent has gone meanwhile."""
        kept = self._session.project
        project = Project(*kept) if kept else None
        if project is None or self._name in ("SessionStart", "UserPromptSubmit"):
            project = repositories.moved_to(project, string(self._event.get("cwd")))
        project = with_earlier_places(project, self._home)
        self._session.project = list(project)
        return Project(named, project.root) if named else project

    def _text(self, field: str) -> str:
        return string(self._event.get(field)).encode(errors="replace").decode()

    def _recall(self, query: str, prompt_id: str) -> list[str]:
        state, gateway, budget = self._session, self._gateway, self._owner.budget
        in_view = None if state.compacted else self._thread
        found = {}
        with within(_OPENING_SECONDS if state.opening_due else RECALL_SECONDS):
            if state.opening_due:
                found[_OPENING] = context.opening(gateway, self._project, in_view, budget)
            if query:
                found[prompt_id] = context.for_prompt(
                    gateway, query, self._project, in_view, budget
                )
        state.opening_due = False
        given, told = {key for keys in state.given.values() for key in keys}, []
        for name, text in found.items():
            before = set(given)
            told.append(without_given(text, given))
            state.given[name] = [*state.given.get(name, ()), *(given - before)]
        return told

    def _tell(self, query: str = "", prompt_id: str = "") -> None:
        if self._owner.budget == 0 or not (query or self._session.opening_due):
            return
        try:
            try:
                told = self._recall(query, prompt_id)
            except NotListening:
                session.save(self._session, self._file)  # The agent may give up the hook first.
                is_start = self._name == "SessionStart"
                starting.start(self._home, _START_SECONDS if is_start else _START_SECONDS_AT_PROMPT)
                self._gateway = Gateway(self._home, self._space, _OPENING_SECONDS)
                told = self._recall(query, prompt_id)
        except MemlaneError as error:
            report(error)
            if not self._session.warned:
                self._session.warned = True
                self._output["systemMessage"] = for_terminal(f"Memlane gave no memory. {error}")
            return
        if text := context.within_limit(told):
            given = {"hookEventName": self._event["hook_event_name"], "additionalContext": text}
            self._output["hookSpecificOutput"] = given

    def _forget_given(self) -> None:
        self._session.given, self._session.compacted, self._session.opening_due = {}, True, True

    def _start(self) -> None:
        source, state = self._event.get("source"), self._session
        session.delete_old(self._file.parent)
        if source == "compact":
            self._forget_given()
        elif source == "clear":
            state.given = {}
        # A fork or a resumed conversation still has its opening. Gemini CLI drops it on resuming.
        has_opening = source == "fork" or (source == "resume" and _OPENING in state.given)
        if has_opening and self._agent == "gemini":
            state.given, has_opening = {}, False
        state.opening_due = not has_opening
        self._tell()

    def _follow_transcript(self, answer: str = "") -> None:
        """Record what the transcript has gained, and withdraw what was taken back."""
        from memlane_cli.hook import transcript  # Most prompts do not need the readers.

        state, is_stop = self._session, self._name == "Stop"
        conversation = transcript.read(self._agent, self._event["session_id"], self._transcript)
        if answer and self._agent != "gemini":  # It sends all of an exchange's replies as one.
            recording.add_last_answer(conversation, answer)
        if conversation.compactions > state.compactions:
            self._forget_given()
        state.compactions = conversation.compactions
        last = conversation.exchanges[-1] if conversation.exchanges else None
        if last and state.asked_at and not is_stop and not last.answered:
            last.taken_back = True
        is_excluded = last and self._owner.leave_out(last.directory)
        self._turns += recording.changes(
            state,
            conversation,
            self._project.root,
            watch_last=is_stop and self._records and not is_excluded,
            whole=self._agent == "opencode",
        )

    def _prompt(self) -> None:
        state = self._session
        if state.asked_at and os.path.isfile(self._transcript):  # The last prompt was interrupted.
            self._follow_transcript()
        said = identity.turn_text(own_words(prompt := self._text("prompt")))
        if not said or identity.fingerprint(said) in state.scheduled:
            self._tell()
            return
        turn = recording.from_event(state, "user", said)
        state.asked_at = self._now
        if self._owner.mode == "on":
            state.watched.append(turn["id"])
        if self._records:
            state.recorded[turn["id"]] = identity.fingerprint(said)
            self._turns.append(turn)
        self._tell(context.query_of(said, prompt), turn["id"])

    def _stop(self) -> None:
        answer = self._text("last_assistant_message") or self._text("prompt_response")
        for cron in objects(self._event.get("session_crons")):
            scheduled = identity.fingerprint(identity.turn_text(string(cron.get("prompt"))))
            self._session.scheduled = list({*self._session.scheduled, scheduled})
        if os.path.isfile(self._transcript):
            self._follow_transcript(answer)
        elif self._records and (said := identity.turn_text(answer)):
            self._turns.append(recording.from_event(self._session, "assistant", said))

    def _plan_erasures(self) -> None:
        """A withdrawn prompt is no longer recalled, but only an erasure takes it off the log."""
        for turn in self._turns:
            if turn["role"] == "user" and self._gateway.is_local:
                plan = taken_back.erase_later if turn.get("synthetic") else taken_back.keep
                plan(self._home, self._space, self._thread, turn["id"])

    def _record(self, begun_at: str) -> None:
        branch = repositories.branch_of(self._project.root)
        about = {"at": self._now, "metadata": {"branch": branch} if branch else {}}
        turns = [turn | about for turn in self._turns]
        for start in range(0, len(turns), limits.TURNS_PER_EVENT):
            batch = {
                "begun_at": begun_at,
                "thread": self._thread,
                "project": self._project.name,
                "source": self._agent,
                "turns": turns[start : start + limits.TURNS_PER_EVENT],
            }
            try:
                with within(_RECORD_SECONDS):
                    self._gateway.ask("turns", **batch)
                    self._gateway.deliver_spool()
            except MemlaneError as error:
                report(error)
                spool.add(self._home, self._space, batch)

    def serve(self) -> dict[str, Any]:
        """Return what the agent is to be told."""
        begun_at = self._session.asked_at or self._now
        if self._name == "SessionStart":
            self._start()
        elif self._name == "UserPromptSubmit":
            self._prompt()
        elif self._name in ("Stop", "SessionEnd"):
            self._stop()
            self._session.asked_at = None
        if self._records:
            self._record(begun_at)
            self._plan_erasures()
        session.save(self._session, self._file)
        return self._output
