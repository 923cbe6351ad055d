"""Recognises the shell commands that build, test or lint a project."""

import re
from collections.abc import Iterator
from typing import NamedTuple

KINDS = ("Build", "Test", "Lint", "Type check", "Format")
_TOOLS = {
    "Build": "make cmake ninja meson webpack xcodebuild",
    "Test": "pytest unittest tox nox jest vitest mocha rspec phpunit pest ctest bats",
    "Lint": "ruff flake8 pylint eslint biome oxlint rubocop golangci-lint shellcheck pre-commit",
    "Type check": "mypy pyright ty tsc vue-tsc phpstan",
    "Format": "black prettier gofmt rustfmt clang-format",
}
_TASKS = {
    "Build": "build compile package assemble",
    "Test": "test tests spec nextest verify",
    "Lint": "lint clippy vet check analyze",
    "Type check": "typecheck types mypy",
    "Format": "format fmt",
}
_KIND_OF_TOOL = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}
_KIND_OF_TASK = {task: kind for kind, tasks in _TASKS.items() for task in tasks.split()}
# These take the name of a task, as any script of the project's own may.
_TASK_RUNNERS = frozenset(
    "make just task npm pnpm yarn bun deno cargo go gradle mvn dotnet swift mix rake rails sbt "
    "bazel zig flutter dart composer hatch uv poetry docker ruff nx turbo vite next ng playwright "
    "manage.py artisan stack cabal lein mise".split()
)
_WRAPPERS = re.compile(
    r"(?:\w+=\S*+\s+|(?:(?:uv|poetry|pdm|pipenv|hatch) run|(?:bundle|pnpm|npm) exec|npx|bunx|uvx"
    r"|\S*python[\d.]*(?: -m)?|time|env|timeout \S+|bash|sh|php)\s+(?:--[\w-]+\s+)*+)*+"
)
_QUOTED_OR_OPERATOR = re.compile(r"""'[^']*+'|"[^"]*+"|(&&|\|\||[;|\n])""")
_REDIRECTION = re.compile(r"\s+[\d&]?>+\s*+\S+")
_ONLY_ASKS = re.compile(r"--(?:help|version|collect-only|co|markers|list|dry-run)\b|\s-h\b")
_FAILED = re.compile(r"(?<!\b0 )(?<!\bno )\b(?:fail(?:ed|ures?)?|errors?|not found)\b", re.I)
_LONGEST = 2_000
_OUTPUT_END = 2_000


class CheckRun(NamedTuple):
    kind: str
    command: str
    passed: bool


def kind_of(step: str) -> str | None:
    wrappers = _WRAPPERS.match(step)
    program, *arguments = step[wrappers.end() if wrappers else 0 :].split() or [""]
    name = program.rpartition("/")[2]
    words = [word for word in arguments if not word.startswith("-")][:3]
    if _ONLY_ASKS.search(step) or {"install", "add", "remove"} & set(words[:2]):
        return None
    is_script = name not in _KIND_OF_TOOL and ("/" in program or name.endswith(".sh"))
    if name in _TASK_RUNNERS or is_script:
        named = re.split(r"[\W_]+", name) if is_script else []
        tasks = [*named, *(re.split(r"[:_-]", word.replace("type-", "type"))[0] for word in words)]
        if kind := next(filter(None, map(_KIND_OF_TASK.get, tasks)), None):
            return kind
    return None if name == "make" and words else _KIND_OF_TOOL.get(name)


def _steps(command: str) -> Iterator[tuple[str, str]]:
    """Yield each simple command with the operator that follows it."""
    start = 0
    for found in _QUOTED_OR_OPERATOR.finditer(command):
        if found[1]:
            yield command[start : found.start()], found[1]
            start = found.end()
    yield command[start:], ""


def checks_in(command: str, succeeded: bool, output: str) -> Iterator[CheckRun]:
    """Yield the checks in a command. Its output is read only if a pipe hides its status."""
    if len(command) > _LONGEST or "<<" in command:
        return
    steps, before = list(_steps(command.strip())), ""
    for number, (written, _) in enumerate(steps):
        step = _REDIRECTION.sub("", written).strip()
        if step.startswith(("cd ", "source ", ". ")):
            before += f"{step} && "
        elif kind := kind_of(step):
            hidden = any(operator not in ("&&", "") for _, operator in steps[number:])
            passed = succeeded and not (hidden and _FAILED.search(output[-_OUTPUT_END:]))
            yield CheckRun(kind, " ".join((before + step).split()), passed)


def _names_files(word: str) -> bool:
    return bool(re.search(r"/(?!\.\.\.$)|\w\.[a-z]{1,4}\b|::|^-[km]$|^--(?:filter|grep)", word))


def most_general(commands: list[str]) -> str:
    """Choose the latest command, or an earlier form of it that is not narrowed to some files.

    `commands` are of one kind, latest first.
    """
    words = commands[0].split()
    end = next((n for n, word in enumerate(words) if n and _names_files(word)), len(words))
    stem = [word for word in words[:end] if not word.startswith("-")]
    for command in commands if end < len(words) and "&&" not in words else ():
        own = command.split()
        if [word for word in own if word[0] not in "-."] == stem:
            return command
    return commands[0]
