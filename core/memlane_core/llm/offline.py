"""Importing litellm so that it contacts only the model that it is asked to."""

import os
from typing import Any


def import_litellm() -> Any:
    """Takes seconds and 200 MB, so call it only when a model is needed, and off the event loop."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_OFFLINE_MODE"] = "true"
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # else it reads a .env in the working directory
    import litellm

    litellm.suppress_debug_info = True
    litellm.turn_off_message_logging = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


def cost_of(model: str, prompt_tokens: int, completion_tokens: int) -> float | None:
    """US dollars by the price list that ships with litellm; None for a model that it lacks.

    litellm's own `cost_per_token` would ask a server about a model that is not listed.
    """
    listed = import_litellm().model_cost
    provider, _, name = model.partition("/")
    prices = listed.get(model) or listed.get(name, {})
    if model not in listed and not str(prices.get("litellm_provider")).startswith(provider):
        return None
    if "input_cost_per_token" not in prices:
        return None
    sent = prompt_tokens * prices["input_cost_per_token"]
    return float(sent + completion_tokens * prices.get("output_cost_per_token", 0))
