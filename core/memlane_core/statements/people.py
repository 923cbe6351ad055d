"""Finds the people and pets that a speaker names, and whom or what they ask not to hear of."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from memlane_core.base.arrays import Floats
from memlane_core.statements import tagger
from memlane_core.statements.network import softmax
from memlane_core.text.sentences import Span, sentence_spans, without_code

Relation = Literal[
    "partner",
    "ex",
    "child",
    "parent",
    "sibling",
    "relative",
    "best friend",
    "friend",
    "boss",
    "colleague",
    "pet",
    "other",
]
RELATIONS: tuple[Relation, ...] = get_args(Relation)

# The tagger's first columns are the relations, a name without one, and no name.
UNRELATED, NO_NAME = len(RELATIONS), len(RELATIONS) + 1
NAME_COLUMNS, MARK_COLUMNS = slice(NO_NAME + 1), slice(NO_NAME + 1, None)


class Mark(IntEnum):
    """A word's part in a request not to hear of something."""

    NONE = 0
    SUBJECT = 1
    PRONOUN = 2


_LIKELY = 0.5
_FAINT = 0.02
_TEXTS_LOOKED_BACK = 6
# People speak for themselves at the two ends of a long message. Its middle is pasted material.
_END_CHARACTERS = 4_000
_REST_OF_WORD = re.compile(r"\A\w*")


class Person(NamedTuple):
    name: str
    """As it was typed."""
    start: int
    end: int
    confidence: float
    """That this is the name of somebody in the speaker's life."""
    relation: Relation | None
    """To the speaker, if the sentence tells it."""
    relation_confidence: float


def _parts_to_read(text: str) -> list[Span]:
    """Return the whole text, or a long one's two ends. No name is cut in half."""
    if len(text) <= 2 * _END_CHARACTERS:
        return [(0, len(text))]
    head, tail = (
        cut + len(_REST_OF_WORD.findall(text[cut : cut + tagger.LONGEST_WORD])[0])
        for cut in (_END_CHARACTERS, len(text) - _END_CHARACTERS)
    )
    return [(0, head), (tail, len(text))]


def _tagged(text: str) -> Iterator[tuple[list[re.Match[str]], Floats]]:
    text = without_code(text)
    for first, last in _parts_to_read(text):
        for start, end in sentence_spans(text[first:last]):
            tokens = list(tagger.TOKEN.finditer(text, first + start, first + end))
            yield tokens, tagger.logits([token[0] for token in tokens])


def _person(text: str, start: int, end: int, chances: Floats) -> Person:
    named, best = 1 - float(chances[NO_NAME]), int(chances[:UNRELATED].argmax())
    related = float(chances[best]) / named
    if related < _LIKELY:
        return Person(text[start:end], start, end, named, None, 0.0)
    return Person(text[start:end], start, end, named, RELATIONS[best], related)


def people_in(text: str) -> list[Person]:
    """Return each mention of a named person or pet in the speaker's life, in order."""
    found: list[Person] = []
    for tokens, logits in _tagged(text):
        chances = softmax(logits[:, NAME_COLUMNS])
        named, last = (1 - chances[:, NO_NAME]).tolist(), -1
        for row, token in enumerate(tokens):
            word, (start, end) = token[0], token.span()
            follows = last >= 0 and start - last == 1 and text[last] in " -"
            if (
                follows
                and named[row] > (_FAINT if word.istitle() else _LIKELY)
                and not is_common(word)
            ):
                found[-1] = found[-1]._replace(name=text[found[-1].start : end], end=end)
                last = end
            # It was taught only scripts that have capitals.
            elif named[row] > _LIKELY and len(word) > 1 and word[0].lower() != word[0].upper():
                found.append(_person(text, start, end, chances[row]))
                last = end
    return found


def is_common(word: str) -> bool:
    """Whether a word is among those that the examples use most, and so names nothing."""
    return (
        len(word) < 2 or not word[0].isalnum() or tagger.word_hash(word) in tagger.hashes("common")
    )


@lru_cache(10_000)
def relation_named_by(word: str) -> Relation | None:
    """Ask the tagger what it would make of a name beside this word."""
    if all(map(is_common, word.split())):
        return None
    first, second = (
        next((person.relation for person in people_in(probe)), None)
        for probe in (f"My {word} Anna is here.", f"Anna is my {word}.")
    )
    return first if first == second else None


def _last_named(texts: Sequence[str], relation: Relation | None) -> list[str]:
    for text in reversed(texts):
        fitting = [person for person in people_in(text) if relation in (None, person.relation)]
        if fitting:
            # In "my ex Tom ran off with Sue", the speaker's own person is the one spoken of.
            return tagger.TOKEN.findall(max(fitting, key=lambda p: bool(p.relation)).name)
    return []


def avoided_words(request: str, earlier: Sequence[str], least: float = _FAINT) -> list[str]:
    """Return the words that name what `request` asks never to hear of again, in lower case.

    `earlier` holds what was said before it in the thread, nearest last. It supplies the name
    behind "him" or "my ex". The list is empty if the subject cannot be told. Raise `least`, the
    confidence that is needed, for a sentence that may be no such request at all.
    """
    subjects, pronoun = list[tuple[float, str]](), 0.0
    for tokens, logits in _tagged(request):
        chances = softmax(logits[:, MARK_COLUMNS])
        subjects += zip(chances[:, Mark.SUBJECT].tolist(), (t[0] for t in tokens), strict=True)
        pronoun = max(pronoun, float(chances[:, Mark.PRONOUN].max()))
    best = max([least, *(chance for chance, word in subjects if not is_common(word))])
    enough = max(min(best, _LIKELY), least) if best > pronoun or best > _LIKELY else 1
    words = [word for chance, word in subjects if chance >= enough and not is_common(word)]
    recent = [*earlier[-_TEXTS_LOOKED_BACK:], request]
    if relation := words and relation_named_by(" ".join(words)):
        # The word alone would hide every friend, where one friend is meant.
        name = _last_named(recent, relation)
        words = [*words, *name] if relation == "ex" else name or words
    elif not words and pronoun > least:
        words = _last_named(recent, None)
    return list(dict.fromkeys(word.lower() for word in words if not is_common(word)))
