"""A coding agent's conversation, whichever program wrote it, and the turns that are kept of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memlane_core.base.json_values import objects, string
from memlane_core.capture import identity, work
from memlane_core.capture.checks import CheckRun, checks_in
from memlane_core.capture.narration import tells_something
from memlane_core.capture.repositories import pure_path

Role = Literal["user", "assistant", "tool"]
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


@dataclass
class Message:
    role: Role
    text: str
    at: object
    original: str | None = None
    """An id that is the same in every fork that has a copy of it."""
    tag: str | None = None


@dataclass(eq=False)
class Exchange:
    """A prompt, and all that follows it up to the next. A program's own prompt has no message."""

    session: str
    directory: str
    branch: str
    at: object
    messages: list[Message] = field(default_factory=list)
    files: dict[str, None] = field(default_factory=dict)
    checks: list[CheckRun] = field(default_factory=list)
    open_tasks: list[str] | None = None
    answered: bool = False
    taken_back: bool = False


class CapturedTurn(NamedTuple):
    id: str
    role: Role
    text: str
    at: object
    original: str | None
    synthetic: bool
    tags: tuple[str, ...]
    metadata: dict[str, str]


class Conversation:
    """A transcript's reader tells it what happened, in order."""

    def __init__(self, session: str) -> None:
        self.exchanges: list[Exchange] = []
        self.session, self.directory, self.branch, self.remote = session, "", "", ""
        self.forked_from = ""
        self.by_subagent = False
        self.compactions = 0
        self.at: object = None
        self.seen: dict[str, Counter[str]] = defaultdict(Counter)
        """How often each session has had each text, once `turns` has run."""

    def begin(self) -> Exchange:
        self.exchanges.append(Exchange(self.session, self.directory, self.branch, self.at))
        return self.exchanges[-1]

    @property
    def current(self) -> Exchange:
        latest = self.exchanges[-1] if self.exchanges else None
        return latest if latest and latest.session == self.session else self.begin()

    def said(
        self, role: Role, text: str, original: str | None = None, tag: str | None = None
    ) -> None:
        if text.strip():
            self.current.answered |= role != "user"
            self.current.messages.append(Message(role, text.strip(), self.at, original, tag))

    def chose(self, answers: Iterable[tuple[str, str]], original: str | None = None) -> None:
        """The questions are the agent's words, and only the answers are the person's."""
        for question, answer in answers:
            if answer.strip():
                self.said("assistant", question, original, work.CHOICE_TAG)
                self.said("user", answer, original, work.CHOICE_TAG)

    def called_tool(self) -> None:
        exchange = self.current
        exchange.answered, exchange.branch = True, self.branch
        if exchange.messages and exchange.messages[-1].role == "assistant":
            exchange.messages[-1].tag = work.PROGRESS_TAG

    def changed(self, path: str) -> None:
        if path:
            self.current.files[str(pure_path(self.directory) / path.strip())] = None

    def patched(self, patch: str) -> None:
        for path in _PATCHED.findall(patch):
            self.changed(path)

    def ran(self, command: str, succeeded: bool, output: str) -> None:
        self.current.checks += checks_in(command, succeeded, output)

    def planned(self, tasks: object, text_field: str) -> None:
        """`tasks` is the agent's whole to-do list."""
        done = ("completed", "cancelled", "deleted")
        unfinished = (task for task in objects(tasks) if task.get("status") not in done)
        self.current.open_tasks = [string(task.get(text_field)) for task in unfinished]

    def turns(self, roots: Iterable[str]) -> Iterator[tuple[Exchange, list[CapturedTurn]]]:
        """Yield each exchange with its turns. `roots` has the project folder of each exchange."""
        self.seen.clear()
        state = _WorkState()
        for exchange, root in zip(self.exchanges, roots, strict=True):
            about = {"branch": exchange.branch} if exchange.branch not in ("", "HEAD") else {}
            turns = _spoken(exchange, self.seen[exchange.session], about)
            if not exchange.taken_back and (text := state.after(exchange, root)):
                first = turns[0] if turns else None
                name = f"work-{first.id if first else identity.fingerprint(str(exchange.at))}"
                original = first and first.original and f"work/{first.original}"
                at = turns[-1].at if turns else exchange.at
                turns.append(
                    CapturedTurn(name, "tool", text, at, original, True, (work.TAG,), about)
                )
            yield exchange, turns


def _spoken(exchange: Exchange, seen: Counter[str], about: dict[str, str]) -> list[CapturedTurn]:
    turns: list[CapturedTurn] = []
    for each in exchange.messages:
        if text := identity.turn_text(each.text):
            asked = bool(turns) and turns[-1].role == "user" and turns[-1].text.endswith("?")
            is_progress = each.tag == work.PROGRESS_TAG
            narrates = is_progress and not tells_something(text, after_question=asked)
            name, tags = identity.turn_id(each.role, text, seen), (each.tag,) if each.tag else ()
            turns.append(
                CapturedTurn(name, each.role, text, each.at, each.original, narrates, tags, about)
            )
    return turns


def _relative(command: str, root: str) -> str:
    """Take the project's folder out of a command, so that it runs in any clone."""
    if len(root) < 2:
        return command
    command = re.sub(rf"^cd [\"']?{re.escape(root)}/?[\"']? && ", "", command)
    return command.replace(f"{root}/", "")


class _WorkState:
    """What is still open and still failing, which carries over from one exchange to the next."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._failing: dict[str, str] = {}

    def after(self, exchange: Exchange, root: str) -> str:
        paths, top = map(pure_path, exchange.files), pure_path(root)
        files = [path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)]
        if not files and not exchange.checks and exchange.open_tasks in (None, self._open):
            return ""
        self._open = self._open if exchange.open_tasks is None else exchange.open_tasks
        passed = []
        for kind, written, has_passed in exchange.checks:
            self._failing[kind] = "" if has_passed else _relative(written, root)
            if has_passed:
                passed.append((kind, _relative(written, root)))
        facts = [
            *((work.CHANGED, file) for file in files),
            *reversed(dict.fromkeys(reversed(passed))),
            *((work.FAILING, command) for command in self._failing.values()),
            *((work.OPEN, task) for task in self._open),
        ]
        return identity.turn_text(work.written(facts))
