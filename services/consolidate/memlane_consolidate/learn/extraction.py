"""From a batch of turns to the statements that they really make."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, cast

from pydantic import Field, ValidationError, WrapValidator

from memlane_consolidate.learn import dates
from memlane_consolidate.learn.grounding import find_quote, is_borne_out, is_faithful
from memlane_consolidate.run.history import HistoryTurn
from memlane_core.base.hashing import canonical_text
from memlane_core.domain.projects import scope
from memlane_core.domain.state import State
from memlane_core.text import equivalence
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_core.text.terms import fold, stems
from memlane_schemas.base import Model, Name, Share
from memlane_schemas.memories import Assertion, Kind

_USER_CHARACTERS = 6_000
_CONTEXT_CHARACTERS = 400
_TEXT_CHARACTERS = 600
_KNOWN_KEYS = 50
_A_TURN = 8
_KINDS = ("fact", "preference", "observation", "decision", "lesson")
_KEY = re.compile(r"[\w-]{1,64}(?:\.[\w-]{1,64}){1,3}")
_NO_KEYS = ("subject.attribute", "user.attribute", "user.fact", "user.preference")


def _or_nothing(value: object, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


# A botched extra is left out. The statement itself has to be whole.
Extra = WrapValidator(_or_nothing)


class Entity(Model):
    name: Name
    kind: str = "project"


class ExtractedStatement(Model):
    turn: int
    quote: Annotated[str, Field(max_length=2 * _USER_CHARACTERS)]
    text: str
    kind: Annotated[str | None, Extra] = None
    rationale: Annotated[str | None, Extra] = None
    key: Annotated[str | None, Extra] = None
    entities: Annotated[tuple[Entity | Name, ...] | None, Extra] = None
    topics: Annotated[tuple[Name, ...] | None, Extra] = None
    importance: Annotated[Share | None, Extra] = None
    emotion: Annotated[Share | None, Extra] = None
    valid_from: Annotated[str | None, Extra] = None
    valid_to: Annotated[str | None, Extra] = None


class Extracted(Model):
    memories: tuple[ExtractedStatement, ...]


@dataclass(frozen=True)
class Statement:
    assertion: Assertion
    turn: HistoryTurn
    number: int
    """Among those from its turn."""
    entities: tuple[Entity, ...]

    @property
    def once(self) -> tuple[object, ...]:
        """Not by its words, which a model that is asked again may choose differently."""
        return "extract", self.turn.key, self.turn.recorded_at, self.number


def abridged(text: str, most: int) -> str:
    """What someone asks or concludes is at the ends of a long message; what they paste, between."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-most // 3 :]}"


def shown(turn: HistoryTurn) -> str:
    return abridged(turn.text, _USER_CHARACTERS if turn.role == "user" else _CONTEXT_CHARACTERS)


def numbered(batch: Sequence[HistoryTurn]) -> dict[int, HistoryTurn]:
    return dict(enumerate((turn for turn in batch if turn.role == "user" and turn.text.strip()), 1))


def material(before: Sequence[HistoryTurn], batch: Sequence[HistoryTurn], state: State) -> str:
    numbers = {turn.key: number for number, turn in numbered(batch).items()}
    scopes = {scope(turn.project) for turn in batch}
    keys = [key for project, key in state.memories.timelines if key and project in scopes]
    keys = [key for key in keys if _KEY.fullmatch(key)][-_KNOWN_KEYS:]
    lines = [f"Known keys: {', '.join(keys)}", ""] if keys else []
    for turn in (*before, *batch):
        who = name_for_prompt(turn.who)
        if number := numbers.get(turn.key):
            lines.append(f"[{number}] {who}, {turn.at:%A %Y-%m-%d}: {shown(turn)}")
        else:
            lines.append(f"(context) {who}: {abridged(turn.text, _CONTEXT_CHARACTERS)}")
    return "\n".join(map(for_prompt, lines))


def _key(drawn: ExtractedStatement, turn: HistoryTurn) -> str | None:
    """Only if its subject is the statement's, or a timeline could end someone else's fact."""
    key = (drawn.key or "").strip().lower().replace(" ", "_")
    if not _KEY.fullmatch(key) or key in _NO_KEYS:
        return None
    subject, _, attribute = key.partition(".")
    if subject == "user" and turn.speaker:  # a thread may have several users
        subject = "_".join(re.findall(r"\w+", fold(turn.speaker)))[:64] or subject
    named = set(stems(subject)) <= set(stems(drawn.text))
    return f"{subject}.{attribute}" if named or (subject == "user" and not turn.speaker) else None


def _period(
    drawn: ExtractedStatement, turn: HistoryTurn, key: str | None
) -> tuple[datetime, datetime | None]:
    start = dates.resolve(drawn.valid_from, turn.at) or turn.at
    # A plan is true from when it is made. Only a change of value waits for its day.
    if start.date() == turn.at.date() or (start > turn.at and not key):
        start = turn.at
    end = dates.resolve(drawn.valid_to, turn.at)
    return start, end if end and end > start else None


def _assertion(
    drawn: ExtractedStatement, turn: HistoryTurn, context: Sequence[str]
) -> Assertion | None:
    text, quote = for_prompt(drawn.text), find_quote(drawn.quote, turn.text)
    if not quote or not 0 < len(text) <= _TEXT_CHARACTERS or text.endswith("?"):
        return None
    if not is_faithful(text, quote, turn.text, context):
        return None
    rationale = for_prompt(drawn.rationale or "")[:_TEXT_CHARACTERS]
    if not is_borne_out(rationale, turn.text, context, share=0):
        rationale = f"{name_for_prompt(turn.who)} said so on {turn.at:%Y-%m-%d}."
    key, kind = _key(drawn, turn), (drawn.kind or "").lower()
    valid_from, valid_to = _period(drawn, turn, key)
    return Assertion(
        text=text,
        kind=cast(Kind, kind) if kind in _KINDS else "fact",
        rationale=rationale,
        project=turn.project,
        key=key,
        valid_from=valid_from,
        valid_to=valid_to,
        sources=(turn.source(quote),),
        topics=tuple(dict.fromkeys(filter(None, map(canonical_text, drawn.topics or ()))))[:3],
        importance=0.5 if drawn.importance is None else drawn.importance,
        emotion=drawn.emotion or 0,
    )


def statements(
    reply: Extracted, before: Sequence[HistoryTurn], batch: Sequence[HistoryTurn]
) -> list[Statement]:
    """Those that pass every check, in the order in which they were said."""
    turns, kept = numbered(batch), dict[str, Statement]()
    context = [f"{name_for_prompt(turn.who)} {shown(turn)}" for turn in (*before, *batch)]
    counts: Counter[int] = Counter()
    for drawn in sorted(reply.memories, key=lambda drawn: drawn.turn):
        turn = turns.get(drawn.turn)
        assertion = _assertion(drawn, turn, context) if turn else None
        if (
            turn
            and assertion
            and equivalence.statement(assertion.text) not in kept
            and counts[turn.key] < _A_TURN
        ):
            given = (e if isinstance(e, Entity) else Entity(name=e) for e in drawn.entities or ())
            named = tuple(e for e in given if e.name in turn.text and not e.name.islower())[:5]
            kept[equivalence.statement(assertion.text)] = Statement(
                assertion, turn, counts[turn.key], named
            )
            counts[turn.key] += 1
    return list(kept.values())
