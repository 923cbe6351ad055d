import json
import socket
import subprocess
import sys

import pytest

from memlane import marker
from memlane_cli.hook.context import within_limit
from memlane_cli.hook.repeats import without_given
from memlane_core.capture import spool, taken_back
from memlane_core.text.tokens import count_tokens
from tests.support.gateway import new_key, said
from tests.support.stack import Stack
from tests.support.transcripts import Transcript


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
        if not (output := json.loads(printed or "{}").get("hookSpecificOutput")):
            return ""
        assert output["hookEventName"] == name
        return output["additionalContext"]

    return run


async def test_a_session_gets_its_projects_context_and_is_captured(
    stack, hook, owner, space, folder
):
    await owner.edit_block("human", text="Prefers tabs.")
    await owner.remember("Deploys go through the blue cluster.", project="orchard")
    await owner.remember("Deploys go through the green cluster.", project="vineyard")
    await stack.settled(space)

    start = hook("SessionStart", source="startup", session_id="s0")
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
    assert (thread.thread, thread.project) == ("claude-code:s1", f"orchard@{folder.parents[1]}")
    assert "The blue one." in hook("SessionStart", source="compact")


@pytest.fixture
def log(tmp_path, folder):
    return Transcript(tmp_path, folder.parent)


@pytest.fixture
def exchange(hook, log):
    """Run the events of one exchange, in between which the transcript is written."""

    def run(prompt, answer, work=lambda: None, on=None, stop=None, **record):
        about = {"transcript_path": str(log.path)} | ({"on": on} if on else {})
        told = hook("UserPromptSubmit", prompt=prompt, **about)
        log.user(prompt, **record)
        work()
        if answer:
            hook("Stop", last_assistant_message=answer, **about, **(stop or {}))
            log.says(answer)  # The transcript can lag behind the event.
        return told

    return run


async def recallable(owner):
    threads = (await owner.list_threads()).threads
    turns = [turn for each in threads for turn in (await owner.read_thread(each.thread)).turns]
    return [turn.text for turn in turns if not turn.synthetic]


async def test_work_is_handed_over_once_and_can_be_erased(stack, hook, exchange, log, owner, space):
    def work():
        log.says("Sessions vanish because Redis evicts them. Let me move them:").edits("login.py")
        log.says("Now let's run the tests:").calls("Bash", "7 passed", command="uv run pytest")
        log.calls("TodoWrite", todos=[{"content": "Delete the Redis config", "status": "pending"}])

    exchange(
        "<ide_selection>x</ide_selection>People get logged out at random, fix it", "Done.", work
    )
    exchange("commit this", "Committed, and pushed to the branch on origin.")
    captured = await said(owner)
    stack.run("import", log.path, "--space", space)
    assert await said(owner) == captured
    await stack.settled(space)

    opening = hook("SessionStart", source="startup", session_id="s2")
    facts = "logged out|Redis evicts|login.py|`uv run pytest`|Delete the Redis config"
    assert [fact for fact in facts.split("|") if fact not in opening] == []
    assert "7 passed" not in opening and "Now let" not in opening and count_tokens(opening) <= 600
    for prompt in ("commit this and push", "yes, do it", "where were we?"):
        assert hook("UserPromptSubmit", prompt=prompt, session_id="s2") == ""
    assert hook("SessionStart", source="resume", session_id="s2") == ""
    assert "Redis evicts" in hook("SessionStart", source="compact", session_id="s2")

    opened = "<ide_opened_file>The user opened the file /x/login.py in the IDE.</ide_opened_file>"
    questions = (
        "where were we?",
        "why did we drop Redis?",
        f"{opened}what did we do to this file?",
    )
    reader = Stack(stack.home.path, hook="read")
    for prompt in questions:
        assert "Redis evicts" in hook("UserPromptSubmit", reader, prompt=prompt, session_id=prompt)

    stack.run("erase", "--thread", "claude-code:s1", "--yes", "--space", space)
    assert "login.py" not in hook("SessionStart", source="startup", session_id="s3")


