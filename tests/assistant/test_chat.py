"""Conversations, against a scripted model."""

import asyncio
import json
import os
import pty
import select
import subprocess

import pytest

from memlane.errors import Forbidden
from memlane.requests import body_of
from memlane_schemas import subjects
from tests.assistant.support import call, last, prompt
from tests.support.model_server import Say
from tests.support.stack import Stack, eventually
from tests.support.turns import turns


async def test_an_answer_is_streamed_recorded_and_explained(owner, model):
    dog = await owner.remember("The owner's dog is called Biscuit.")
    other = await owner.remember("The dog gets worming tablets from the vet each quarter.")
    model.script.append("Your dog is **Biscuit**, of course.")
    pieces = []
    owner.listener = lambda piece: pieces.append(json.loads(piece)["text"])

    reply = await owner.chat("What is my dog called?", title="Pets")

    assert len(pieces) > 1
    assert "".join(pieces) == reply.text == "Your dog is **Biscuit**, of course."
    assert dog.id in [hit.id for hit in reply.recalled]
    thread = await owner.read_thread(reply.thread)
    assert [turn.text for turn in thread.turns] == ["What is my dog called?", reply.text]
    assert thread.thread.title == "Pets"
    uses = {memory.id: memory.uses for memory in (await owner.list_memories()).memories}
    assert uses == {dog.id: 1, other.id: 0}


async def test_the_start_of_the_prompt_stays_the_same(owner, model):
    await owner.edit_block("persona", text="I am terse.")
    await owner.remember("The owner's bicycle is a green Brompton.")

    for text in ("Which bicycle is mine?", "And the weather?", "Thanks."):
        await owner.chat(text, thread="t")

    first, second, third = (request["messages"] for request in model.requests)
    assert "I am terse." in first[0]["content"]
    assert "Brompton" in first[-1]["content"]
    assert "Brompton" not in first[0]["content"]
    assert third[: len(second) - 1] == second[:-1]


async def test_the_model_works_its_memory_and_what_it_finds_is_not_copied_to_the_thread(
    owner, model
):
    model.script += [
        call("remember", text="Ada swims on Tuesdays."),
        call("edit_block", name="persona", text="I like puns."),
        call("recall", query="swimming"),
        "Noted.",
    ]

    reply = await owner.chat("I swim on Tuesdays.", thread="t")

    [memory] = (await owner.list_memories()).memories
    turns = (await owner.read_thread("t")).turns
    assert reply.tools == ("remember", "edit_block", "recall")
    assert (memory.author, memory.sources[0].id) == ("assistant", turns[0].id)
    assert (await owner.read_blocks("persona")).blocks[0].text == "I like puns."
    assert "Ada swims" in last(model.requests[-1])
    assert [turn.text for turn in turns] == ["I swim on Tuesdays.", "Noted."]


async def test_under_review_the_model_only_proposes(owner, model):
    await owner.configure(policy="review")
    model.script += [call("remember", text="Ada is vegan."), call("approve", id="any"), "Asked."]

    await owner.chat("I am vegan.")

    assert not (await owner.list_memories()).memories
    assert (await owner.list_proposals()).total == 1
    assert last(model.requests[-1]) == "Error: there is no such tool."


async def test_a_model_that_loops_on_tools_is_stopped(owner, model):
    model.answer = lambda request: call("list_memories")

    reply = await owner.chat("Go.")

    assert len(model.requests) == 5
    assert reply.cut_short == "It was stopped after 5 steps."


async def test_an_empty_answer_is_named(owner, model):
    model.script.append("")

    assert (await owner.chat("Go.")).cut_short == "The model gave an empty answer."


@pytest.mark.parametrize("arguments", ['{"text": "cut', "[1]", '{"txet": "x"}', '{"text": NaN}'])
async def test_a_malformed_call_is_explained_to_the_model(owner, model, arguments):
    model.script += [Say(calls=[("remember", arguments)]), "Sorry."]

    reply = await owner.chat("Go.")

    assert reply.text == "Sorry."
    assert last(model.requests[-1]).startswith("Error: ")


async def test_a_call_that_was_cut_off_does_not_run(owner, model):
    model.script.append(Say(calls=[("remember", {"text": "Half a fact"})], finish="length"))

    assert (await owner.chat("Go.")).cut_short
    assert not (await owner.list_memories()).memories


async def test_a_failing_model_is_named_and_the_message_is_kept(owner, model):
    model.answer = lambda request: Say("The key is wrong.", status=401)

    reply = await owner.chat("Keep this.", thread="t")

    assert "openai/scripted cannot be used" in reply.cut_short
    assert "The key is wrong." in reply.cut_short
    assert [turn.text for turn in (await owner.read_thread("t")).turns] == ["Keep this."]


async def test_a_credential_reaches_neither_the_model_nor_the_log(owner, model):
    key = "ghp_" + "aB3dE5fG7h" * 4
    body = json.dumps({"text": f"Use {key} please.", "thread": "t"}).encode()

    subject = subjects.operation("owner", owner.space, "chat")
    body_of(await owner.connection.request(subject, body, timeout=60))

    assert "Use [redacted] please." in prompt(model.requests[0])
    assert key not in (await owner.read_thread("t")).model_dump_json()


