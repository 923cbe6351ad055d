"""Each provider's rules, checked on the request that litellm sends to a stand-in for it."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane.tools import TOOLS
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import (
    ModelBusy,
    ModelError,
    ModelRefused,
    ModelUnavailable,
    PromptTooLong,
)
from memlane_core.llm.providers import Endpoint
from memlane_core.llm.thinking import ThinkingFilter, without_thinking
from tests.support.model_server import ModelServer, Say

ASKED = [{"role": "user", "content": "My biopsy came back clear on Tuesday."}]
FUNCTIONS = [tool.function for tool in TOOLS.values()]
SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
CALL = {"id": "c1", "type": "function", "function": {"name": "recall", "arguments": "{}"}}
AFTER_A_TOOL = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "Hi."},
    {"role": "user", "content": "What do I grow?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "Leeks."},
]


@pytest.fixture(autouse=True)
def only_the_stand_in(model, monkeypatch):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OLLAMA_API_BASE", model.url.removesuffix("/v1"))


def at(server, name, key="sk-for-tests", silence=20):
    own = name.startswith(("ollama", "anthropic"))
    return LanguageModel(Endpoint(name, server.url.removesuffix("/v1" * own), key), silence)


async def sent(server, call):
    """Return the request that a call makes. The stand-in speaks only OpenAI's protocol."""
    server.answer = lambda request: Say(status=401)
    with pytest.raises(ModelUnavailable):
        await call
    return server.requests[-1]


@pytest.mark.parametrize("provider", ["openai", "lm_studio", "hosted_vllm"])
async def test_a_local_server_needs_no_key(model, provider):
    assert (await at(model, f"{provider}/local", key=None).complete(ASKED)).text == "OK."


async def test_a_slow_model_is_waited_for_and_a_silent_one_is_not(model):
    await at(model, "openai/local").complete(ASKED)
    impatient = at(model, "openai/local", silence=2)
    model.script += [Say("Slowly, " * 25, chunk_delay=0.1), Say("Too late.", chunk_delay=10)]

    assert (await impatient.complete(ASKED)).text == "Slowly, " * 25
    with pytest.raises(ModelError, match="silent"):
        await impatient.complete(ASKED)


@pytest.mark.parametrize("provider", ["openai", "lm_studio", "hosted_vllm"])
async def test_a_server_that_ignores_streaming_is_sent_each_prompt_once(model, provider):
    model.streams, local = False, at(model, f"{provider}/local")

    answers = [await local.complete(ASKED) for _ in "ab"]

    assert [(each.text, each.finish_reason) for each in answers] == [("OK.", "stop")] * 2
    assert all(each.input_tokens for each in answers)
    assert [request.get("stream", False) for request in model.requests] == [True, False]


async def test_a_server_that_refuses_to_stream_is_asked_for_whole_answers(model):
    local = at(model, "openai/local")
    model.script.append(Say("Your organization must be verified to stream.", status=400))

    assert [(await local.complete(ASKED)).text for _ in "ab"] == ["OK.", "OK."]
    assert [request.get("stream", False) for request in model.requests] == [True, False, False]


@pytest.mark.parametrize("name", ["ollama/qwen3", "ollama_chat/qwen3"])
async def test_ollama_gets_real_tools_room_for_the_prompt_and_no_thinking(model, name):
    short = await sent(model, at(model, name).complete(ASKED, FUNCTIONS))
    long = await sent(model, at(model, name).complete(ASKED * 1000, FUNCTIONS))

    assert set(model.paths) == {"/api/chat"}
    assert (len(short["tools"]), short["think"], short.get("format")) == (len(TOOLS), False, None)
    assert (short["options"]["num_ctx"], long["options"]["num_ctx"]) == (16_384, 32_768)


async def test_a_front_ends_sampling_settings_are_fitted_to_the_provider(model):
    request = {"messages": ASKED, "temperature": 1, "top_p": 0.9, "frequency_penalty": 0}

    ollama = await sent(model, at(model, "ollama_chat/qwen3").send(request))
    claude = await sent(model, at(model, "anthropic/claude-haiku-4-5").send(request))

    assert ollama["options"] == {"temperature": 1, "top_p": 0.9, "num_ctx": 16_384}
    assert (claude["temperature"], "top_p" in claude) == (1, False)


async def test_claude_is_told_what_to_cache(model):
    claude = at(model, "anthropic/claude-haiku-4-5")
    request = await sent(model, claude.complete(AFTER_A_TOOL, FUNCTIONS))

    marked = ["cache_control" in str(each) for each in (request["system"], *request["messages"])]
    assert marked == [True, False, True, False, False, True]


async def test_optional_arguments_stay_optional_on_the_responses_api(model):
    request = await sent(model, at(model, "openai/gpt-5.6").complete(ASKED, FUNCTIONS))

    assert {tool.get("function", tool)["strict"] for tool in request["tools"]} == {False}


async def test_deepseek_gets_reasoning_on_every_earlier_answer(model):
    await at(model, "deepseek/deepseek-v4-flash").complete(AFTER_A_TOOL, FUNCTIONS)

    answers = [each for each in model.requests[0]["messages"] if each["role"] == "assistant"]
    assert [bool(each["reasoning_content"]) for each in answers] == [True, True]


async def test_a_reasoning_model_has_room_to_think_beside_its_answer(model):
    request = await sent(model, at(model, "openai/gpt-5-mini").structured(ASKED, SCHEMA, 2_000))

    assert (request["max_completion_tokens"], request["reasoning_effort"]) == (18_000, "low")