async def test_words_that_were_not_said_or_were_taken_back_go(stack, exchange, log, owner):
    exchange("Watch the deploy.", "I will.", stop={"session_crons": [{"prompt": "Check it."}]})
    exchange("Check it.", "It is up.", isMeta=True, scheduledTaskId="1")
    fork = log.last
    exchange("Use Kafka.", "Kafka it is.", lambda: log.edits("kafka.py"))
    assert "Use Kafka." in await recallable(owner)
    exchange("Use Rabbit.", None, parentUuid=fork)
    exchange("Use NATS.", "NATS it is.", parentUuid=fork)

    kept = ["Watch the deploy.", "I will.", "It is up.", "Use NATS.", "NATS it is."]
    assert await recallable(owner) == kept
    assert "kafka" not in str(await said(owner)).lower()

    logged = "SELECT text FROM turn_versions WHERE text LIKE 'Use %' ORDER BY text"
    await taken_back.erase_due(stack.home, owner)
    assert len((await owner.sql(logged)).rows) == 3
    await taken_back.erase_due(stack.home, owner, grace=-60)
    assert (await owner.sql(logged)).rows == ({"text": "Use NATS."},)
    assert await recallable(owner) == kept


async def test_narration_that_an_earlier_release_imported_is_not_recalled(stack, owner):
    spoken = ("Fix the kiln timer.", "Now let's test the kiln timer:", "The kiln timer works now.")
    roles = ("user", "assistant", "assistant")
    turns = [
        {"id": text, "role": role, "text": text} for role, text in zip(roles, spoken, strict=True)
    ]
    await owner.record("claude-code:old", turns)

    hits = (await owner.recall("kiln timer", wait=25)).hits

    assert {hit.text for hit in hits} == {spoken[0], spoken[2]}


@pytest.mark.parametrize("transcript", [None, "/nowhere/s1.jsonl"])
async def test_a_run_without_a_transcript_is_not_recorded(hook, owner, transcript):
    hook("UserPromptSubmit", prompt="Off the record.", transcript_path=transcript)
    hook("Stop", last_assistant_message="Fine.", transcript_path=transcript)

    assert await said(owner) == []


@pytest.mark.parametrize(
    ("setting", "recalls", "records"),
    [
        ({"hook": "off"}, False, False),
        ({"hook": "false"}, False, False),
        ({"hook": "read"}, True, False),
        ({"hook_exclude": "/srv,orchard"}, False, False),
        ({"hook_budget": 0}, False, True),
    ],
)
async def test_the_owners_switches(stack, exchange, owner, space, setting, recalls, records):
    await owner.remember("Deploys go through the blue cluster.", project="orchard")
    await stack.settled(space)
    question = "Which cluster do deploys go through?"

    told = exchange(question, "Blue.", on=Stack(stack.home.path, **setting))
    exchange("Thanks.", "Welcome.")

    assert ("blue cluster" in told) == recalls
    assert await recallable(owner) == [question, "Blue."] * records + ["Thanks.", "Welcome."]


def test_a_failed_start_is_reported_once(tmp_path):
    broken = Stack(tmp_path, log_level="nonsense")
    event = {"session_id": "s", "cwd": str(tmp_path), "prompt": "Why?", "transcript_path": None}

    first, second = (
        broken.run("hook", input=json.dumps(event | {"hook_event_name": name})).stdout
        for name in ("SessionStart", "UserPromptSubmit")
    )

    assert "MEMLANE_LOG_LEVEL" in json.loads(first)["systemMessage"] and second == ""


def test_only_new_sentences_are_given_again():
    def context(*lines):
        return marker.wrap("\n".join(["Earlier work:", "[Mon 2026-03-02] branch main", *lines]))

    given, first = set(), "We dropped Redis from the login service last week."
    assert without_given(context(f"- Found: {first}"), given) == context(f"- Found: {first}")
    assert without_given(context(f"assistant: {first[:45]}…"), given) == ""
    later = without_given(context(f"- Found: {first} It evicted sessions."), given)
    assert later == context("- Found: … It evicted sessions.")


async def test_turns_wait_on_disk_until_a_gateway_answers(stack, hook, owner, space, tmp_path):
    laptop = Stack(tmp_path / "laptop", log_level="nonsense")
    assert hook("UserPromptSubmit", on=laptop, prompt="Use DB_PASSWORD=hunter22 here") == ""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hasty = Stack(laptop.home.path, hook_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        del hasty.environment["PYTHONPATH"]  # It keeps the hook's real deadlines.
        assert hook("UserPromptSubmit", on=hasty, prompt="Anyone there?") == ""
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
