"""Taking out the reasoning that some models write in tags before their answer."""

import re

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkingFilter:
    """Is given a reply piece by piece, and passes on what follows a leading `<think>` block."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = False
        self._answering = False

    def feed(self, piece: str) -> str:
        if self._answering:
            return piece
        self._held += piece
        if not self._thinking and self._held.lstrip().startswith(_OPEN):
            self._thinking = True
        if self._thinking:
            _, closed, rest = self._held.partition(_CLOSE)
            self._held, self._thinking = rest if closed else self._held[-len(_CLOSE) :], not closed
        if self._thinking or _OPEN.startswith(self._held.lstrip()):
            return ""
        self._answering = True
        answer, self._held = self._held.lstrip(), ""
        return answer

    def finish(self) -> str:
        """Return what was held back because it could have been the start of a tag."""
        return "" if self._thinking else self._held.strip()


def without_thinking(reply: str) -> str:
    # Some chat templates write the opening tag into the prompt, so the reply has only the other.
    if re.search(rf"^{_CLOSE}$", reply, re.MULTILINE) and _OPEN not in reply:
        reply = _OPEN + reply
    thinking = ThinkingFilter()
    return thinking.feed(reply) + thinking.finish()
