"""Fitting a request to the rules of its provider, where litellm does not."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from memlane_core.llm.errors import ModelUnavailable
from memlane_core.llm.litellm_loader import import_litellm

Request = dict[str, Any]
Message = dict[str, Any]

OPENAI_WIRE = ("openai", "custom_openai", "openai_like", "hosted_vllm", "lm_studio", "llamafile")
# litellm has no address of its own for these.
LOCAL_ADDRESSES = {"lm_studio": "http://localhost:1234/v1"}
_OLLAMA_CONTEXT = 16_384
_OLLAMA_REPLY = 2_048


@dataclass(frozen=True)
class Endpoint:
    """A litellm model name, with its address and key if they are not the provider's usual ones."""

    name: str
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)

    def route(self) -> tuple[str, str]:
        """Return the provider, and the model's name there."""
        litellm = import_litellm()
        try:
            model, provider = litellm.get_llm_provider(self.name)[:2]
        except litellm.BadRequestError:
            raise ModelUnavailable(
                f"The model {self.name} names no provider. Write it as openai/NAME, "
                "anthropic/NAME or ollama_chat/NAME, for example.",
                503,
            ) from None
        return provider, model

    def key(self, provider: str) -> str | None:
        return self.api_key or os.environ.get(f"{provider.upper()}_API_KEY")

    def options(self) -> Request:
        """Return litellm's arguments that say where a call goes."""
        provider = self.route()[0]
        variable = provider.upper()
        base, key = self.api_base, self.api_key
        if provider in LOCAL_ADDRESSES:
            base = base or os.environ.get(f"{variable}_API_BASE") or LOCAL_ADDRESSES[provider]
        if base and provider in OPENAI_WIRE:
            # OpenAI's SDK sends nothing without a key, even to a server that wants none.
            key = self.key(provider) or "none"
        return {"model": self.name, "api_base": base, "api_key": key}


def _for_ollama(request: Request, model: str) -> Request:
    # Ollama drops old messages in silence when its context is full, and loads the model again
    # whenever the size changes. So the size is always enough, and changes only by doubling.
    text = json.dumps([request["messages"], request.get("tools")], ensure_ascii=False, default=str)
    images = sum(len(part) for part in text.split('"') if part.startswith("data:"))
    reply = request.get("max_tokens") or request.get("max_completion_tokens") or _OLLAMA_REPLY
    needed = (len(text.encode(errors="replace")) - images) // 3 + int(reply)
    # litellm would send frequency_penalty as repeat_penalty, where 0 garbles the output.
    kept = {name: value for name, value in request.items() if name != "frequency_penalty"}
    context = max(_OLLAMA_CONTEXT, 1 << (needed - 1).bit_length())
    # `ollama/NAME` uses an endpoint that has no tools, and answers in JSON when given any.
    return kept | {"model": f"ollama_chat/{model}", "num_ctx": context}


def _cache_marks(messages: list[Message]) -> list[Request]:
    """Mark what Claude may cache. One mark goes before the recall, which keeps changing."""
    roles = [message.get("role") for message in messages]
    latest = max((n for n, role in enumerate(roles) if role == "user"), default=0)
    marked = {latest - 1} if latest else set()
    marked |= {0} if roles[0] == "system" else set()
    marked |= {len(roles) - 1} if roles[-1] == "tool" else set()
    return [{"location": "message", "index": index} for index in sorted(marked)]


def _for_claude(request: Request) -> Request:
    request = dict(request)
    if request.get("temperature") is not None:  # Claude refuses to be given both.
        request.pop("top_p", None)
    # A request may have four marks, so a client that sets its own is left alone.
    if '"cache_control"' not in json.dumps([request["messages"], request.get("tools")]):
        request["cache_control_injection_points"] = _cache_marks(request["messages"]) or None
    return request


def _for_openai(request: Request) -> Request:
    """Turn off strict tools, the default of newer models, which have no optional arguments."""
    tools = [
        tool | {"function": {"strict": False} | tool["function"]} if "function" in tool else tool
        for tool in request.get("tools") or ()
    ]
    return request | {"tools": tools} if tools else request


def _for_deepseek(request: Request) -> Request:
    """DeepSeek refuses earlier answers that lack their reasoning, which Memlane does not keep."""
    messages = [
        message | {"reasoning_content": message.get("reasoning_content") or " "}
        if message.get("role") == "assistant" and (request.get("tools") or "tool_calls" in message)
        else message
        for message in request["messages"]
    ]
    return request | {"messages": messages}


def fitted(endpoint: Endpoint, request: Request) -> Request:
    """Return litellm's arguments for a chat request in OpenAI's form."""
    provider, model = endpoint.route()
    request = request | endpoint.options() | {"drop_params": True, "max_retries": 0}
    if provider in ("ollama", "ollama_chat"):
        return _for_ollama(request, model)
    if provider == "anthropic" or ("claude" in model and provider not in OPENAI_WIRE):
        return _for_claude(request)
    if provider == "deepseek":
        return _for_deepseek(request)
    return _for_openai(request) if provider in ("openai", "azure") else request


def least_thinking(endpoint: Endpoint) -> Request:
    """Return the arguments that stop a local model from thinking for minutes before it answers."""
    provider, model = endpoint.route()
    if provider not in ("ollama", "ollama_chat"):
        return {}
    return {"reasoning_effort": "low" if model.startswith("gpt-oss") else "none"}
