"""The real programs, connected with `memlane connect`, against a scripted model."""

import html
import json
import sys

import platformdirs
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.clients.programs import PROGRAMS, ClaudeCode, Codex
from tests.clients.scripted_model import Call, ScriptedModel
from tests.support.stack import eventually

MAKEFILE = "test:\n\t@echo output-of-the-tests\nlint:\n\t@false\n"
CAUSE = "The cause is that totals are added as floats. Let me fix it:"


def stories(*kinds):
    return pytest.mark.parametrize(
        "program", kinds, ids=[each.name for each in kinds], indirect=True
    )


@pytest.fixture
def program(request, stack, space, tmp_path):
    with ScriptedModel() as model:
        program = request.param(tmp_path / "home", model)
        # A hook that starts Memlane must find what has been downloaded.
        (program.home / ".cache").mkdir()
        (program.home / ".cache/memlane").symlink_to(platformdirs.user_cache_path("memlane"))
        program.environment["HF_HUB_CACHE"] = HF_HUB_CACHE
        connect = [sys.executable, "-m", "memlane_cli", "connect", program.name, "--install"]
        program.run(*connect, f"--space={space}", cwd=tmp_path, MEMLANE_HOME=str(stack.home.path))
        yield program
        model.shutdown()


@pytest.fixture
def clone(program, tmp_path):
    def make(folder, owner="acme"):
        (path := tmp_path / folder).mkdir(parents=True)
        program.run("git", "init", "-b", "rounding", cwd=path)
        program.run("git", "remote", "add", "origin", f"git@example.org:{owner}/shop.git", cwd=path)
        (path / "Makefile").write_text(MAKEFILE)
        return path

    return make


def given(request):
    """Return what Memlane added to a request."""
    parts = html.unescape(request).split("<memlane-context>\\n")[1:]
    return "".join(part.partition("</memlane-context>")[0] for part in parts)


async def stored(owner):
    threads = (await owner.list_threads()).threads
    return [turn for each in threads for turn in (await owner.read_thread(each.thread)).turns]


@stories(*PROGRAMS)
async def test_the_next_conversation_picks_up_the_work(program, clone, stack, owner, space):
    shop = clone("shop")
    program.ask(
        "Invoice totals are off by a cent, please fix the rounding",
        [CAUSE, program.write(shop / "totals.py", "CENTS = 100")],
        ["Now let me lint it:", program.shell("make lint")],
        [program.shell("make test")],
        [program.memlane("remember", text="Money is counted in whole cents.")],
        ["Done."],
        cwd=shop,
        options=program.trusting,
    )
    await stack.settled(space)
    captured = await stored(owner)
    stack.run("import", program.home / program.transcripts, "--space", space)
    assert await stored(owner) == captured
    assert "output-of-the-tests" not in str(captured)

    second = clone("second-clone")
    # Nothing is allowed here but what `connect` has allowed.
    opening, recalled = program.ask(
        "commit this", [program.memlane("recall", query="money")], ["Committed."], cwd=second
    )
    handoff = given(opening)
    for fact in ("off by a cent", "added as floats", "branch rounding", "totals.py"):
        assert fact in handoff
    assert "Test: `make test`" in handoff and "`make lint` failed" in handoff
    assert "Now let me" not in handoff
    assert recalled.count("whole cents") > opening.count("whole cents")

    [resumed] = program.ask("yes, do it", ["Pushed."], cwd=second, options=program.resuming)
    assert given(resumed).count("off by a cent") == 1

    [elsewhere] = program.ask(
        "How is money counted in the invoice totals?", ["No idea."], cwd=clone("b/shop", "other")
    )
    assert given(elsewhere) == ""


@stories(ClaudeCode, Codex)
async def test_a_run_without_a_transcript_is_not_recorded(program, clone, owner):
    shop = clone("shop")
    await owner.remember("Deploys go through the blue cluster.", project="shop")

    [request] = program.ask("Off the record", ["Fine."], cwd=shop, options=program.unsaved)
    [switched_off] = program.ask("Also private", ["Fine."], cwd=shop, MEMLANE_HOOK="off")

    assert "blue cluster" in given(request) and given(switched_off) == ""
    assert await stored(owner) == []


@stories(ClaudeCode)
async def test_the_first_request_has_two_tools_and_starts_memlane(program, clone, stack, owner):
    await owner.remember("Deploys go through the blue cluster.", project="shop")
    stack.down()

    [request] = program.ask("Which cluster do deploys go through?", ["Blue."], cwd=clone("shop"))

    assert "blue cluster" in given(request)
    tools = [tool for tool in json.loads(request)["tools"] if not tool.get("defer_loading")]
    loaded = {tool["name"] for tool in tools if "memlane" in tool["name"]}
    assert loaded == {"mcp__memlane__recall", "mcp__memlane__remember"}


@stories(ClaudeCode)
async def test_only_what_was_said_and_chosen_at_the_terminal_is_recalled(program, clone, owner):
    options = [{"label": label, "description": "A queue"} for label in ("NATS", "Kafka")]
    question = {"question": "Which queue?", "header": "Queue", "options": options}
    asking = Call("AskUserQuestion", {"questions": [question | {"multiSelect": False}]})

    async def recallable():
        return [turn.text for turn in await stored(owner) if not turn.synthetic]

    with program.terminal(clone("shop")) as terminal:
        terminal.say("pick a queue", [asking], ["Picked."], until="Kafka")
        terminal.press("\r", until="Picked")
        terminal.say("a prompt to cancel", None)
        terminal.press("\x1b", "\x15")
        terminal.say("a prompt to rewind", ["Unwanted."], until="Unwanted")
        terminal.say("/rewind", until="Restore")
        terminal.press("\x1b[A", "\r", "\r", "\x15")
        terminal.say("the last prompt", ["Finished."], until="Finished")

        async def is_finished():
            return "Finished." in await recallable()

        await eventually(is_finished)

    said = ["pick a queue", "Which queue?", "NATS", "Picked.", "the last prompt", "Finished."]
    assert await recallable() == said
