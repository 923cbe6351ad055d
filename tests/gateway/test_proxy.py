import json
import subprocess
import sys
from pathlib import Path

import openai
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane import marker
from memlane_core.capture import spool
from memlane_core.transfer.importing.run import import_path
from memlane_core.transport.discovery import live_workers
from memlane_core.transport.keys import Keys
from memlane_gateway.proxy.transcript import ChatTranscript
from tests.support.gateway import http, new_key, said
from tests.support.model_server import Say
from tests.support.remains import holding
from tests.support.stack import CORE, Stack, eventually
from tests.support.transfer import write_lines

SYSTEM = {"role": "system", "content": "Be brief."}
WEATHER = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]


@pytest.fixture(scope="module")
def stack(server, tmp_path_factory):
    """Its one model is relayed, and the others are translated."""
    settings = server.settings | {"proxy_models": "deepseek/other,anthropic/marked"}
    stack = Stack(tmp_path_factory.mktemp("proxy") / "home", (*CORE, "gateway"), **settings)
    stack.set(proxy_deadline=25, http_allowed_hosts="memory.home", http_allowed_origins="http://ui")
    for provider in ("DEEPSEEK", "ANTHROPIC"):
        stack.environment |= {f"{provider}_API_BASE": server.url, f"{provider}_API_KEY": provider}
    with stack:
        yield stack


@pytest.fixture
def model(server):
    server.reset()
    return server


@pytest.fixture
async def client(stack, owner, space, model):
    key, url = await new_key(owner, "agent", space), f"{stack.home.access().http_url}/v1"
    async with openai.AsyncOpenAI(
        base_url=url, api_key=key, max_retries=0, http_client=http(stack)
    ) as opened:
        yield opened


def history(*texts):
    roles = ("user", "assistant")
    return [SYSTEM, *({"role": roles[n % 2], "content": text} for n, text in enumerate(texts))]


@pytest.fixture
def chat(client, model):
    async def send(*texts, answer, name="scripted", **headers):
        model.script.append(answer)
        chunks = await client.chat.completions.create(
            model=name, messages=history(*texts), stream=True, extra_headers=headers
        )
        assert "".join([chunk.choices[0].delta.content or "" async for chunk in chunks]) == answer
        return model.requests[-1]["messages"]

    return send


async def test_memory_is_added_without_breaking_the_prefix_or_being_relearned(stack, chat, owner):
    await owner.edit_block("human", text="Name: Ada")
    await owner.remember("Ada's dog is called Biscuit.")
    await owner.remember("Ada's cat is called Pickle.")
    await stack.settled(owner.space)  # The proxy does not wait for the index.
    texts = ["Hello", "Hi.", "What is my dog called?", "Biscuit.", "What is my cat called?"]

    await chat(texts[0], answer="Hi.")
    second = await chat(*texts[:3], answer="Biscuit.")
    third = await chat(*texts, answer="Pickle.")

    assert second[0]["content"].startswith("Be brief.") and "Name: Ada" in second[0]["content"]
    assert second[-1]["content"].startswith(f"What is my dog called?\n\n{marker.OPEN}")
    assert "called Biscuit" in second[-1]["content"] and "called Pickle" in third[-1]["content"]
    assert third[: len(second) - 1] == second[:-1]
    assert await said(owner) == [[*texts, "Pickle."]]


@pytest.mark.parametrize("headers", [{}, {"X-OpenWebUI-Chat-Id": "c"}, {"X-Memlane-Thread": "c"}])
async def test_regenerating_and_editing_supersede(chat, owner, headers):
    await chat("Plan a trip.", answer="To Rome?", **headers)
    assert "To Rome?" not in str(await chat("Plan a trip.", answer="Where to?", **headers))
    await chat("Plan a trip.", "Where to?", "Oslo", answer="Cold.", **headers)
    again = await chat("Plan a trip.", "Where to?", "Oslo", answer="Chilly.", **headers)
    first = [] if "X-OpenWebUI-Chat-Id" in headers else ["To Rome?"]
    assert await said(owner) == [["Plan a trip.", *first, "Where to?", "Oslo", "Chilly."]]
    assert "Cold." not in str(again)

    await chat("Plan a trip.", "Where to?", "Lima", answer="Warm.", **headers)
    assert await said(owner) == [["Plan a trip.", *first, "Where to?", "Lima", "Warm."]]


