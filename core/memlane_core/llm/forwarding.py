"""Sends on a request that another program wrote, as the chat proxy does."""

from dataclasses import replace
from functools import cache
from typing import Any

from memlane.errors import InvalidRequest
from memlane_core.llm.chat import LanguageModel
from memlane_core.llm.errors import ModelError, explain
from memlane_core.llm.litellm_loader import import_litellm
from memlane_core.llm.providers import OPENAI_WIRE, Endpoint, Request, fitted

SECONDS = 600
# litellm takes its own options, such as an address and a key, beside these. A client must not.
_CHAT_FIELDS = """messages stream stream_options temperature top_p top_k n stop max_tokens seed user
    store max_completion_tokens presence_penalty frequency_penalty logit_bias logprobs top_logprobs
    response_format tools tool_choice parallel_tool_calls functions function_call modalities audio
    prediction reasoning_effort thinking verbosity web_search_options service_tier
    prompt_cache_key safety_identifier""".split()
_MESSAGES_FIELDS = """messages system stream max_tokens stop_sequences temperature top_p top_k tools
    tool_choice thinking output_config output_format context_management service_tier
    cache_control""".split()
_RESPONSES_FIELDS = """input instructions stream max_output_tokens temperature top_p tools
    tool_choice text store parallel_tool_calls reasoning include truncation user service_tier
    safety_identifier prompt_cache_key prompt_cache_retention max_tool_calls top_logprobs
    previous_response_id conversation""".split()
_EMBEDDING_FIELDS = "input dimensions encoding_format user".split()
_CALL_OPTIONS = ("model", "api_base", "api_key", "num_ctx")


def _only(fields: list[str], body: Request) -> Request:
    return {name: body[name] for name in fields if body.get(name) is not None}


@cache
def _http() -> Any:
    return import_litellm().AsyncHTTPHandler(timeout=SECONDS).client


class Forwarder:
    """Passes requests to one model. litellm must be loaded, and calls fail with a `ModelError`."""

    def __init__(self, endpoint: Endpoint, route: tuple[str, str] | None = None) -> None:
        self._endpoint = endpoint
        self._model = LanguageModel(endpoint, SECONDS)
        self.provider, self.own_name = route or endpoint.route()
        self.is_compatible_server = bool(endpoint.api_base) and self.provider in OPENAI_WIRE
        """Whether it speaks OpenAI's API, and so can be given a request unchanged."""

    def for_model(self, own_name: str) -> "Forwarder":
        """Return a forwarder to another model of the same server."""
        endpoint = replace(self._endpoint, name=f"{self.provider}/{own_name}")
        return Forwarder(endpoint, (self.provider, own_name))

    async def unchanged(self, path: str, body: bytes | None = None) -> Any:
        """Send bytes to a compatible server, and return httpx's response before it is read."""
        import httpx

        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if key := self._endpoint.key(self.provider):
            headers["Authorization"] = f"Bearer {key}"
        url = f"{(self._endpoint.api_base or '').rstrip('/')}/{path}"
        method = "GET" if body is None else "POST"
        try:
            request = _http().build_request(method, url, content=body, headers=headers)
            return await _http().send(request, stream=True)
        except httpx.HTTPError as error:
            raise ModelError(f"The model's server did not answer: {error!r}") from error

    async def chat(self, body: Request) -> Any:
        """Return litellm's reply to a Chat Completions request, or a stream of its chunks."""
        reply = await self._model.send(asked := _only(_CHAT_FIELDS, body))
        return ChatStream(self._model, reply, asked) if body.get("stream") else reply

    async def messages(self, body: Request, betas: str | None) -> Any:
        """Return litellm's reply to a request of Anthropic's Messages API."""
        if not isinstance(body.get("max_tokens"), int):
            raise InvalidRequest("max_tokens: give a whole number")
        asked = _only(_MESSAGES_FIELDS, body) | self._options(body)
        if betas and self.provider == "anthropic":
            asked["extra_headers"] = {"anthropic-beta": betas}
        # OpenAI-compatible servers all have Chat Completions, and few have Responses.
        import_litellm().use_chat_completions_url_for_anthropic_messages = True
        return await self._call("anthropic_messages", asked)

    async def responses(self, body: Request) -> Any:
        """Return litellm's reply to a request of OpenAI's Responses API."""
        asked = _only(_RESPONSES_FIELDS, body) | self._options(body)
        if self.is_compatible_server or self.provider not in ("openai", "azure"):
            asked["use_chat_completions_api"] = True
            if kept := asked.keys() & {"previous_response_id", "conversation"}:
                raise InvalidRequest(
                    f"{kept.pop()}: this model's server keeps no conversations, and Memlane "
                    "does not hold this one. Send all of it as `input`."
                )
        return await self._call("aresponses", asked)

    async def embeddings(self, body: Request) -> Any:
        return await self._call(
            "aembedding", _only(_EMBEDDING_FIELDS, body) | self._endpoint.options()
        )

    def _options(self, body: Request) -> Request:
        """Apply the rules that concern a call as a whole, such as Ollama's context size."""
        rules = fitted(self._endpoint, {"messages": [{"content": body}]})
        return {name: value for name, value in rules.items() if name in _CALL_OPTIONS}

    async def _call(self, function: str, asked: Request) -> Any:
        call = getattr(import_litellm(), function)
        try:
            return await call(**asked, timeout=SECONDS, max_retries=0, drop_params=True)
        except Exception as error:  # noqa: BLE001  (each provider has its own)
            raise explain(error, self._endpoint.name, (), self._endpoint.api_key) from None


class ChatStream:
    """The chunks of a reply. Closing it stops the model, even before the first is read."""

    def __init__(self, model: LanguageModel, reply: Any, asked: Request) -> None:
        self._chunks, self.aclose = model.chunks(reply, asked), reply.aclose

    def __aiter__(self) -> Any:
        return self._chunks
