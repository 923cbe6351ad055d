"""What must not reach the log, or stay in it, on a running stack."""

import asyncio
import json

import pytest

from memlane.errors import Conflict
from memlane_core.base.times import now
from memlane_core.log.screening_progress import BUCKET
from memlane_core.log.stream import Log
from memlane_schemas import subjects
from tests.support.gateway import http, new_key, said
from tests.support.model_server import MODEL, Say
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.stack import CORE, Stack, eventually
from tests.support.turns import event, turns


@pytest.fixture(scope="module")
def stack(server, tmp_path_factory):
    workers, settings = (*CORE, "gateway", "assistant"), server.settings | {"proxy_deadline": 25}
    with Stack(tmp_path_factory.mktemp("leaks") / "home", workers, **settings) as running:
        yield running


async def publish(owner, body):
    return (await owner.connection.jetstream().publish(subjects.turns(owner.space), body)).seq


async def test_a_minimal_event_survives_redaction_and_erasure(stack, owner, planted):
    data = {"thread": "t", "turns": turns("Hello.", f"DB_PASSWORD={planted}", "Bye.")}
    await publish(owner, json.dumps({"id": "e", "source": "s", "data": data}).encode())

    await owner.erase(thread="t", turn="3")

    await assert_equal_to_replay(owner)
    assert await said(owner) == [["Hello.", "DB_PASSWORD=[redacted]"]]
    assert holding(stack.home.path, planted) == []


async def test_a_credential_in_an_unknown_field_leaves_the_log(stack, owner, planted):
    await publish(owner, event("t", [turns("Hello.")[0] | {"raw": {"password": planted}}]))

    await eventually(lambda: not holding(stack.home.log, planted))
    assert await said(owner) == [["Hello."]]


async def test_a_bare_clients_command_is_redacted(stack, owner, planted):
    body = json.dumps({"text": f"DB_PASSWORD={planted}", "tags": [f"password={planted}"]})
    subject = subjects.operation("agent", owner.space, "remember")

    await owner.connection.request(subject, body.encode(), timeout=60)

    assert [m.text for m in (await owner.list_memories()).memories] == ["DB_PASSWORD=[redacted]"]
    assert holding(stack.home.path, planted) == []


@pytest.mark.parametrize("through", ["assistant", "proxy"])
async def test_an_answer_under_way_is_erased_with_its_space(stack, server, owner, planted, through):
    await owner.record("old", turns(f"My locker code is {planted}."))
    server.reset()
    loop, owner.worker_timeout = asyncio.get_running_loop(), 60

    def answer(_):
        asyncio.run_coroutine_threadsafe(owner.erase(everything=True), loop).result()
        return Say(f"It is {planted}.")

    server.answer = answer
    if through == "assistant":
        assert planted in (await owner.chat("What is my locker code?")).text
    else:
        async with http(stack, await new_key(owner, "agent", owner.space)) as client:
            messages = [{"role": "user", "content": f"Is my locker code {planted}?"}]
            body = {"model": MODEL, "messages": messages}
            assert planted in (await client.post("/v1/chat/completions", json=body)).text

    await stack.settled()
    assert await said(owner) == []
    await eventually(lambda: not holding(stack.home.path, planted))


async def test_a_command_of_an_overtaken_answer_is_refused_only_if_it_repeats(owner):
    await owner.record("t", turns("My therapist thinks I should quit."))
    answering = owner.answering(now())
    await owner.erase(thread="t")

    with pytest.raises(Conflict, match="erased"):
        await answering.edit_block("state", text="Sees a therapist.")
    await answering.edit_block("state", text="Repotting the basil.")
    await owner.answering(now()).edit_block("state", text="Is looking for a therapist.")


async def test_an_overtaken_answer_is_dropped_only_if_it_repeats(stack, owner, planted):
    await owner.record("kept", turns("Anna is my sister.", "Is the cat pregnant, or just round?"))
    await owner.record("old", turns("My sister Anna is pregnant.", f"The locker takes {planted}."))
    begun_at = now()
    await owner.erase(thread="old")
    unrelated = ["Lisbon is lovely in May.", "Take your sister along."]
    repeating = [f"Try {planted}.", "Leave it in the locker.", "Anna is pregnant, so drive slowly."]

    for number, text in enumerate((*unrelated, *repeating)):
        answer = {"id": f"a{number}", "role": "assistant", "text": text}
        await owner.record("trip", [answer], begun_at=begun_at)

    await eventually(lambda: not holding(stack.home.log, "drive slowly"))
    assert [turn.text for turn in (await owner.read_thread("trip")).turns] == unrelated
    await assert_equal_to_replay(owner)
    await eventually(lambda: not holding(stack.home.path, planted))


