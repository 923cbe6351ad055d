"""Asking the model for a reply of a given shape, within the day's tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError

from memlane.redaction import redact
from memlane.tools import schema_of
from memlane_consolidate.settings import ConsolidateSettings
from memlane_consolidate.space.writer import MemoryWriter
from memlane_core.llm.chat import Completion, LanguageModel
from memlane_core.llm.errors import ModelBusy, ModelError, ModelRefused, ModelUnavailable
from memlane_core.llm.model_list import cost_of
from memlane_core.runtime.retry import retry
from memlane_core.text.tokens import count_tokens
from memlane_schemas.base import Model

Reply = TypeVar("Reply", bound=Model)
ATTEMPTS = 3
_REPLY_TOKENS = 4_000
_WAITS = 4
_LONGEST_WAIT = 60.0
_SCHEMA_WORDS = ("type", "enum", "items", "properties")


class ReplyTruncated(ModelError):
    pass


def parse(content: str, finish_reason: str | None, shape: type[Reply]) -> Reply:
    if finish_reason == "length":
        raise ReplyTruncated("The reply was truncated.")
    if finish_reason == "content_filter":
        raise ModelError("The provider filtered the reply.")
    if not (text := content.strip()):
        raise ModelError("The reply was empty.")
    try:  # Models like to put their JSON in a fence, or after a sentence.
        return shape.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
    except ValidationError as error:
        broken = error.errors()[0]["type"] == "json_invalid"
        cause = "was not JSON" if broken else "did not have the form that was asked for"
        raise ModelError(f"The reply was invalid: it {cause}.") from None


def strict_schema(node: dict[str, Any]) -> dict[str, Any]:
    """Reduce a JSON Schema to what every provider takes, with all of its fields required."""
    node = {word: node[word] for word in _SCHEMA_WORDS if word in node}
    if "items" in node:
        node["items"] = strict_schema(node["items"])
    if fields := node.get("properties"):
        node["properties"] = {name: strict_schema(field) for name, field in fields.items()}
        node |= {"required": list(fields), "additionalProperties": False}
    return node


class ModelClient:
    def __init__(self, writer: MemoryWriter, settings: ConsolidateSettings) -> None:
        self._writer = writer
        self._backoff = settings.model_backoff
        self._model = LanguageModel.configured(settings)
        self._reserved = 0

    async def ask(
        self,
        purpose: str,
        instructions: str,
        material: str,
        shape: type[Reply],
        check: Callable[[Reply], object] = lambda _: None,
    ) -> Reply:
        """`check` raises `ModelError` for a reply that has the shape and still will not do."""
        prompt, room, remark = redact(material), _REPLY_TOKENS, ""
        schema = strict_schema(schema_of(shape))
        for attempt in range(1, ATTEMPTS + 1):
            try:
                answer = await self._complete(purpose, instructions + remark, prompt, schema, room)
                reply = parse(answer.text, answer.finish_reason, shape)
                check(reply)
                return reply
            except ModelError as failure:
                if attempt == ATTEMPTS or isinstance(failure, ModelUnavailable | ModelRefused):
                    raise
                room *= 2 if isinstance(failure, ReplyTruncated) else 1
                remark = f"\nAttempt {attempt} failed. {failure} Give only the JSON object."
        raise AssertionError

    async def _complete(
        self, purpose: str, instructions: str, prompt: str, schema: dict[str, Any], room: int
    ) -> Completion:
        estimate = count_tokens(instructions) + count_tokens(prompt)
        left = (await self._writer.owner.sleep_status()).tokens_left
        if estimate + room > left - self._reserved:
            raise ModelUnavailable("The daily token cap (MEMLANE_DAILY_TOKENS) is reached.")
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": prompt},
        ]
        self._reserved += estimate + room  # Calls that run side by side share what is left.
        try:
            answer = await retry(
                partial(self._model.structured, messages, schema, room),
                on=ModelBusy,
                pause=self._backoff,
                longest_pause=_LONGEST_WAIT,
                attempts=_WAITS + 1,
                report=None,
            )
            # A server that reports no usage must not get round the cap.
            sent = answer.input_tokens or estimate
            received = answer.output_tokens or count_tokens(answer.text)
            await self._writer.owner.record_usage(
                model=self._model.name,
                purpose=purpose,
                prompt_tokens=sent,
                completion_tokens=received,
                cost=cost_of(self._model.name, sent, received),
                capped=True,
            )
        finally:
            self._reserved -= estimate + room
        self._writer.tally["tokens"] += sent + received
        return answer
