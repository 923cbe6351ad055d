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
    """US dollars by the price list that ships with litellm; None for a model that it lacks."""
    try:
        costs = import_litellm().cost_per_token(
            model=model, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens
        )
    except Exception:  # noqa: BLE001  (litellm raises a bare Exception for an unknown model)
        return None
    return float(sum(costs))
