"""Making captured text fit a turn, where there is nobody to refuse it to."""

from typing import Any

from memlane.redaction import redact
from memlane_schemas.limits import TURN_BYTES


def fitted(text: str, partial: bool = False) -> dict[str, Any]:
    """A turn's `text` and `partial`: redacted, valid UTF-8, and cut to the limit."""
    encoded = redact(text).encode(errors="replace")
    return {
        "text": encoded[:TURN_BYTES].decode(errors="ignore"),
        "partial": partial or len(encoded) > TURN_BYTES,
    }