async def test_an_answer_can_be_stopped(owner, model):
    model.script.append(Say("word " * 2_000, chunk_delay=0.1))
    begun = asyncio.Event()
    owner.listener = lambda piece: begun.set()

    asking = asyncio.create_task(owner.chat("Ramble.", thread="t"))
    await eventually(begun.is_set)
    await owner.stop_chat("t")

    assert (await asking).cut_short == "The owner stopped it."
    assert (await owner.read_thread("t")).turns[-1].text == (await asking).text


async def long_thread(owner):
    filler = "We talked about the garden, the weather and nothing much at all. " * 3
    texts = ["My passport number ends in 4471.", *(f"{n}. {filler}" for n in range(20))]
    turns = [
        {"id": str(n), "role": ("user", "assistant")[n % 2], "text": text}
        for n, text in enumerate(texts)
    ]
    await owner.record("t", turns)


async def test_a_long_thread_is_compacted_after_a_chance_to_save(owner, model):
    await owner.edit_block("human", text="Her name is Ada.")
    await long_thread(owner)
    saving = call("remember", text="Ada's passport number ends in 4471.")
    model.script += [saving, "Done", "They discussed a passport.", "Hello.", "Again."]

    reply = await owner.chat("Hello?", thread="t")
    await owner.chat("Still there?", thread="t")

    assert reply.text == "Hello."
    assert [source.id for source in (await owner.list_memories()).memories[0].sources] == ["0"]
    assert len(model.requests) == 5
    for request in model.requests[3:]:
        system, *rest = (message["content"] for message in request["messages"])
        assert "They discussed a passport." in system
        assert "Her name is Ada." in system
        assert [text[:3] for text in rest if text[:3] in ("0. ", "19.")] == ["19."]


async def test_sleep_s_summary_does_not_displace_a_thread_that_fits(owner, model):
    await owner.record("t", turns(*(f"Note {n}. " + "word " * 30 for n in range(10))))
    await owner.summarise_thread("t", through="9", text="Some notes.")

    await owner.chat("Hello?", thread="t")

    assert "Note 0." in model.requests[0]["messages"][1]["content"]
    assert "Some notes." not in prompt(model.requests[0])


async def test_an_empty_summary_replaces_nothing(owner, model):
    await long_thread(owner)
    model.script += ["Done", " ", "Hello."]

    assert (await owner.chat("Hello?", thread="t")).text == "Hello."
    assert (await owner.read_thread("t")).summary is None


@pytest.mark.parametrize(
    "name", ["chat", "answer_action", "propose_action", "claim_action", "finish_action"]
)
async def test_agents_are_refused(owner, name):
    subject = subjects.operation("agent", owner.space, name)

    with pytest.raises(Forbidden):
        body_of(await owner.connection.request(subject, b"{}", timeout=60))


async def test_a_pipe_resumes_the_latest_thread_and_takes_commands(world, owner, model):
    await owner.remember("The boiler was serviced in March.")
    await owner.chat("Earlier words.", thread="old")
    model.script += ["In \x1b[31mMarch.", "Fresh."]
    lines = (
        "\ufeffWhen was the boiler serviced?\r\n\n/why\n/new Trip\n/etc/hosts is odd\n/exit\nNo\n"
    )

    done = world.stack.run("chat", "--space", owner.space, input=lines)

    assert done.stdout.startswith("In \ufffd[31mMarch.\n")
    assert "The boiler was serviced in March." in done.stdout
    assert done.stdout.endswith("Fresh.\n")
    resumed, fresh = model.requests[1:]
    assert resumed["messages"][1]["content"] == "Earlier words."
    assert len(fresh["messages"]) == 2
    assert [each.title for each in (await owner.list_threads()).threads] == [
        "Trip",
        "Earlier words.",
    ]


async def test_a_terminal_draws_markdown_and_shows_what_arrives_unasked(world, owner, model):
    model.script.append("A **bold** List<T>")
    ours, theirs = pty.openpty()
    chat = subprocess.Popen(
        world.stack.command("chat", "--space", owner.space),
        env=world.stack.environment | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    seen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 1 << 16))
        return text in seen

    try:
        await eventually(lambda: shows(b">"))
        os.write(ours, b"Helo\x1b[Dl\r")
        await eventually(lambda: shows(b"\x1b[1mbold\x1b[0m List<T>"))
        await owner.record("other", [{"id": "note-1", "role": "assistant", "text": "Tea time"}])
        await eventually(lambda: shows(b"Tea time"))
        os.write(ours, b"/exit\r")
        await eventually(lambda: shows(b"") and chat.poll() is not None)
    finally:
        chat.kill()
        os.close(ours)
        os.close(theirs)

    assert chat.wait() == 0
    assert last(model.requests[0]).endswith("Hello")


def test_with_no_model_chat_says_what_to_set(tmp_path):
    done = Stack(tmp_path).run("chat", input="Hello\n", check=False)

    assert done.returncode == 1
    assert "memlane model" in done.stderr
    assert "memlane up" in done.stderr


async def test_in_a_stack_with_no_assistant_chat_runs_its_own(stack, space, model):
    async with await stack.connect(space) as owner:
        await owner.remember("Ada is allergic to walnuts.")
    model.answer = lambda request: "Walnuts." if "to walnuts" in last(request) else "No idea."
    with_model = Stack(stack.home.path, **model.settings)

    reply = with_model.json("chat", "--space", space, input="What am I allergic to?\n")

    assert reply["text"] == "Walnuts."
