import json
import socket
import subprocess
import sys

import pytest

from memlane import marker
from memlane_cli.hook.context import NUDGE_EVERY, within_limit
from memlane_core.capture import spool
from memlane_core.capture.identity import project_of
from tests.support.gateway import new_key, said
from tests.support.stack import Stack


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "orchard" / ".git").mkdir(parents=True)
    (tmp_path / "orchard" / "src").mkdir()
    return tmp_path / "orchard" / "src"


@pytest.fixture
def hook(stack, space, folder):
    def run(name, on=stack, **fields):
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(folder), **fields}
        printed = on.run("hook", f"--space={space}", input=json.dumps(event)).stdout
        if not printed:
            return ""
        [output] = json.loads(printed).values()
        assert output["hookEventName"] == name
        return output["additionalContext"]

    return run


async def test_a_session_gets_its_projects_context_and_is_captured(stack, hook, owner, space):
    await owner.edit_block("human", text="Prefers tabs.")
    await owner.remember("Deploys go through the blue cluster.", project="orchard")
    await owner.remember("Deploys go through the green cluster.", project="vineyard")
    await stack.settled(space)

    start = hook("SessionStart", source="startup")
    told = hook("UserPromptSubmit", prompt="Which cluster do deploys go through?")
    assert hook("Stop", last_assistant_message=f"{told}\nThe blue one.") == ""
    hook("UserPromptSubmit", prompt="I am a subagent's task.", agent_id="a1")
    for _ in range(2):
        hook("UserPromptSubmit", prompt="yes")

    assert "Prefers tabs." in start and "blue cluster" in start and "orchard" in start
    assert "blue cluster" in told and "Prefers tabs." not in told and "green" not in start + told
    assert marker.strip(start + told) == ""
    texts = ["Which cluster do deploys go through?", "The blue one.", "yes", "yes"]
    assert await said(owner) == [texts]
    [thread] = (await owner.list_threads()).threads
    assert (thread.thread, thread.project) == ("claude-code:s1", "orchard")
    assert "The blue one." in hook("SessionStart", source="compact")


async def test_importing_a_captured_session_doubles_nothing(stack, hook, owner, space, tmp_path):
    typed = "<ide_selection>x = 1</ide_selection>Why is this red?"
    spoken = [("user", typed), ("assistant", "Let me look."), ("assistant", "A typo.")]
    hook("UserPromptSubmit", prompt=typed)
    hook("Stop", last_assistant_message="A typo.\n")
    hook("UserPromptSubmit", prompt="<task-notification>Done</task-notification>")
    records = (
        {"type": role, "uuid": text, "sessionId": "s1", "message": {"role": role, "content": text}}
        for role, text in spoken
    )
    (tmp_path / "s1.jsonl").write_text("\n".join(map(json.dumps, records)))

    stack.run("import", tmp_path / "s1.jsonl", "--space", space)

    [texts] = await said(owner)
    assert sorted(texts) == ["A typo.", "Let me look.", "Why is this red?"]


async def test_codex_is_known_by_its_input(hook, owner):
    hook("UserPromptSubmit", prompt="Run the tests.", turn_id="t1", transcript_path=None)
    assert hook("Stop", turn_id="t1", last_assistant_message=None) == ""

    assert [each.thread for each in (await owner.list_threads()).threads] == ["codex:s1"]


async def test_a_stretch_with_nothing_saved_brings_one_nudge(hook, agent):
    def nudged(count):
        return [
            "Nothing has been saved" in hook("UserPromptSubmit", prompt="Go") for _ in range(count)
        ]

    assert nudged(NUDGE_EVERY + 1) == [False] * NUDGE_EVERY + [True]
    await agent.remember("Something was settled.", project="orchard")
    assert not any(nudged(NUDGE_EVERY))


async def test_turns_wait_on_disk_until_a_gateway_answers(stack, hook, owner, space, tmp_path):
    laptop = Stack(tmp_path / "laptop")
    assert hook("UserPromptSubmit", on=laptop, prompt="Use DB_PASSWORD=hunter22 here") == ""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        laptop.set(hook_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert hook("UserPromptSubmit", on=laptop, prompt="Anyone there?") == ""
    waiting = [file.read_text() for file in spool.folder(laptop.home).iterdir()]
    assert len(waiting) == 2 and "hunter22" not in "".join(waiting)

    laptop.set(hook_url=stack.home.access().http_url, hook_key=await new_key(owner, "agent", space))
    hook("Stop", on=laptop, last_assistant_message="Done.")

    assert await said(owner) == [["Use DB_PASSWORD=[redacted] here", "Anyone there?", "Done."]]
    assert not list(spool.folder(laptop.home).iterdir())


async def test_a_damaged_spool_file_does_not_hold_up_the_rest(owner, space, tmp_path):
    home = Stack(tmp_path).home
    spool.add(home, space, {"thread": "t", "turns": [{"id": "1", "text": "No role."}]})
    (spool.folder(home) / "0.json").write_text("{")
    spool.add(home, space, {"thread": "t", "turns": [{"id": "2", "role": "user", "text": "Fine."}]})

    await spool.deliver(home, owner)

    assert await said(owner) == [["Fine."]]
    assert [file.suffix for file in spool.folder(home).iterdir()] == [".refused"] * 2


@pytest.mark.parametrize(
    ("options", "sent"),
    [([], ""), ([], "[1]"), ([], "{}"), (["--nonsense", "1"], "{}"), (["--space=No Such"], "{}")],
)
def test_whatever_goes_wrong_the_hook_exits_with_0(tmp_path, options, sent):
    done = Stack(tmp_path).run("hook", *options, input=sent, check=False)

    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("memlane hook: ")


def test_the_hook_imports_nothing_heavy():
    probe = "import sys, memlane_cli.main, memlane_cli.hook.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())

    assert not loaded & {"nats", "pydantic", "typer", "asyncio", "structlog"}


def test_long_context_is_cut_inside_its_marker():
    text = within_limit([marker.wrap("short"), marker.wrap("日本語" * 3000)])

    assert len(text.encode()) <= 8000 and marker.strip(text) == ""


def test_a_worktree_belongs_to_its_repositorys_project(tmp_path):
    (tmp_path / ".git").write_text("gitdir: /code/orchard/.git/worktrees/fix\n")

    assert project_of(str(tmp_path / "src")) == "orchard"
    assert project_of("/gone/plum") == "plum"
