"""Looks up a model's abilities and prices in the list that ships with litellm."""

from typing import Any

from memlane_core.llm.litellm_loader import import_litellm


def listing(model: str) -> dict[str, Any]:
    """Return a model's entry in the list that ships with litellm, or nothing if it has none.

    litellm's own look-ups would ask a server about a model that is not listed.
    """
    listed = import_litellm().model_cost
    provider, _, name = model.partition("/")
    entry: dict[str, Any] = listed.get(model) or listed.get(name, {})
    own = model in listed or str(entry.get("litellm_provider")).startswith(provider)
    return entry if own else {}


def cost_of(model: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """Return the price in US dollars, or None for a model that litellm does not list."""
    prices = listing(model)
    if "input_cost_per_token" not in prices:
        return None
    sent = prompt_tokens * prices["input_cost_per_token"]
    return float(sent + completion_tokens * prices.get("output_cost_per_token", 0))
