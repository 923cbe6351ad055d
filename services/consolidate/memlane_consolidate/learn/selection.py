"""Chooses which turns the model sees, and how much of each.

Ingest has already judged every sentence, so most of a history can be skipped at no cost.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlane_consolidate.learn.quotes import abridged
from memlane_consolidate.space.history import HistoryTurn
from memlane_core.domain.state.threads import ThreadState, statement_hash
from memlane_core.statements.labels import Kind
from memlane_core.text.features import TextFlag, text_flags
from memlane_core.text.sentences import Span, sentences, without_code
from memlane_core.text.tokens import count_tokens

Judged = Mapping[int, NDArray[Any]]
"""The sentence rows of turns, by turn key. A turn without vectors is missing."""

_NOT_OWN_TAGS = frozenset({"fiction", "pasted", "document"})
_LIKELY_ENOUGH = 0.1
_CLAIMS = [Kind.STATEMENT, Kind.FICTION, Kind.BORROWED, Kind.SUPPOSED, Kind.STRANGER]
_WHOLE_CHARACTERS = 900
_MOST_SENTENCES = 16
_CONTEXT_CHARACTERS = 180
_QUESTION_CHARACTERS = 140
_SHORT_ANSWER = 60
_LEAST_WORDS = 3
_NEAR = 2
_LINE_TOKENS = 5


class Line(NamedTuple):
    """A turn as the model sees it. Memories may be drawn only from a `new` one."""

    turn: HistoryTurn
    text: str
    new: bool

    @property
    def tokens(self) -> int:
        return count_tokens(self.text) + _LINE_TOKENS


def _telling_spans(rows: NDArray[Any]) -> list[Span]:
    """Return the sentences that might tell something, or that might be mistaken for doing so."""
    kinds = rows["kinds"].astype(np.float32)
    chance = np.maximum(kinds[:, Kind.STATEMENT], kinds[:, _CLAIMS].sum(axis=1) / 5)
    best = np.argsort(-chance, kind="stable")[:_MOST_SENTENCES]
    chosen = rows[best[chance[best] > _LIKELY_ENOUGH]]
    return [(int(row["start"]), int(row["end"])) for row in chosen]


def _asserts_anything(text: str) -> bool:
    return any(
        not each.rstrip().endswith("?")
        and (len(each.split()) >= _LEAST_WORDS or not each.isascii())
        for each in sentences(without_code(text[: 4 * _WHOLE_CHARACTERS]))
    )


def _is_in_another_script(text: str) -> bool:
    letters = [letter for letter in text[:_WHOLE_CHARACTERS] if letter.isalpha()]
    return 2 * sum(letter > "\u024f" for letter in letters) > len(letters)


def _excerpt(turn: HistoryTurn, rows: NDArray[Any] | None, *, thorough: bool) -> str | None:
    """Return what to show of a user's turn, or None if it seems to hold nothing."""
    if text_flags(turn.text) & TextFlag.FILLER:
        return None
    spans = [] if rows is None else _telling_spans(rows)
    # Ingest is weak on other scripts, and does not look for the decisions of a project.
    doubted = thorough or rows is None or turn.project or _is_in_another_script(turn.text)
    if spans or (doubted and _asserts_anything(turn.text)):
        return abridged(turn.text, _WHOLE_CHARACTERS * (4 if thorough else 1), spans)
    return None


def _without_hidden(turn: HistoryTurn, threads: ThreadState) -> HistoryTurn:
    text, hidden = turn.text, threads.hidden.get(turn.key, ())
    for sentence in sentences(text) if hidden else ():
        if statement_hash(sentence.strip()) in hidden:
            text = text.replace(sentence, " " * len(sentence))
    return turn._replace(text=text)


def choose_lines(
    before: Sequence[HistoryTurn],
    unread: Sequence[HistoryTurn],
    judged: Judged,
    threads: ThreadState,
    *,
    thorough: bool,
) -> list[Line]:
    """Choose from one thread. `before` has been read, and is given only to explain the rest.

    If `thorough`, every turn that asserts anything is shown.
    """
    marked = threads.fiction.get(unread[0].thread)
    turns = [_without_hidden(turn, threads) for turn in (*before, *unread)]
    own = [
        place
        for place, turn in enumerate(turns)
        if turn.role == "user"
        and turn.text.strip()
        and not (marked or _NOT_OWN_TAGS.intersection(turn.tags) - {"fiction" * (marked is False)})
    ]
    shown = {
        place: text
        for place in own
        if place >= len(before)
        and (text := _excerpt(turns[place], judged.get(turns[place].key), thorough=thorough))
    }
    telling = [number for number, place in enumerate(own) if place in shown]
    # The opening says whether a thread is a game, and neighbours tell who "he" is.
    near = {own[n] for at in telling for n in (0, *range(at - _NEAR, at + 2)) if 0 <= n < len(own)}
    lines = []
    for place in sorted(near):
        turn, asked = turns[place], turns[place - 1]
        question = place and asked.role == "assistant" and "?" in asked.text[-_QUESTION_CHARACTERS:]
        if question and len(turn.text) < _SHORT_ANSWER:
            lines.append(Line(asked, asked.text[-_QUESTION_CHARACTERS:], new=False))
        text = shown.get(place) or abridged(turn.text, _CONTEXT_CHARACTERS)
        lines.append(Line(turn, " ".join(text.split()), new=place >= len(before)))
    return lines
