"""One run of the hook. It exits with 0 whatever happens, because 2 would reject the prompt."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NoReturn, cast

from memlane import spaces
from memlane.errors import InvalidRequest, MemlaneError, Unavailable
from memlane.home import Home
from memlane_cli.hook import context
from memlane_cli.hook.gateway import Gateway
from memlane_cli.hook.session import Session
from memlane_core.capture import identity, spool
from memlane_core.capture.prompts import own_words
from memlane_core.capture.turn_text import fitted
from memlane_core.text.quoting import for_terminal
from memlane_schemas import limits, subjects

_OPTIONS = ("--space", "--project", "--agent")
_RECALL_SECONDS = 1.2
_RECORD_SECONDS = 0.6
_SPEAKING = {
    "UserPromptSubmit": ("user", "prompt"),
    "Stop": ("assistant", "last_assistant_message"),
}


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    """Give up on a step that fails or is late, and say so where the agent's debug log shows it."""

    def late(*_: object) -> None:
        raise Unavailable(f"No answer within {seconds} s.")

    signal.signal(signal.SIGALRM, late)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except MemlaneError as error:
        print(for_terminal(f"memlane hook: {error}"), file=sys.stderr)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _agent(event: dict[str, Any], named: str | None) -> identity.Agent:
    if named in ("claude-code", "codex"):
        return cast(identity.Agent, named)
    transcript = os.path.basename(event.get("transcript_path") or "")
    return "codex" if "turn_id" in event or transcript.startswith("rollout-") else "claude-code"


class Hook:
    def __init__(self, event: dict[str, Any], options: Mapping[str, str | None]) -> None:
        self._event = event
        self._home = Home.from_environment()
        self._space = (
            options.get("--space") or os.environ.get("MEMLANE_SPACE") or subjects.DEFAULT_SPACE
        )
        spaces.checked(self._space)
        self._agent = _agent(event, options.get("--agent"))
        self._thread = identity.thread_of(self._agent, event["session_id"])[
            : limits.NAME_CHARACTERS
        ]
        self._project = options.get("--project") or identity.project_of(event.get("cwd") or "")
        self._gateway = Gateway(self._home, self._space, _RECALL_SECONDS)
        self._session = Session(self._home, self._space, self._thread)

    def _recall(self, name: str, said: str) -> list[str]:
        gateway, session, project, told = self._gateway, self._session, self._project, []
        with _within(_RECALL_SECONDS):
            if name == "SessionStart":
                is_compacted = self._event.get("source") == "compact"
                session.compacted |= is_compacted
                session.clear_old()
                told += context.at_start(gateway, project, self._thread if is_compacted else None)
            elif name == "UserPromptSubmit" and said:
                in_view = None if session.compacted else self._thread
                told.append(context.for_prompt(gateway, said, project, in_view))
                told.insert(0, context.nudge(gateway, session, project))
        return told

    def _record(self, role: str, said: str, at: datetime) -> None:
        turn = {"id": identity.turn_id(role, said, self._session.seen), "role": role}
        begun_at = at.isoformat() if role == "user" else self._session.asked_at or at.isoformat()
        self._session.asked_at = begun_at if role == "user" else None
        turns = {
            "begun_at": begun_at,
            "thread": self._thread,
            "project": self._project,
            "source": self._agent,
            "turns": [turn | {"at": at.isoformat()} | fitted(said)],
        }
        recorded = None
        with _within(_RECORD_SECONDS):
            recorded = self._gateway.ask("turns", **turns)
            self._gateway.deliver_spool()
        if not recorded:
            spool.add(self._home, self._space, turns)

    def serve(self) -> None:
        name, now = self._event["hook_event_name"], datetime.now(UTC)
        role, field = _SPEAKING.get(name, ("", ""))
        said = (self._event.get(field) or "").encode(errors="replace").decode()
        said = identity.turn_text(own_words(said) if role == "user" else said)
        if text := context.within_limit(self._recall(name, said)):
            output = {"hookEventName": name, "additionalContext": text}
            print(json.dumps({"hookSpecificOutput": output}))
        if said:
            self._record(role, said, now)
        self._session.save()


def options_of(arguments: list[str]) -> dict[str, str | None]:
    words = [part for word in arguments for part in word.split("=", word.startswith("--"))]
    return dict(zip(words[::2], words[1::2], strict=False))


def run(options: Mapping[str, str | None]) -> NoReturn:
    try:
        if unknown := options.keys() - set(_OPTIONS):
            raise InvalidRequest(f"There is no option {min(unknown)}.")
        event = None
        with _within(_RECALL_SECONDS):
            event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
        # What a subagent is told comes from the agent, not from the person.
        if event is not None and not event.get("agent_id"):
            Hook(event, options).serve()
        sys.stdout.flush()
    except Exception as error:  # noqa: BLE001  (nothing may stop the agent)
        print(for_terminal(f"memlane hook: {type(error).__name__}: {error}"), file=sys.stderr)
    finally:
        os._exit(0)  # an ordinary exit fails if the agent has closed the pipe
