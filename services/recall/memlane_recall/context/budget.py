"""The tokens of one context, and the sections that spend them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memlane import marker
from memlane_core.text.tokens import count_tokens, cut_to_tokens
from memlane_schemas.recall import Hit, Reason

MARKER_TOKENS = count_tokens(marker.wrap("")) + 1
_MISSES_EXPLAINED = 15


class Budget:
    """Also keeps account of what the tokens were spent on, and of what was left out."""

    def __init__(self, tokens: int, *, explain: bool = False) -> None:
        self.left = tokens
        self.hits: dict[tuple[str | None, str], Hit] = {}
        self.reasons: list[Reason] | None = [] if explain else None

    def spend(self, tokens: int) -> bool:
        if enough := tokens <= self.left:
            self.left -= tokens
        return enough

    @contextmanager
    def at_most(self, share: float) -> Iterator[None]:
        """Hold back all but this share of what is left."""
        held = max(self.left - int(self.left * share), 0)
        self.left -= held
        try:
            yield
        finally:
            self.left += held

    def used(self, hit: Hit, text: str, why: str) -> None:
        self.hits.setdefault((hit.thread, hit.id), hit)
        self.note(hit, text, why, included=True)

    def note(self, hit: Hit, text: str, why: str, *, included: bool) -> None:
        if self.reasons is not None:
            source = hit.model_dump(include={"type", "id", "thread"})
            self.reasons.append(Reason(text=text, included=included, why=why, **source))

    def explanation(self) -> list[Reason] | None:
        """Return what was given, and then the nearest misses, each once."""
        if self.reasons is None:
            return None
        once: dict[tuple[str | None, str, str], Reason] = {}
        for reason in sorted(self.reasons, key=lambda reason: not reason.included):
            once.setdefault((reason.thread, reason.id, reason.text), reason)
        given = sum(reason.included for reason in once.values())
        return list(once.values())[: given + _MISSES_EXPLAINED]


def cost(line: str) -> int:
    return count_tokens(line) + 1


@dataclass
class Section:
    """Lines under a heading, which is paid for with the first of them."""

    heading: str
    budget: Budget
    lines: list[str] = field(default_factory=list)

    def room(self) -> int:
        return self.budget.left - (0 if self.lines else cost(self.heading)) - 1

    def add(self, line: str, *, cut: bool = False) -> bool:
        line = cut_to_tokens(line, self.room()) if cut else line
        if fits := bool(line) and self.budget.spend(
            cost(line) + self.budget.left - self.room() - 1
        ):
            self.lines.append(line)
        return fits

    def text(self) -> str:
        return "\n".join([self.heading, *self.lines]) if self.lines else ""
