"""Asking the model for a reply of a given shape, within the day's tokens."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from memlane.redaction import redact
from memlane_consolidate.run.writer import MemoryWriter
from memlane_consolidate.settings import ConsolidateSettings
from memlane_core.llm.offline import cost_of, import_litellm
from memlane_core.text.tokens import count_tokens
from memlane_schemas.base import Model

Reply = TypeVar("Reply", bound=Model)
ATTEMPTS = 3
_REPLY_TOKENS = 2_000
_WAITS = 4
_LONGEST_WAIT = 60.0
_BUSY = (429, 502, 503, 529)
_MISCONFIGURED = (401, 402, 403, 404)
_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)


class ModelTaskFailed(Exception):
    """The model could not do this piece of work. The message holds nothing that was said."""


class ModelUnavailable(Exception):
    """No piece of work can succeed for now, so none is to blame."""


class _Truncated(ModelTaskFailed):
    pass


class _Refused(ModelTaskFailed):
    pass


def parse(content: str | None, finish_reason: str | None, shape: type[Reply]) -> Reply:
    if finish_reason == "length":
        raise _Truncated("the reply was truncated")
    if finish_reason == "content_filter":
        raise ModelTaskFailed("the provider filtered the reply")
    if not (text := _THINKING.sub("", content or "").strip()):
        raise ModelTaskFailed("the reply was empty")
    try:  # models like to put their JSON in a fence, or after a sentence
        return shape.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
    except ValidationError as error:
        broken = error.errors()[0]["type"] == "json_invalid"
        raise ModelTaskFailed(
            f"the reply was invalid: not {'JSON' if broken else 'as asked'}"
        ) from None


def _unreachable(error: BaseException | None) -> bool:
    """litellm reports a refused connection as the server's own error; the cause tells."""
    while error and "Connect" not in type(error).__name__:
        error = error.__cause__ or error.__context__
    return error is not None


def _retry_after(error: Exception) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    seconds = str(headers.get("retry-after", ""))
    return float(seconds) if seconds.isdecimal() else 0


class ModelClient:
    def __init__(self, writer: MemoryWriter, settings: ConsolidateSettings) -> None:
        self._writer = writer
        self._settings = settings
        self._model = settings.model or ""
        self._json_mode = True

    async def ask(
        self,
        purpose: str,
        instructions: str,
        material: str,
        shape: type[Reply],
        check: Callable[[Reply], object] = lambda _: None,
    ) -> Reply:
        """`check` raises `ModelTaskFailed` for a reply that has the shape and still will not do."""
        prompt, room, remark = redact(material), _REPLY_TOKENS, ""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                choice = await self._complete(purpose, instructions + remark, prompt, room)
                reply = parse(choice.message.content, choice.finish_reason, shape)
                check(reply)
                return reply
            except ModelTaskFailed as failure:
                if attempt == ATTEMPTS:
                    raise
                if isinstance(failure, _Refused):  # some servers have no JSON mode
                    self._json_mode = False
                room *= 2 if isinstance(failure, _Truncated) else 1
                remark = f"\nAttempt {attempt} failed: {failure}. Give only the JSON object."
        raise AssertionError

    async def _complete(self, purpose: str, instructions: str, prompt: str, room: int) -> Any:
        estimate = count_tokens(instructions) + count_tokens(prompt)
        if estimate + room > (await self._writer.owner.sleep_status()).tokens_left:
            raise ModelUnavailable("the daily token cap (MEMLANE_DAILY_TOKENS) is reached")
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": prompt},
        ]
        reply = await self._patiently(messages, room)
        said = reply.choices[0].message.content if reply.choices else ""
        usage = getattr(reply, "usage", None)
        # A server that reports no usage must not get round the cap.
        sent = getattr(usage, "prompt_tokens", 0) or estimate
        received = getattr(usage, "completion_tokens", 0) or count_tokens(said or "")
        await self._writer.owner.record_usage(
            model=self._model,
            purpose=purpose,
            prompt_tokens=sent,
            completion_tokens=received,
            cost=cost_of(self._model, sent, received),
            capped=True,
        )
        self._writer.tally["tokens"] += sent + received
        if not reply.choices:
            raise ModelTaskFailed("the reply was empty")
        return reply.choices[0]

    async def _patiently(self, messages: list[dict[str, str]], room: int) -> Any:
        """Providers quote the prompt in their errors, so only the kind is passed on."""
        litellm = await asyncio.to_thread(import_litellm)
        try:
            litellm.get_llm_provider(self._model, api_base=self._settings.model_api_base)
        except litellm.BadRequestError:
            cause = "names no provider, as in openai/NAME or ollama_chat/NAME"
            raise ModelUnavailable(f"MEMLANE_MODEL {cause}") from None
        for waits in range(_WAITS + 1):
            try:
                return await self._call(litellm, messages, room)
            except (TimeoutError, litellm.Timeout):
                raise ModelTaskFailed(
                    f"no reply within {self._settings.model_timeout:g} s"
                ) from None
            except Exception as error:  # noqa: BLE001  (each provider has its own)
                status, kind = getattr(error, "status_code", 0), type(error).__name__
                if status in _MISCONFIGURED:
                    raise ModelUnavailable(f"{self._model} refused the request: {kind}") from None
                if status not in _BUSY and not _unreachable(error):
                    raise (_Refused if status == 400 else ModelTaskFailed)(
                        f"{kind} from the model"
                    ) from None
                if waits == _WAITS:
                    state = f"is busy: {kind}" if status in _BUSY else "cannot be reached"
                    raise ModelUnavailable(f"{self._model} {state}") from None
                wait = max(self._settings.model_backoff * 2**waits, _retry_after(error))
            await asyncio.sleep(min(wait, _LONGEST_WAIT))
        raise AssertionError

    async def _call(self, litellm: Any, messages: list[dict[str, str]], room: int) -> Any:
        settings = self._settings
        async with asyncio.timeout(settings.model_timeout):
            return await litellm.acompletion(
                model=self._model,
                messages=messages,
                api_base=settings.model_api_base,
                api_key=settings.model_api_key,
                max_tokens=room,
                temperature=0,
                response_format={"type": "json_object"} if self._json_mode else None,
                drop_params=True,
                timeout=settings.model_timeout,
                max_retries=0,
            )
