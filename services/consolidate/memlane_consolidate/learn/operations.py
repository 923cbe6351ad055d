"""The operations that the model returns for a batch, and the checks that they must pass."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import ValidationError, WrapValidator, model_validator

from memlane_consolidate.learn import dates
from memlane_consolidate.learn.material import Material
from memlane_consolidate.learn.quotes import find_quote
from memlane_consolidate.names import names
from memlane_consolidate.space.history import HistoryTurn
from memlane_core.base.hashing import canonical_text
from memlane_core.domain.projects import scope
from memlane_core.domain.state.memories import MemoryEntry
from memlane_core.text.quoting import for_prompt
from memlane_schemas.base import Model, Share
from memlane_schemas.memories import Assertion, Source
from memlane_schemas.sleep import TurnVerdict

_TEXT_CHARACTERS = 600
_MOST_PER_TURN = 16
_UNDATED_PLAN = timedelta(days=180)
_INHERITED = ("kind", "rationale", "project", "valid_from", "valid_to", "topics", "importance")
INSTANT = timedelta(seconds=1)


def _or_nothing(value: object, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


# A botched detail is left out, so that it does not cost the whole reply.
Detail = WrapValidator(_or_nothing)
Text = Annotated[str | None, Detail]
Labels = Annotated[tuple[str, ...] | None, Detail]
Kind = Literal["fact", "preference", "decision", "lesson", "event", "plan"]


class Add(Model):
    id: Text = None
    turn: int
    quote: str
    text: str
    kind: Annotated[Kind | None, Detail] = None
    since: Text = None
    until: Text = None
    replaces: Labels = None
    conflicts: Labels = None
    why: Text = None
    topic: Text = None
    importance: Annotated[Share | None, Detail] = None
    emotion: Annotated[Share | None, Detail] = None


class Revise(Model):
    memory: str
    turn: int
    quote: str
    text: str
    until: Text = None


class End(Model):
    memories: tuple[str, ...]
    turn: int
    quote: str
    on: Text = None


class Keep(Model):
    memory: str
    text: str


class Extracted(Model):
    # Verdicts on turns come first, so that a model has given them before it writes any memory.
    fiction: tuple[int, ...] = ()
    pasted: tuple[int, ...] = ()
    add: tuple[Add, ...] = ()
    revise: tuple[Revise, ...] = ()
    end: tuple[End, ...] = ()
    keep: tuple[Keep, ...] = ()

    @model_validator(mode="after")
    def _answers_the_question(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("it has none of the fields")
        return self


@dataclass(eq=False)
class Draft:
    """A memory that is to be written.

    The memory that it `corrects` was wrong. Those that it `replaces` were true until it began.
    """

    assertion: Assertion
    turn: HistoryTurn
    number: int | str
    """Tells it from the others that its turn gives."""
    replaces: list["Draft | MemoryEntry"] = field(default_factory=list)
    conflicts: list["Draft | MemoryEntry"] = field(default_factory=list)
    corrects: MemoryEntry | None = None

    @property
    def once(self) -> tuple[object, ...]:
        """The key by which it is written only once.

        The key leaves out the words, because a model that is asked again may choose others.
        """
        return "extract", self.turn.key, self.turn.recorded_at, self.number

    @property
    def start(self) -> datetime:
        return self.assertion.valid_from or self.turn.at

    def change(self, **fields: object) -> None:
        self.assertion = self.assertion.model_copy(update=fields)


@dataclass(frozen=True)
class Ending:
    entry: MemoryEntry
    at: datetime
    turn: HistoryTurn


@dataclass
class Findings:
    drafts: list[Draft] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)
    verdicts: list[tuple[HistoryTurn, TurnVerdict]] = field(default_factory=list)
    dropped: int = 0


def remainder(old: Draft | MemoryEntry, part: str, cause: HistoryTurn) -> Draft | None:
    """Draft the part of a memory that stays true after `cause` has ended the whole."""
    whole = old.assertion if isinstance(old, Draft) else old.memory
    if not (text := _tidy(part)) or scope(whole.project) != scope(cause.project):
        return None
    fields = {name: getattr(whole, name) for name in _INHERITED}
    if isinstance(old, Draft):
        name, sources = f"{old.turn.key}.{old.number}", whole.sources
    else:
        name, sources = old.memory.id, (*whole.sources, Source(type="memory", id=old.memory.id))
    return Draft(Assertion(**fields, text=text, sources=sources), cause, f"rest of {name}")


def _tidy(text: str) -> str | None:
    text = for_prompt(text).strip()
    return text if 0 < len(text) <= _TEXT_CHARACTERS else None


def _day(given: str | None, turn: HistoryTurn) -> datetime | None:
    """Return the start of the date that the model gave, or the turn's time if that is within it."""
    start, end = dates.resolve(given, turn.at), dates.end_of(given, turn.at)
    is_now = start and end and start.date() <= turn.at.date() and turn.at < end
    return turn.at if is_now else start