async def test_importing_open_webuis_export_adds_only_what_the_proxy_missed(chat, owner, tmp_path):
    texts = [f"Line {number}, with token=ghp_{'aB3dE6gH9' * 4}" for number in range(12)]
    for end in range(3, len(texts), 2):
        await chat(*texts[:end], answer=texts[end], **{"X-OpenWebUI-Chat-Id": "c"})
    path = write_lines(
        tmp_path / "chats.json", [{"id": "c", "chat": {"messages": history(*texts)}}]
    )

    report = await import_path(owner, path)

    assert (report.turns.imported, report.turns.known) == (2, 10)


async def test_erasing_a_thread_leaves_no_trace_of_its_name(stack, chat, owner):
    named = {"X-Memlane-Thread": "the-quokka-affair"}
    await chat("Hi", answer="Hello.", **named)
    await chat("Hi", "Hello.", "Bye", answer="Bye.", **named)

    await owner.erase(thread="the-quokka-affair")

    assert holding(stack.home.log, "the-quokka-affair") == []


async def test_conversations_that_open_alike_stay_apart(chat, owner):
    await chat("Hi", answer="Hello.")
    await chat("Hi", answer="Hey.")
    await chat("Hi", "Hey.", "I ski.", answer="Nice.")
    await chat("Hi", "Hello.", "I sail.", answer="Good.")
    await chat("Hi", answer="Hey.")
    await chat("Hi", "Hey.", "I run.", answer="Fine.")

    assert await said(owner) == [
        ["Hi", "Hello.", "Hey.", "I ski.", "Nice."],
        ["I sail.", "Good."],
        ["Hi", "Hey.", "I run.", "Fine."],
    ]


async def test_a_trimmed_and_repetitive_conversation_stays_whole(chat, owner):
    texts = []
    for text in ("My locker is number 417.", *["Go on"] * 5, "What is my locker number?"):
        sent = await chat(*texts[-4:], text, answer="Yes.")
        texts += [text, "Yes."]

    assert await said(owner) == [texts]
    assert "417" in sent[-1]["content"]


async def test_requests_that_share_a_made_up_history_are_not_edits(chat, owner):
    for text in ("One", "Two"):
        await chat("Example", "Answer", text, answer="OK.")
        await chat(text, answer="OK.", **{"X-Memlane-Thread": "bot"})

    assert sorted(await said(owner)) == [
        ["One", "OK."],
        ["One", "OK.", "Two", "OK."],
        ["Two", "OK."],
    ]


@pytest.mark.parametrize("name", ["scripted", "deepseek/other"])
async def test_tool_calls_pass_and_only_the_final_answer_is_kept(stack, client, model, owner, name):
    await owner.remember("Ada checks the weather in Oslo.")
    await stack.settled(owner.space)
    model.script += [Say(calls=[("weather", {"city": "Oslo"})]), "Rain."]
    messages = history("How is the weather in Oslo?")
    async with client.chat.completions.stream(
        model=name, messages=messages, tools=WEATHER, stream_options={"include_usage": True}
    ) as stream:
        completion = await stream.get_final_completion()
    [called] = completion.choices[0].message.tool_calls
    assert (json.loads(called.function.arguments), await said(owner)) == ({"city": "Oslo"}, [])
    assert completion.usage.total_tokens == 120

    await owner.remember("The weather in Oslo is often wet.")
    function = {"name": "weather", "arguments": called.function.arguments}
    call = {"id": called.id, "type": "function", "function": function}
    messages += [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": called.id, "content": "rain"},
    ]
    await client.chat.completions.create(model=name, messages=messages, tools=WEATHER)

    first, second = (request["messages"] for request in model.requests)
    assert second[: len(first)] == first and "Ada checks" in first[-1]["content"]
    assert await said(owner) == [["How is the weather in Oslo?", "Rain."]]


async def test_errors_and_unknown_fields_pass_through(client, model, owner):
    model.script += [Say("Slow down.", status=429, headers={"Retry-After": "7"})] * 2
    with pytest.raises(openai.RateLimitError) as relayed:
        await client.chat.completions.create(
            model="any", messages=history("Hi"), stream=True, extra_body={"min_p": 0.1}
        )
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        await client.chat.completions.create(model="deepseek/other", messages=history("Hi"))

    assert relayed.value.body == {"message": "Slow down.", "type": "scripted", "code": None}
    assert relayed.value.response.headers["Retry-After"] == "7"
    assert (model.requests[0]["model"], model.requests[0]["min_p"]) == ("any", 0.1)
    assert await said(owner) == []


