"""Makes captured text fit a turn, for callers that have nobody to report an error to."""

from typing import Any

from memlane.redaction import redact
from memlane_schemas.limits import TURN_BYTES


def fitted(text: str, partial: bool = False) -> dict[str, Any]:
    """Return a turn's `text` and `partial` fields: redacted, valid UTF-8 and cut to the limit."""
    encoded = redact(text).encode(errors="replace")
    return {
        "text": encoded[:TURN_BYTES].decode(errors="ignore"),
        "partial": partial or len(encoded) > TURN_BYTES,
    }