def _period(
    kind: str, since: str | None, until: str | None, turn: HistoryTurn
) -> tuple[datetime | None, datetime | None]:
    if kind == "plan":  # A plan holds from when it is told until its last day is over.
        end = dates.end_of(until, turn.at) or dates.end_of(since, turn.at)
        return turn.at, max(end or turn.at + _UNDATED_PLAN, turn.at + INSTANT)
    start, end = _day(since, turn), None if kind == "event" else _day(until, turn)
    if end and end < turn.at and not (start and start < end):
        return None, end  # It was over before it was told, and its start is unknown.
    start = start or turn.at
    return start, end and max(end, start + INSTANT)


def _borrowed_names(text: str, turn: HistoryTurn, shown: Material) -> Iterator[Source]:
    """Cite where each name comes from that the turn itself lacks, so that erasure follows it."""
    turns = sorted((line.turn for line in shown.lines), key=lambda t: t.thread != turn.thread)
    cited = [(t.text, {"thread": t.thread, "id": t.id}) for t in turns if t.role == "user"]
    cited += [(entry.memory.text, {"id": entry.memory.id}) for entry in shown.memories.values()]
    cited += [(said.text, {"thread": said.thread or "", "id": said.id}) for said in shown.profile]
    for name, start in names(text):
        lacking = start and name.casefold() not in turn.text.casefold()
        if lacking and (place := next((place for said, place in cited if name in said), None)):
            yield Source.model_validate(place | {"quote": name})


def _assertion(added: Add, turn: HistoryTurn, quote: str, shown: Material) -> Assertion | None:
    if not (text := _tidy(added.text)):
        return None
    why = for_prompt(added.why or "").strip()[:_TEXT_CHARACTERS] or None
    kind = "fact" if not added.kind or (added.kind == "decision" and not why) else added.kind
    start, end = _period(kind, added.since, added.until, turn)
    topic = canonical_text(added.topic or "")[:64]
    return Assertion(
        text=text,
        kind=kind,
        rationale=why,
        project=turn.project,
        valid_from=start,
        valid_to=end,
        sources=tuple(dict.fromkeys([turn.source(quote), *_borrowed_names(text, turn, shown)])),
        topics=(topic,) if topic else (),
        importance=0.5 if added.importance is None else added.importance,
        emotion=added.emotion or 0,
    )


def _revision(revised: Revise, old: MemoryEntry) -> Add:
    kept = {"kind": old.memory.kind, "why": old.memory.rationale}
    return Add.model_validate(dict(revised) | kept | {"importance": old.memory.importance})


def check(reply: Extracted, shown: Material) -> Findings:
    """Keep the operations whose quote is really in a turn of the user's own life."""
    verdicts: dict[int, TurnVerdict] = dict.fromkeys(shown.turns, "own")
    verdicts |= dict.fromkeys(set(reply.pasted) & set(verdicts), "pasted")
    verdicts |= dict.fromkeys(set(reply.fiction) & set(verdicts), "fiction")
    own = {n: line.turn for n, line in shown.turns.items() if verdicts[n] == "own"}
    found = Findings(verdicts=[(shown.turns[n].turn, verdict) for n, verdict in verdicts.items()])

    def quoted(operation: Add | End) -> tuple[HistoryTurn, str] | None:
        # Models miscount, so the neighbouring turns are tried too.
        for turn in filter(None, (own.get(operation.turn + step) for step in (0, -1, 1))):
            if quote := find_quote(operation.quote, turn.text):
                return (turn, quote) if verdicts.get(operation.turn, "own") == "own" else None
        return None

    def label(given: str | None) -> str:
        return (given or "").strip().lower()

    labelled: dict[str, Draft | MemoryEntry] = dict(shown.memories)
    wanted: list[tuple[Add, MemoryEntry | None]] = [(added, None) for added in reply.add]
    for revised in reply.revise:
        old = shown.memories.get(label(revised.memory))
        wanted.append((_revision(revised, old) if old else Add.model_validate(dict(revised)), old))
    counts, links = Counter[int](), []
    for added, old in wanted:
        source = quoted(added)
        assertion = _assertion(added, *source, shown) if source else None
        if not (source and assertion) or counts[source[0].key] == _MOST_PER_TURN:
            found.dropped += 1
            continue
        found.drafts.append(draft := Draft(assertion, source[0], counts[source[0].key]))
        counts[source[0].key] += 1
        draft.corrects = old
        labelled.setdefault(label(added.id), draft)
        links += [
            (draft, draft.replaces, added.replaces),
            (draft, draft.conflicts, added.conflicts),
        ]
    for draft, targets, labels in links:
        named = (labelled.get(label(each)) for each in labels or () if label(each))
        targets += [each for each in dict.fromkeys(named) if each and each is not draft]
    for ended in reply.end:
        if not (source := quoted(ended)):
            found.dropped += 1
            continue
        at = _day(ended.on, source[0]) or source[0].at
        for target in (labelled.get(label(each)) for each in ended.memories if label(each)):
            if isinstance(target, Draft):
                target.change(valid_to=max(at, target.start + INSTANT))
            elif target:
                found.endings.append(Ending(target, at, source[0]))
    causes = {old: draft.turn for draft in found.drafts for old in draft.replaces}
    causes |= {ending.entry: ending.turn for ending in found.endings}
    for kept in reply.keep:
        old = shown.memories.get(label(kept.memory))
        if old and old in causes and not old.pinned:
            found.drafts += filter(None, [remainder(old, kept.text, causes[old])])
    return found