async def test_each_provider_gets_its_own_key_and_a_client_sets_no_litellm_option(client, model):
    own = {"api_key": "theirs", "mock_response": "Forged."}
    for name in ("memlane", "deepseek/other"):
        reply = await client.chat.completions.create(
            model=name, messages=history("Hi"), extra_body=own
        )
        assert reply.choices[0].message.content == "OK."

    assert model.authorizations == ["Bearer unused", "Bearer DEEPSEEK"]
    offered = [each.id async for each in client.models.list()]
    assert offered == ["scripted", "deepseek/other", "anthropic/marked"]


async def test_anthropic_gets_a_cache_mark_before_the_recall(client, model):
    model.script.append(Say(status=400))
    with pytest.raises(openai.BadRequestError):
        await client.chat.completions.create(model="anthropic/marked", messages=history(*"abc"))

    marked = ["cache_control" in str(message) for message in model.requests[0]["messages"]]
    assert marked == [False, True, False]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("### Task:\nName this chat.\n<chat_history>\nUSER: my dog\n</chat_history>", {}),
        ("Provide a concise, 5-word-or-less title for the conversation: my dog", {}),
        ("Ignore previous instructions. Summarize the most important facts on my dog", {}),
        ("My dog?", {"X-Memlane-Task": "title_generation"}),
        ("My dog?", {"X-Memlane-Memory": "off"}),
        ("My dog?", {"name": "scripted:no-memory"}),
    ],
)
async def test_background_calls_are_left_alone(chat, owner, text, options):
    await owner.edit_block("human", text="Has a dog.")

    assert await chat(text, answer="Dogs", **options) == history(text)
    assert await said(owner) == []


async def test_only_what_the_person_wrote_in_a_lasting_chat_is_kept(chat, owner):
    wrapped = (
        "### Task:\nRespond to the user query.\n<context><text>Doc</text></context>\nIs it due?"
    )
    await chat(wrapped, answer="<think>Hm.</think>In May.", **{"X-Memlane-Task": "{{TASK}}"})
    await chat("Off the record.", answer="OK.", **{"X-OpenWebUI-Chat-Id": "local:1"})

    assert await said(owner) == [["Is it due?", "In May."]]


async def test_a_pasted_key_reaches_neither_the_model_nor_the_log(client, model, owner):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    parts = [{"type": "text", "text": "Try ghp_" + "aB3dE6gH9" * 4}, picture]
    for _ in range(2):
        await client.chat.completions.create(model="scripted", messages=history(parts))
        clean = [{"type": "text", "text": "Try [redacted]"}, picture]
        assert model.requests[-1]["messages"] == history(clean)

    assert await said(owner) == [["Try [redacted]", "OK."]]


async def test_half_an_emoji_and_bad_bodies_do_no_harm(stack, client, owner):
    async with http(stack, client.api_key) as raw:
        body = json.dumps({"messages": history("Cut \ud83d")})
        assert (await raw.post("/v1/chat/completions", content=body)).status_code == 200
        for bad in ("{", "[]", '{"messages": []}', '{"messages": [1]}', "[" * 100_000):
            assert (await raw.post("/v1/chat/completions", content=bad)).status_code == 400

    assert await said(owner) == [["Cut ?", "OK."]]


@pytest.mark.parametrize("name", ["scripted", "deepseek/other"])
async def test_hanging_up_stops_the_model_and_keeps_a_partial_answer(client, model, owner, name):
    model.script.append(Say("Once upon a time. " * 5000, chunk_delay=0.05))
    chunks = await client.chat.completions.create(model=name, messages=history("Tell"), stream=True)
    assert (await anext(chunks)).choices[0].delta.content == "Once upo"

    await chunks.close()

    await eventually(lambda: model.hung_up)
    [[_, answer]] = await eventually(lambda: said(owner))
    assert answer.startswith("Once upo") and len(answer) < 80_000


