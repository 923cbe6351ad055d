"""What a chat request asks of the proxy, by its body and its headers."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from memlane.errors import InvalidRequest
from memlane.spaces import checked
from memlane_core.config.settings import split_list
from memlane_gateway.proxy.messages import Message, is_background
from memlane_gateway.proxy.upstream import DEFAULT_MODEL
from memlane_schemas import limits

NO_MEMORY = ":no-memory"
_ALSO = "X-Memlane-Also"
_TEMPORARY = ("temporary:", "local:")


class Options(NamedTuple):
    model: str
    memory: Literal["on", "read", "off"]
    thread: str | None
    whole: bool
    project: str | None
    also: tuple[str, ...]


def parse_body(raw: bytes) -> dict[str, Any]:
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"The body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise InvalidRequest("The body must be a JSON object.")
    return body


def _given(headers: Mapping[str, str], name: str) -> str | None:
    """Return a header's value, or None if it is a placeholder that was not filled in."""
    value = headers.get(name, "").strip()
    if len(value) > limits.NAME_CHARACTERS:
        raise InvalidRequest(f"{name}: must have at most {limits.NAME_CHARACTERS} characters")
    # Headers arrive as Latin-1, and people write them in UTF-8.
    value = value.encode("latin-1").decode(errors="replace")
    return None if "{{" in value or value in ("", "None", "null", "undefined", "new") else value


def options_of(
    body: dict[str, Any], messages: list[Message], headers: Mapping[str, str]
) -> Options:
    model = str(body.get("model") or DEFAULT_MODEL)
    asked = (_given(headers, "X-Memlane-Memory") or "on").lower()
    if asked not in ("on", "read", "off"):
        raise InvalidRequest("X-Memlane-Memory: must be on, read or off")
    chat_id, thread = _given(headers, "X-OpenWebUI-Chat-Id"), _given(headers, "X-Memlane-Thread")
    is_task = _given(headers, "X-Memlane-Task") or is_background(messages)
    memory: Literal["on", "read", "off"] = "on"
    if asked == "off" or model.endswith(NO_MEMORY) or is_task:
        memory = "off"
    elif asked == "read" or (chat_id or thread or "").startswith(_TEMPORARY):
        memory = "read"
    return Options(
        model=model.removesuffix(NO_MEMORY),
        memory=memory,
        thread=thread or (chat_id and f"open-webui:{chat_id}"[: limits.NAME_CHARACTERS]),
        whole=bool(chat_id and not thread),
        project=_given(headers, "X-Memlane-Project"),
        also=tuple(checked(name, _ALSO) for name in split_list(_given(headers, _ALSO) or "")),
    )
