"""Imports litellm so that it contacts only the model that it is asked to."""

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
