"""Tells whether an answer that was being written during an erasure repeats what was erased.

The log cannot say which words were erased, so the fold drops every such answer. The worker that
carried out the erasure keeps hashes of the words in its memory for a while, and lets through the
answers that do not have them. After a restart it does not know them, and lets none through.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from datetime import datetime

from memlane_core.domain.state.erasure import covers
from memlane_core.text.everyday import EVERYDAY
from memlane_core.text.terms import stems
from memlane_ingest.erasure.repeats import STOCK_WORDS, sentence_words
from memlane_ingest.projection.projector import Projector
from memlane_schemas.base import Command

_KEPT_SECONDS = 86_400
_HAVING = """SELECT text FROM turn_versions WHERE space = ? AND contains(lower(text), ?)
    AND key NOT IN (SELECT unnest(?::BIGINT[])) LIMIT 50"""


def _hashed(words: Iterable[str]) -> frozenset[int]:
    return frozenset(hash(word) for word in words if word not in STOCK_WORDS)


class ErasedWords:
    """The words of one erasure's texts, by sentence. `keys` are those of its turns."""

    def __init__(self, texts: Iterable[str], keys: Set[int]) -> None:
        self.keys = sorted(keys)
        self._sentences: defaultdict[int, set[frozenset[int]]] = defaultdict(set)
        for text in texts:
            for _, words in sentence_words(text):
                for word in (sentence := _hashed(words)):
                    self._sentences[word].add(sentence)

    def shared_with(self, text: str) -> list[str]:
        return sorted(word for word in set(stems(text)) - EVERYDAY if hash(word) in self._sentences)

    def is_retold_in(self, text: str) -> bool:
        """Tell whether one sentence has several words of an erased sentence, and most of them."""
        for _, words in sentence_words(text):
            own = _hashed(words)
            near = {each for word in own for each in self._sentences.get(word, ())}
            if any(2 * len(own & erased) > max(len(erased), 2) for erased in near):
                return True
        return False


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def text_of(command: Command) -> str:
    fields = command.model_dump(exclude_defaults=True, exclude=set(Command.model_fields))
    return "\n".join(_strings(fields))


class RecentErasures:
    def __init__(self, projector: Callable[[], Projector]) -> None:
        self._projector = projector
        self._words: dict[tuple[str, str], ErasedWords] = {}

    async def note(self, space: str, order_id: str, texts: list[str], keys: Set[int]) -> None:
        self._words[space, order_id] = await asyncio.to_thread(ErasedWords, texts, keys)
        loop = asyncio.get_running_loop()
        loop.call_later(_KEPT_SECONDS, self._words.pop, (space, order_id), None)

    async def clears(
        self, space: str, begun_at: datetime, text: str, turn: tuple[str, str] | None = None
    ) -> bool:
        """Tell whether the text surely repeats nothing erased since `begun_at`.

        `turn` is its thread and id, if it is a turn.
        """
        erasures = (await self._projector().space(space)).state.erasures
        for order in (entry.ordered for entry in erasures.running_after(begun_at)):
            words = self._words.get((space, order.id))
            if words is None or (turn and covers(order, *turn)):
                return False
            if await self._repeats(space, text, words):
                return False
        return True

    async def _repeats(self, space: str, text: str, erased: ErasedWords) -> bool:
        """A text repeats if it retells a sentence, or has a word that no remaining turn has."""
        if await asyncio.to_thread(erased.is_retold_in, text):
            return True
        await self._projector().flush()
        for word in await asyncio.to_thread(erased.shared_with, text):
            # A stem may end in a letter that its word lacks, as "happi" does.
            asked = [space, word[:-1] if len(word) > 3 else word, erased.keys]
            found = (await self._projector().database.query(_HAVING, asked))["text"].to_pylist()
            if not await asyncio.to_thread(_is_in_any, word, found):
                return True
        return False


def _is_in_any(word: str, texts: list[str]) -> bool:
    return any(word in stems(text) for text in texts)
