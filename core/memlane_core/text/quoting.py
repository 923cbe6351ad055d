"""Showing stored text so that it stays text, in a prompt and in a terminal.

Every stored field can hold anything: a speaker, a title or a project as much as a turn.
"""

import re
from collections import Counter

from memlane import marker

CONTINUATION = "  | "
"""Begins each line of a stored text but the first. No heading or entry may begin like this."""

# Controls other than tab and line feed, and the characters that reorder the text around them.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TERMINAL = f"[{_CONTROLS}]"
# Unicode's tag characters spell words that a model reads and a person cannot see.
_UNSAFE_IN_PROMPT = rf"[{_CONTROLS}\u200b\u2060\ufeff\U000e0000-\U000e007f]"
_TAG = r"<(?:\s*+(?P<closes>/)\s*+)?(?P<name>[A-Za-z][\w:.-]*+)|<(?=[|\uff5c]\w)"
_PLAIN_NAME = r"\w[^\[\]:,\"]*"


def _without_open_ends(text: str) -> str:
    """Escape a chat template's special tokens, and closing tags that the text did not open.

    Such a tag could end whatever the prompt has put the text in. Whole HTML is left as it is.
    """
    if "<" not in text and "\uff1c" not in text:
        return text
    opened: Counter[str] = Counter()

    def escape(tag: re.Match[str]) -> str:
        name = tag["name"]
        if name and (not tag["closes"] or opened[name]):
            opened[name] += -1 if tag["closes"] else 1
            return tag[0]
        return "&lt;" + tag[0][1:]

    return re.sub(_TAG, escape, marker.escape(text))


def for_prompt(text: str, *, multiline: bool = False) -> str:
    """Return `text` in a form that cannot pose as a heading, an entry or a tag of the prompt.

    The result is one line, unless `multiline` keeps the line breaks and marks each further line
    with `CONTINUATION`. Put a label or a bullet of your own before it, and cut it to size first.
    """
    lines = text.splitlines() if multiline else [" ".join(text.split())]
    joined = f"\n{CONTINUATION}".join(line for line in lines if line.strip())
    return _without_open_ends(re.sub(_UNSAFE_IN_PROMPT, "", joined))


def name_for_prompt(name: str) -> str:
    """Like `for_prompt`, for a speaker or a project that begins a line or stands in brackets.

    A name that could be read as more than a name is put in quotation marks.
    """
    name = for_prompt(name)
    if re.fullmatch(_PLAIN_NAME, name):
        return name
    return '"' + name.translate(str.maketrans('[]"', "()'")) + '"'


def for_terminal(text: str) -> str:
    """Replace the characters with which `text` could drive a terminal."""
    return re.sub(_UNSAFE_IN_TERMINAL, "\ufffd", text.replace("\r\n", "\n"))


def json_for_terminal(document: str) -> str:
    """Write the same characters as JSON escapes, which leaves the document's value unchanged."""
    return re.sub(_UNSAFE_IN_TERMINAL, lambda found: f"\\u{ord(found[0]):04x}", document)