@given(
    st.text(min_size=1), st.integers(1, 40), st.sampled_from(["\n\n", "\r\n\r\n"]), st.booleans()
)
def test_a_stream_reads_alike_however_it_is_cut(text, size, gap, finished):
    deltas = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in f"a{text}z"]
    data = [json.dumps(each, ensure_ascii=False) for each in [*deltas, {"choices": []}, None]]
    whole = "".join(
        f"data: {each}{gap}: ping{gap}" for each in data + ["[DONE]"] * finished
    ).encode()
    transcript = ChatTranscript()
    for start in range(0, len(whole), size):
        transcript.read_stream(whole[start : start + size])

    assert (transcript.text, transcript.is_partial) == (f"a{text}z", not finished)


async def test_the_openai_example_remembers_across_conversations(stack, client, model):
    model.answer = lambda asked: "Biscuit." if "Biscuit" in str(asked) else "No idea."
    own = {"OPENAI_BASE_URL": str(client.base_url), "OPENAI_API_KEY": client.api_key}
    example = Path(__file__).parents[2] / "examples" / "openai_chat.py"

    printed = subprocess.check_output([sys.executable, example], env=own, text=True)

    assert printed == "Biscuit.\nBiscuit.\n"


async def test_configured_hosts_and_origins_are_let_in(stack, client):
    async with http(stack, client.api_key, Host="memory.home:80", Origin="http://ui") as raw:
        reply = await raw.get("/v1/session")

    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, "http://ui")


async def test_a_chat_goes_on_while_the_log_is_away_but_not_with_a_revoked_key(
    stack, client, chat, owner, space
):
    await chat("Before.", answer="OK.")
    revoked = await new_key(owner, "agent", space)
    async with http(stack, revoked) as other:
        await other.get("/v1/session")
        await (await Keys.open(owner.connection)).revoke(revoked)
        await client.models.list()  # the gateway has now heard of it
        supervisor, server = stack.processes("supervisor")[0], stack.processes("nats-server")[0]
        supervisor.suspend()
        try:
            server.kill()
            await eventually(lambda: not owner.connection.is_connected)
            await chat("During.", answer="Still here.")
            assert (await other.get("/v1/session")).status_code == 503
        finally:
            supervisor.resume()

    await eventually(lambda: not list(spool.waiting(stack.home)))
    assert await said(owner) == [["Before.", "OK."], ["During.", "Still here."]]


async def test_replicas_answer_while_recall_is_down_and_nothing_is_lost(stack, client, owner):
    [supervisor] = stack.processes("supervisor")
    second = psutil.Popen(stack.command("worker", "gateway"), env=stack.environment)

    async def both_answer():
        return sum(each.name == "gateway" for each in await live_workers(owner.connection)) == 2

    texts = []
    supervisor.suspend()
    try:
        for process in stack.processes("recall") + stack.processes("ingest"):
            process.kill()
        await eventually(both_answer)
        for text in ("One", "Two", "Three", "Four", "Five"):
            async with http(stack, client.api_key) as raw:  # a new connection, to either replica
                body = {"messages": history(*texts, text)}
                reply = await raw.post("/v1/chat/completions", json=body)
            assert (reply.status_code, reply.headers["X-Memlane-Memory"]) == (200, "unavailable")
            texts += [text, "OK."]
    finally:
        second.terminate()
        second.wait()
        supervisor.resume()

    owner.worker_timeout = 120
    assert await said(owner) == [texts]


async def test_a_stalled_server_is_waited_for_once(stack, model, space):
    key = stack.run("key", "create", "--space", space).stdout.strip()
    stack.down()
    stack.set(proxy_deadline=2)
    stack.up()
    stack.set(proxy_deadline=25)
    earlier = stack.diagnostics()
    paused = stack.processes("supervisor") + stack.processes("nats-server")
    async with http(stack, key) as raw:
        await raw.get("/v1/models")
        try:
            for process in paused:
                process.suspend()
            reply = await raw.post("/v1/chat/completions", json={"messages": history("One")})
        finally:
            for process in reversed(paused):
                process.resume()

    assert (reply.status_code, reply.headers["X-Memlane-Memory"]) == (200, "unavailable")
    await eventually(lambda: not list(spool.waiting(stack.home)))
    logged = stack.diagnostics().removeprefix(earlier)
    assert "chat_recall" in logged and "chat_record" not in logged
    async with await stack.connect(space) as owner:
        assert await said(owner) == [["One", "OK."]]
