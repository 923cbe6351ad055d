"""The models that an owner can choose from, and what a short name for one means."""

import asyncio
import os
from collections.abc import Mapping

import httpx

from memlane.errors import InvalidRequest
from memlane_core.llm.providers import LOCAL_ADDRESSES, Endpoint
from memlane_schemas.models import ModelOffer

# Extraction makes many plain calls, so each provider's small model is the one suggested.
HOSTED = {
    "anthropic": "claude-haiku-5-5",
    "openai": "gpt-6-luna",
    "gemini": "gemini-flash-latest",
    "deepseek": "deepseek-flash",
    "mistral": "mistral-small-latest",
}
_OTHER_NAMES = {"claude": "anthropic", "google": "gemini", "lmstudio": "lm_studio"}
_LOCAL = {"ollama": "ollama_chat", "lm_studio": "lm_studio"}
_LIST_SECONDS = 3


def key_variable(model: str) -> str:
    return f"{model.partition('/')[0].upper()}_API_KEY"


def hosted_offers(environment: Mapping[str, str]) -> tuple[ModelOffer, ...]:
    return tuple(
        ModelOffer(
            model=f"{provider}/{model}",
            source=provider,
            needs_key=not environment.get(key_variable(provider)),
        )
        for provider, model in HOSTED.items()
    )


async def _listed(source: str, base: str, key: str | None = None) -> list[ModelOffer]:
    path = "/v1/models" if source == "ollama" else "/models"
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with httpx.AsyncClient(timeout=_LIST_SECONDS, trust_env=False) as client:
            listing = (await client.get(base.rstrip("/") + path, headers=headers)).json()
        names = [str(model["id"]) for model in listing["data"]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return []
    prefix = _LOCAL.get(source, "openai")
    return [
        ModelOffer(model=f"{prefix}/{name}", source=source, api_base=base)
        for name in names
        if "embed" not in name
    ]


async def local_offers(api_base: str | None = None) -> tuple[ModelOffer, ...]:
    """Ask Ollama and LM Studio on this machine, and the server at `api_base`, for their models."""
    servers = {
        "ollama": os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434",
        "lm_studio": os.environ.get("LM_STUDIO_API_BASE") or LOCAL_ADDRESSES["lm_studio"],
    } | ({"server": api_base} if api_base else {})
    lists = await asyncio.gather(*(_listed(*server) for server in servers.items()))
    return tuple(offer for offers in lists for offer in offers)


async def resolve(name: str | None, api_base: str | None, key: str | None) -> Endpoint:
    """Work out which model is meant by a litellm name, a provider, a local model or an address."""
    if api_base and not (api_base := api_base.strip()).startswith(("http://", "https://")):
        raise InvalidRequest("api_base: write the whole address, as in http://localhost:8080/v1")
    name = (name or "").strip()
    word = name.lower().replace("-", "_").replace(" ", "_")
    word = _OTHER_NAMES.get(word, word)
    if word in HOSTED and not api_base:
        return Endpoint(f"{word}/{HOSTED[word]}", None, key)
    if api_base and "/" not in name:
        offers = tuple(await _listed(word if word in _LOCAL else "server", api_base, key))
    else:
        offers = () if api_base or name.partition("/")[0] in HOSTED else await local_offers()
    for offer in offers:
        own = offer.model.partition("/")[2]
        if word in ("", offer.source) or name in (offer.model, own, own.removesuffix(":latest")):
            return Endpoint(offer.model, offer.api_base, key)
    if word in ("", *_LOCAL):
        raise InvalidRequest(f"model: the server {name or api_base} lists no model. Is it running?")
    return Endpoint(f"openai/{name}" if api_base and "/" not in name else name, api_base, key)
