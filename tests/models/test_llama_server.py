"""The protocol, on a real server. The model is far too small to judge anything well."""

import json

import pytest

from memlane.home import Home
from memlane.tools import schema_of
from memlane_consolidate.learn.model_client import strict_schema
from memlane_consolidate.learn.operations import Extracted
from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.choosing import ModelChoice
from memlane_core.llm.errors import PromptTooLong
from memlane_core.llm.providers import Endpoint
from memlane_schemas.models import SetModel


@pytest.fixture
def smol(llama):
    return LanguageModel(Endpoint("openai/smol", llama), silence=120)


def asking(text):
    return [{"role": "user", "content": text}]


async def test_a_server_without_a_key_is_found_tried_and_saved(llama, tmp_path):
    saved = await ModelChoice(Home(tmp_path), {}).save(SetModel(api_base=llama))

    assert (saved.model, saved.trial.follows_schema) == ("openai/smol", True)


async def test_an_answer_streams_and_its_tokens_are_counted(smol):
    pieces = []

    async def hear(piece):
        pieces.append(piece)

    question = asking("What is the capital of France?")
    answer = await smol.complete(question, hear=hear, temperature=0, max_tokens=20)

    assert len(pieces) > 3
    assert "Paris" in "".join(pieces) == answer.text
    assert answer.input_tokens > 8 and 3 < answer.output_tokens <= 20


async def test_the_server_holds_a_reply_to_the_schema_of_extraction(smol):
    answer = await smol.structured(asking("Say hello."), strict_schema(schema_of(Extracted)), 200)

    assert "".join(answer.text.split()).removeprefix("```json").startswith('{"fiction":[')


async def test_a_tool_is_called_and_its_result_is_taken(smol):
    kinds = {"kind": {"type": "string", "enum": ["fact", "plan"]}}
    parameters = {"type": "object", "properties": kinds, "required": ["kind"]}
    about = {"name": "list_memories", "description": "List memories.", "parameters": parameters}
    tools, messages = [{"type": "function", "function": about}], asking("List my plans.")
    # The model was never taught to call tools, so it is shown one call and made to make another.
    shown = {"name": "list_memories", "arguments": '{"kind": "fact"}'}
    example = [
        *asking("List my facts."),
        {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": shown}]},
    ]
    messages = [*example, {"role": "tool", "tool_call_id": "a", "content": "None."}, *messages]
    options = {"temperature": 0, "max_tokens": 60}

    first = await smol.complete(messages, tools, tool_choice="required", **options)
    result = {"role": "tool", "tool_call_id": first.calls[0].id, "content": "A trip to Rome."}
    second = await smol.complete([*messages, first.message, result], tools, **options)

    assert first.calls[0].name == "list_memories"
    assert json.loads(first.calls[0].arguments)["kind"] in ("fact", "plan")
    assert second.input_tokens > first.input_tokens


async def test_a_prompt_that_does_not_fit_is_reported_as_that(smol):
    with pytest.raises(PromptTooLong, match="context"):
        await smol.complete(asking("bees " * 3000))


def test_a_text_that_is_too_long_for_the_embedder_holds_up_no_other(llama_embedder):
    settings = Settings(embedder="litellm:openai/smol", embedder_api_base=llama_embedder)

    found = embedding.load(settings).texts(["I keep bees.", "蜂" * 900, "The kiln cracked."])

    assert [each.vectors.shape for each in found] == [(1, 576)] * 3
    assert len({each.vectors.tobytes() for each in found}) == 3
