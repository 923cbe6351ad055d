"""Reads JSON of uncertain shape without failing."""

from typing import Any

Object = dict[str, Any]
_TEXT_BLOCKS = ("text", "input_text", "output_text")


def fields(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def name(value: object) -> str:
    """Read an id or a name, which may have been written as a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else string(value).strip()


def names(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(name, value if isinstance(value, list) else [value])))


def first(record: Object, *keys: str) -> Any:
    """Return the value of the first of these fields that is not empty."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def texts_of(content: object) -> list[str]:
    """Return the texts of a string or a list of blocks, without tool calls, reasoning or media."""
    if not isinstance(content, list):
        return [content] if isinstance(content, str) else []
    texts = (
        string(block.get("text"))
        if isinstance(block, dict) and string(block.get("type", "text")).lower() in _TEXT_BLOCKS
        else string(block)
        for block in content
    )
    return [text for text in texts if text]
