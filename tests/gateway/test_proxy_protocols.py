"""Messages, Responses and embeddings through the proxy, with Anthropic's and OpenAI's libraries."""

import json

import openai
import pytest

from memlane import marker
from tests.support.gateway import new_key, said
from tests.support.model_server import Say
from tests.support.stack import CORE, Stack, eventually

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
QUESTION = "What is the weather where my dog Biscuit lives?"
streamed = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module")
def stack(server, tmp_path_factory):
    """The first model speaks Chat Completions. The others stand for Anthropic and for Azure."""
    settings = server.settings | {"proxy_models": "anthropic/claude-sonnet-4-5,azure/gpt-5"}
    stack = Stack(tmp_path_factory.mktemp("proxy") / "home", (*CORE, "gateway"), **settings)
    stack.set(proxy_deadline=25)
    for provider in ("ANTHROPIC", "AZURE"):
        stack.environment |= {f"{provider}_API_BASE": server.url, f"{provider}_API_KEY": provider}
    with stack:
        yield stack


@pytest.fixture
async def model(stack, server, owner):
    server.reset()
    await owner.edit_block("human", text="Name: Ada")
    await owner.remember("Ada's dog Biscuit lives in Bergen.")
    await stack.settled(owner.space)  # The proxy does not wait for the index.
    return server


@pytest.fixture
async def claude(stack, owner, space):
    import anthropic  # This takes seconds, which every run of other tests would pay.

    key, url = await new_key(owner, "agent", space), stack.home.access().http_url
    async with anthropic.AsyncAnthropic(base_url=url, api_key=key, max_retries=0) as client:
        yield client


@pytest.fixture
async def gpt(stack, owner):
    key, url = await new_key(owner, "agent", owner.space), f"{stack.home.access().http_url}/v1"
    async with openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0) as client:
        yield client


async def message(claude, stream, **asked):
    asked = {"model": "memlane", "max_tokens": 100} | asked
    if not stream:
        return await claude.messages.create(**asked)
    async with claude.messages.stream(**asked) as events:
        return await events.get_final_message()


async def response(gpt, stream, **asked):
    asked = {"model": "memlane"} | asked
    if not stream:
        return await gpt.responses.create(**asked)
    async with gpt.responses.stream(**asked) as events:
        return await events.get_final_response()


def user(content):
    return {"role": "user", "content": content}


def check_tool_round(model):
    first, second = (request["messages"] for request in model.requests[:2])
    assert "Be brief." in str(first[0]) and "Name: Ada" in str(first[0])
    assert "lives in Bergen" in str(first[-1]) and marker.OPEN in str(first[-1])
    assert second[: len(first)] == first and "Rain" in str(second[-1])


@streamed
async def test_messages_with_a_tool_round_and_a_next_turn(claude, model, owner, stream):
    model.script += [Say(calls=[("weather", {"city": "Bergen"})]), "It rains there.", "Yes."]
    history = [user(QUESTION)]
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    asked = {"system": "Be brief.", "tools": tools, "messages": history}

    [call] = [b for b in (await message(claude, stream, **asked)).content if b.type == "tool_use"]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Rain"}
    reminder = {"type": "text", "text": "<system-reminder>Plan mode is off.</system-reminder>"}
    history += [{"role": "assistant", "content": [call]}, user([result])]
    answer = await message(claude, stream, **asked)
    history += [{"role": "assistant", "content": answer.content}]
    history += [user([reminder, {"type": "text", "text": "Again?"}])]
    await message(claude, stream, **asked)

    assert (call.input, answer.content[0].text) == ({"city": "Bergen"}, "It rains there.")
    check_tool_round(model)
    assert await said(owner) == [[QUESTION, "It rains there.", "Again?", "Yes."]]


@streamed
@pytest.mark.parametrize("by_id", [False, True])
async def test_responses_with_a_tool_round_and_a_next_turn(gpt, model, owner, stream, by_id):
    model.script += [Say(calls=[("weather", {"city": "Bergen"})]), "It rains there.", "Yes."]
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    history, replies = [], []

    async def send(item):
        history.append(item)
        asked = {"input": history}
        if by_id and replies:
            asked = {"input": [item], "previous_response_id": replies[-1].id}
        replies.append(await response(gpt, stream, instructions="Be brief.", tools=tools, **asked))
        history.extend(each.model_dump(exclude_none=True) for each in replies[-1].output)

    await send(user(QUESTION))
    [call] = [item for item in replies[0].output if item.type == "function_call"]
    await send({"type": "function_call_output", "call_id": call.call_id, "output": "Rain"})
    await send(user([{"type": "input_text", "text": "Again?"}]))

    assert json.loads(call.arguments) == {"city": "Bergen"}
    assert replies[1].output_text == "It rains there."
    check_tool_round(model)
    assert await said(owner) == [[QUESTION, "It rains there.", "Again?", "Yes."]]


async def test_a_response_cannot_be_continued_once_its_space_is_erased(gpt, model, owner):
    first = await response(gpt, False, input="Hello.")
    await said(owner)
    await owner.erase(everything=True)

    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        await response(gpt, False, input="What did I say?", previous_response_id=first.id)


async def test_a_response_of_another_space_cannot_be_continued(gpt, model, owner):
    first = await response(gpt, False, input="Hello.")
    other = gpt.with_options(api_key=await new_key(owner, "agent", f"{owner.space}-2"))

    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        await response(other, False, input="What did I say?", previous_response_id=first.id)