async def test_an_erased_space_is_not_listed_until_it_is_used_again(stack, owner):
    async def listings():
        async with http(stack, await new_key(owner, "owner", None)) as client:
            listed = (await client.get("/v1/spaces")).json()["spaces"]
        rows = (await owner.sql("SELECT space FROM spaces")).rows
        return [int(owner.space in listed), len(rows), (await owner.status()).spaces]

    await owner.configure(policy="review")
    await owner.record("t", turns("Hello."))
    await owner.erase(everything=True)
    assert await listings() == [0, 0, 0]

    await owner.remember("Ada rows.")
    assert await listings() == [1, 1, 1]


async def test_a_space_that_was_emptied_can_be_erased(owner):
    await owner.record("t", turns("Hello."))
    await owner.erase(thread="t")

    await owner.erase(everything=True)

    assert (await owner.sql("SELECT space FROM spaces")).rows == ()


async def test_the_preview_names_a_title_that_will_go(owner):
    await owner.record("t", turns("My divorce lawyer is good.", "Thanks."), title="Divorce lawyer")

    previews = [await owner.preview_erasure(thread="t", turn=turn) for turn in ("1", "2", None)]

    assert [preview.titles for preview in previews] == [1, 0, 1]
    assert ("title", "Divorce lawyer") in [(loss.type, loss.text) for loss in previews[0].examples]


async def test_a_key_for_one_space_cannot_write_to_the_host(stack, owner, tmp_path):
    job = {"kind": "export", "path": str(tmp_path / "out"), "every": 10**6}
    async with http(stack, await new_key(owner, "owner", None)) as client:
        assert (await client.post(f"/v1/spaces/{owner.space}/add_job", json=job)).is_success
    await owner.remember("Ada rows.")
    stack.run("export", backup := tmp_path / "backup.jsonl", "--space", owner.space)
    other = owner.using(f"{owner.space}-b")

    async with http(stack, await new_key(owner, "owner", other.space)) as client:
        added = await client.post(f"/v1/spaces/{other.space}/add_job", json=job)
        url = f"/v1/spaces/{other.space}/import?name=backup.jsonl"
        restored = await client.post(url, content=backup.read_bytes())

    assert (added.status_code, restored.status_code) == (403, 200)
    assert (await other.sql("SELECT * FROM jobs WHERE kind = 'export'")).rows == ()
    assert (await other.list_memories()).total == 1


async def test_the_proxy_passes_a_tools_result_on_unchanged(stack, server, owner):
    server.reset()
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Tidy .env, where DB_PASSWORD=hunter22x"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "DB_PASSWORD=hunter22x"},
    ]

    async with http(stack, await new_key(owner, "agent", owner.space)) as client:
        await client.post("/v1/chat/completions", json={"model": MODEL, "messages": messages})

    asked, _, result = server.requests[-1]["messages"]
    assert ("hunter22x" in asked["content"], result) == (False, messages[2])
    assert "hunter22x" not in str(await said(owner))


async def test_new_rules_leave_stored_text_alone(own_stack):
    """The first turn stands for one that an earlier release found nothing wrong with."""
    stack, text = own_stack(only=("recall",)).up(), "DB_PASSWORD=hunter22x"
    async with await stack.connect() as owner:
        await publish(owner, event("old", turns(text)))
        await owner.connection.jetstream().delete_key_value(BUCKET)
    stack.down()
    stack.only = CORE

    async with await stack.up().connect() as owner:
        position = await publish(owner, event("new", turns(text)))
        await stack.settled()
        await assert_equal_to_replay(owner)

        async def saved():
            return (await Log.open(owner.connection)).screening.position >= position

        assert await said(owner) == [[text], ["DB_PASSWORD=[redacted]"]]
        await eventually(saved)


async def test_a_hooked_agents_answer_is_erased_with_its_space(stack, owner, planted):
    def hook(name, **fields):
        told = {"hook_event_name": name, "session_id": "s1", **fields}
        stack.run("hook", "--space", owner.space, input=json.dumps(told))

    hook("UserPromptSubmit", prompt=f"My locker code is {planted}.")
    await eventually(lambda: said(owner))
    await owner.erase(everything=True)
    hook("Stop", last_assistant_message=f"Noted: {planted}.")
    hook("UserPromptSubmit", prompt="Something new.")

    assert await eventually(lambda: said(owner)) == [["Something new."]]
    await eventually(lambda: not holding(stack.home.path, planted))


async def test_the_command_line_prints_no_stored_escape(stack, owner):
    name = "a\x1b[2J\x9b2J"
    await owner.record(name, turns(f"Hello {name}"))

    failed = stack.run(
        "erase", "--space", owner.space, "--thread", name, "--turn", "7", check=False
    )
    found = stack.run("recall", "hello", "--space", owner.space, "--json").stdout

    assert "has no turn 7" in failed.stderr
    assert not {"\x1b", "\x9b"} & set(failed.stderr + found)
    assert json.loads(found)["hits"][0]["thread"] == name
