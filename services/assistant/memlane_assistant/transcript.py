"""From a thread's turns to a model's messages. All of it is pure."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import JsonValue, ValidationError
from pydantic_core import to_json

from memlane.redaction import redact
from memlane_assistant import prompts
from memlane_core.base.hashing import digest
from memlane_core.llm.providers import Message
from memlane_core.text.quoting import for_prompt
from memlane_core.text.terms import stems
from memlane_core.text.tokens import cut_to_tokens
from memlane_schemas.actions import Ending
from memlane_schemas.base import Model
from memlane_schemas.recall import Hit
from memlane_schemas.turns import Turn, TurnRole, TurnView

PAGE = 240
"""How many turns are read for a prompt. Compaction keeps the unsummarised ones well below this."""
_MOST_TURNS = 160
_KEPT_TURNS = 40
_EARLIER_RESULT_TOKENS = 1_000


class ToolUse(Model):
    """The text of a tool turn."""

    tool: str
    arguments: dict[str, JsonValue]
    result: str


def new_turn(
    role: TurnRole, text: str, *, synthetic: bool = False, cut_short: str | None = None
) -> Turn:
    # A provider's own words, after the colon, may quote the prompt.
    reason = {"cut_short": cut_short.partition(": ")[0][:200]} if cut_short else {}
    return Turn(
        id=secrets.token_hex(6),
        role=role,
        text=redact(text),
        synthetic=synthetic,
        partial=bool(cut_short),
        metadata=dict(reason),
    )


def tool_turn(use: ToolUse, outcome: Ending | Literal["proposed"]) -> Turn:
    """Make a tool's turn. It is synthetic, so it is never recalled or learned from."""
    return Turn(
        id=secrets.token_hex(6),
        role="tool",
        text=use.model_dump_json(),
        synthetic=True,
        metadata={"outcome": outcome},
    )


def size(text: str) -> int:
    """Estimate a text's tokens. `count_tokens` would take milliseconds over a whole thread."""
    return len(text.encode()) // 3 + 4


def _weight(turn: TurnView) -> int:
    return (
        min(size(turn.text), 2 * _EARLIER_RESULT_TOKENS) if turn.role == "tool" else size(turn.text)
    )


def tail(turns: Sequence[TurnView], tokens: int, most: int = PAGE) -> Sequence[TurnView]:
    """Return the latest turns that fit."""
    start = len(turns)
    while start > max(len(turns) - most, 0) and (tokens := tokens - _weight(turns[start - 1])) >= 0:
        start -= 1
    return turns[start:]


class Split(NamedTuple):
    to_summarise: Sequence[TurnView]
    shown: Sequence[TurnView]


def split(turns: Sequence[TurnView], through: str | None, tokens: int) -> Split:
    """Choose the turns to summarise and those to show.

    `through` is the last turn that the summary covers, and the latest turns are shown even if it
    covers them.
    """
    # The thread fits whole, even if sleep has summarised it.
    if len(tail(turns, tokens, _MOST_TURNS)) == len(turns):
        return Split((), turns)
    covered = next((n for n, turn in enumerate(turns, 1) if turn.id == through), 0)
    fresh, kept = turns[covered:], tail(turns, tokens // 3, _KEPT_TURNS)
    if len(tail(fresh, tokens, _MOST_TURNS)) == len(fresh):
        return Split((), max(fresh, kept, key=len))
    return Split(fresh[: len(fresh) - len(kept)], kept)


def _tool_messages(turn: TurnView, whole: bool) -> Iterator[Message]:
    try:
        use = ToolUse.model_validate_json(turn.text)
    except ValidationError:  # This is another program's tool turn.
        return
    call_id = f"{digest(turn.id) % 16**9:09x}"  # Mistral takes nine letters or digits, no more
    function = {"name": use.tool, "arguments": to_json(use.arguments).decode()}
    call = {"id": call_id, "type": "function", "function": function}
    result = use.result if whole else cut_to_tokens(use.result, _EARLIER_RESULT_TOKENS)
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": call_id, "content": result}


def messages(turns: Sequence[TurnView]) -> list[Message]:
    """Turn a thread into messages. System turns are left out, because any agent can add one."""
    said: list[Message] = []
    for turn in turns:
        if turn.role == "tool":
            said += _tool_messages(turn, whole=turn is turns[-1])
        elif turn.role != "system" and turn.text.strip():
            said.append({"role": turn.role, "content": turn.text})
    # Several providers require the first message to be the user's.
    if said and said[0]["role"] != "user":
        said.insert(0, {"role": "user", "content": prompts.EARLIER})
    return said


def as_text(turns: Sequence[TurnView], summary: str | None, tokens: int) -> str:
    """Format turns for compaction. If they do not all fit, the longest are cut."""
    told = [turn for turn in turns if turn.role != "system"]
    each = max(tokens, 1)
    while each > 20 and sum(min(_weight(turn), each) for turn in told) > tokens:
        each = each * 3 // 4
    lines = [
        f"{turn.at:%Y-%m-%d} {turn.role}: {cut_to_tokens(turn.text, min(_weight(turn), each))}"
        for turn in told
    ]
    lines = [f"Summary so far: {summary}", *lines] if summary else lines
    return "\n\n".join(for_prompt(line, multiline=True) for line in lines)


def closest(text: str, turns: Iterable[Turn | TurnView]) -> Turn | TurnView | None:
    """Return the turn that a statement most likely came from. The owner wins a tie."""
    wanted = set(stems(text))
    return max(
        (turn for turn in turns if not turn.synthetic),
        key=lambda turn: (len(wanted.intersection(stems(turn.text))), turn.role == "user"),
        default=None,
    )


def used(recalled: Iterable[Hit], asked: str, answer: str) -> list[str]:
    """Find the memories that an answer used, judged by words that were not in the question."""
    given, said = set(stems(asked)), set(stems(answer))
    own = {hit.id: set(stems(hit.text)) - given for hit in recalled if hit.type == "memory"}
    return [id for id, words in own.items() if len(words & said) >= min(max(len(words) / 3, 1), 3)]