@pytest.mark.parametrize(
    "name",
    ["openai/gpt-4o", "ollama_chat/qwen3", "anthropic/claude-haiku-4-5", "gemini/gemini-3.5-flash"],
)
async def test_the_schema_reaches_each_provider(model, name):
    request = await sent(model, at(model, name).structured(ASKED, SCHEMA, 100))

    assert '{"ok": {"type": "boolean"}}' in json.dumps(request).lower()


async def test_a_server_without_structured_output_is_asked_in_plainer_ways(model):
    model.answer = lambda request: Say(status=400) if "response_format" in request else "{}"
    local = at(model, "openai/local")

    assert [(await local.structured(ASKED, SCHEMA, 100)).text for _ in "ab"] == ["{}", "{}"]
    formats = [request.get("response_format", {}).get("type") for request in model.requests]
    assert formats == ["json_schema", "json_object", None, None]


async def test_thinking_in_tags_is_neither_shown_nor_kept(model):
    heard = []

    async def hear(text):
        heard.append(text)

    model.script.append("\n<think>They want a month. Is it May?</think>\n\nIn May.")
    answer = await at(model, "openai/local").complete(ASKED, hear=hear)

    assert "".join(heard) == answer.text == "In May."


@given(st.sampled_from(["", "<think>a<b</think> "]), st.integers(1, 9), st.integers(0, 3))
def test_thinking_is_removed_however_the_reply_is_cut(thought, size, number):
    answer = ["<", "<th ing", "Use <think> tags.", "a  b "][number]
    reply, thinking = thought + answer, ThinkingFilter()

    pieces = [thinking.feed(reply[at : at + size]) for at in range(0, len(reply), size)]

    assert "".join(pieces) + thinking.finish() == answer


def anthropic(status, kind, message):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return "anthropic/claude-haiku-4-5", Say(status=status, body=body), message


def gemini(status, kind, message):
    body = {"error": {"code": status, "message": message, "status": kind}}
    return "gemini/gemini-3.5-flash", Say(status=status, body=body), message


def openai(status, code, message):
    body = {"error": {"message": message, "type": code, "code": code}}
    return "openai/gpt-4o", Say(status=status, body=body), message


MISSING = "model 'qwen9' not found"


@pytest.mark.parametrize(
    ("kind", "name", "reply", "reason"),
    [
        (ModelBusy, *anthropic(529, "overloaded_error", "Overloaded")),
        (ModelBusy, *gemini(503, "UNAVAILABLE", "This model is experiencing high demand.")),
        (ModelBusy, *gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.")),
        (ModelUnavailable, *anthropic(400, "invalid_request_error", "Your credit balance is low.")),
        (ModelUnavailable, *gemini(400, "INVALID_ARGUMENT", "API key expired. Please renew it.")),
        (ModelUnavailable, *openai(429, "insufficient_quota", "You exceeded your current quota.")),
        (ModelUnavailable, "ollama/qwen9", Say(status=404, body={"error": MISSING}), MISSING),
        (PromptTooLong, *openai(400, "invalid", "The request exceeds the available context size.")),
        (ModelRefused, *openai(400, "invalid", "Unknown parameter: seed.")),
        (ModelError, *openai(500, "server_error", "The grammar could not be parsed.")),
    ],
)
async def test_a_failure_is_told_apart_and_gives_the_providers_reason(
    model, kind, name, reply, reason
):
    model.answer = lambda request: reply

    with pytest.raises(ModelError) as raised:
        await at(model, name).complete(ASKED)

    assert (type(raised.value), str(raised.value).partition(": ")[2]) == (kind, reason)


@pytest.mark.parametrize(
    ("said", "reason", "shown"),
    [
        (ASKED[0]["content"], "Cannot parse near 'biopsy came ba'", "Cannot parse near […]"),
        (ASKED[0]["content"], "Cannot parse 'biopsy'", "Cannot parse […]"),
        ("I am gay", "Bad input: I am gay", "Bad input: […]"),
        ("我上周做了活检手术", "Bad input: 做了活检", "Bad input: […]"),
        ("我上周做了活检手术", "Bad input: \\u505a\\u4e86", "BadRequestError"),
        ("Any information on owls?", "No seed. See information.", "No seed. See […]"),
    ],
)
async def test_a_reason_is_shown_without_what_it_quotes(model, said, reason, shown):
    model.answer = lambda request: Say(reason, status=400)

    with pytest.raises(ModelRefused) as raised:
        await at(model, "openai/local").complete([{"role": "user", "content": said}])

    assert str(raised.value).partition("request: ")[2] == shown


def test_thinking_that_the_chat_template_opened_is_not_kept():
    assert without_thinking('Maybe {"a": 1}?\n</think>\n\n{"a": 2}') == '{"a": 2}'
    assert without_thinking("Close it with </think>.") == "Close it with </think>."


@pytest.mark.parametrize("name", ["openai/local", "ollama_chat/qwen3"])
async def test_a_server_that_is_down_is_named_as_the_cause(name):
    with ModelServer() as gone:
        pass

    with pytest.raises(ModelBusy, match="cannot be reached"):
        await at(gone, name).complete(ASKED)


def test_a_tool_offers_every_value_of_a_union():
    status = TOOLS["list_memories"].schema["properties"]["status"]

    assert {"current", "all", "active", status["default"]} <= set(status["enum"])
