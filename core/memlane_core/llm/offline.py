"""Importing litellm so that it contacts only the model that it is asked to."""

import os
import sys
from typing import Any


def import_litellm() -> Any:
    """Import litellm. That takes seconds and 200 MB, so do it late and off the event loop."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_OFFLINE_MODE"] = "true"
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # else it reads a .env in the working directory
    # litellm tries to import its own server for each Messages request, and failing takes 20 ms.
    sys.modules.setdefault("litellm.proxy.proxy_server", None)  # type: ignore[arg-type]
    import litellm

    litellm.suppress_debug_info = True
    litellm.turn_off_message_logging = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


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