@streamed
async def test_anthropic_itself_gets_the_request_in_its_own_form(claude, model, owner, stream):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    frame = {"id": "m", "type": "message", "role": "assistant", "model": "x", "usage": usage}
    events = [
        {"type": "message_start", "message": frame | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": thinking},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "Wet"}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": usage},
        {"type": "message_stop"},
    ]
    whole = {"content": [thinking, {"type": "text", "text": "Wet"}], "stop_reason": "max_tokens"}
    model.script.append(Say(events=events) if stream else Say(body=frame | whole))
    marked = {"type": "text", "text": QUESTION, "cache_control": {"type": "ephemeral"}}

    answer = await message(
        claude,
        stream,
        model="claude-sonnet-4-5",
        messages=[user([marked])],
        extra_headers={"anthropic-beta": "context-1m-2025-08-07"},
    )

    [sent], [headers] = model.requests, model.headers
    own, recalled = sent["messages"][0]["content"]
    assert own == marked and "lives in Bergen" in recalled["text"] and "Ada" in str(sent["system"])
    assert headers["x-api-key"] == "ANTHROPIC" and "context-1m" in headers["anthropic-beta"]
    assert answer.content[0].signature == "c2ln"
    assert await said(owner) == [[QUESTION, "Wet"]]
    assert (await owner.sql("FROM turn_versions WHERE partial")).rows[0]["text"] == "Wet"


async def test_a_provider_of_responses_gets_the_request_in_its_own_form(gpt, model, owner):
    text = {"type": "output_text", "text": "Wet.", "annotations": []}
    item = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    frame = {"id": "r", "object": "response", "created_at": 1, "status": "completed"}
    model.script.append(Say(body=frame | {"output": [item | {"content": [text]}]}))
    context = user("<environment_context>cwd</environment_context>")

    answer = await response(
        gpt, False, model="gpt-5", input=[user([{"type": "input_text", "text": QUESTION}]), context]
    )

    parts = model.requests[0]["input"][0]["content"]
    assert [part["type"] for part in parts] == ["input_text"] * 2 and "Bergen" in parts[1]["text"]
    assert answer.output_text == "Wet."
    assert await said(owner) == [[QUESTION, "Wet."]]


@streamed
async def test_an_error_keeps_its_status_and_records_nothing(claude, gpt, model, owner, stream):
    from anthropic import RateLimitError

    model.answer = lambda _: Say("Slow down.", status=429)

    with pytest.raises(RateLimitError, match="Slow down"):
        await message(claude, stream, messages=[user("Hello.")])
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        await response(gpt, stream, input="Hello.")

    assert (len(model.requests), await said(owner)) == (2, [])


async def test_the_model_is_stopped_when_the_client_leaves(claude, gpt, model, owner):
    model.answer = lambda _: Say("word " * 2000, chunk_delay=0.05)

    async with claude.messages.stream(model="memlane", max_tokens=9, messages=[user("A")]) as one:
        await anext(one.text_stream)
    async with gpt.responses.stream(model="memlane", input="B") as other:
        await anext(event async for event in other if event.type.endswith("text.delta"))

    async def both_are_kept():
        return len(await said(owner)) == 2

    await eventually(lambda: model.hung_up >= 2)
    await eventually(both_are_kept)


async def test_a_client_cannot_set_the_options_of_litellm(claude, gpt, model):
    options = {"extra_body": {"api_key": "chosen", "mock_response": "Mocked."}}

    first = await message(claude, False, messages=[user("Hello.")], **options)
    second = await response(gpt, False, input="Hello.", **options)

    assert (first.content[0].text, second.output_text) == ("OK.", "OK.")
    assert model.authorizations == ["Bearer unused"] * 2


async def test_the_title_requests_of_coding_agents_get_no_memory(claude, gpt, model, owner):
    title = "You are a title generator. You output ONLY a thread title. Nothing else."
    asked = [user("Generate a title for this conversation:\n"), user(QUESTION)]
    blocks = ["You are Claude Code.", "Generate a concise, sentence-case title (3-7 words)"]

    await gpt.chat.completions.create(
        model="memlane", messages=[{"role": "system", "content": title}, *asked]
    )
    await response(gpt, False, input=[{"role": "developer", "content": title}, *asked])
    await message(
        claude, False, system=[{"type": "text", "text": t} for t in blocks], messages=asked
    )

    assert "Ada" not in str(model.requests) and await said(owner) == []


async def test_embeddings_models_and_token_counts(claude, gpt, model):
    made = await gpt.embeddings.create(model="embedder", input=["a dog", "a cat"])
    counted = await claude.messages.count_tokens(model="memlane", messages=[user("word " * 100)])

    assert (len(made.data), model.requests[0]["model"]) == (2, "embedder")
    assert 80 < counted.input_tokens < 200
    assert (await gpt.models.retrieve("azure/gpt-5")).id == "azure/gpt-5"
    assert (await claude.models.retrieve("memlane")).display_name == "memlane"
    assert "scripted" in [each.id async for each in claude.models.list()]
    with pytest.raises(openai.NotFoundError):
        await gpt.models.retrieve("absent")


async def test_a_header_gives_each_user_their_own_memory(stack, gpt, model, owner, space):
    every = gpt.with_options(api_key=await new_key(owner, "agent", None))

    await response(every, False, input="Hello.", extra_headers={"X-Memlane-User": f"{space}@x.org"})
    with pytest.raises(openai.BadRequestError, match="X-Memlane-User"):
        await response(every, False, input="Hello.", extra_headers={"X-Memlane-User": "{{EMAIL}}"})

    assert await said(owner.for_user(f"{space}@x.org")) == [["Hello.", "OK."]]
