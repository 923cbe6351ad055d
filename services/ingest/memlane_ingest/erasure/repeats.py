"""Finds where the assistant repeated erased words, since its turns do not name their sources."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from memlane_core.log.records import Record
from memlane_core.text.dates import MONTHS, WEEKDAYS
from memlane_core.text.features import FILLERS
from memlane_core.text.sentences import sentences
from memlane_core.text.terms import stems
from memlane_schemas.actions import ASSISTANT
from memlane_schemas.base import Change
from memlane_schemas.blocks import BlockEdit, BlockWritten
from memlane_schemas.events import ChangesCommitted
from memlane_schemas.jobs import JobAdded
from memlane_schemas.memories import MemoryAsserted
from memlane_schemas.proposals import Action, ProposalOpened
from memlane_schemas.turns import ThreadSummarised

# One match is enough to identify a text: a code, or a run of letters longer than any word. Round
# numbers and numbers with a unit do not count.
_CODE = re.compile(r"\b(?!\d+00\b|\d{1,3}[a-z]{1,4}\b)(?:(?=\w{0,30}\d)\w{4,}|\w{18,})", re.ASCII)
_NAME = re.compile(r"(?<=[\w,:] )[A-Z]\w{2,}")
_CAPITALISED = re.compile(r"[A-Z]\w{2,}")

_COURTESIES = """good great morning afternoon evening night sounds please very much let know help
    need want like happy sure welcome sorry"""
# The assistant uses these words unprompted, because it is polite and is told the date.
STOCK_WORDS = frozenset(
    stems(" ".join([_COURTESIES, *FILLERS, *WEEKDAYS, *MONTHS, *map(str, range(1900, 2200))]))
)


def sentence_words(text: str) -> Iterator[tuple[str, frozenset[str]]]:
    # The arguments of a tool call are JSON, in which a line break is written out.
    for sentence in sentences(text.replace("\\n", "\n")):
        yield sentence, frozenset(stems(sentence))


class Repeats:
    """Recognises a repeat by words that occur in the erased texts and in no text that is kept."""

    def __init__(self, erased: Iterable[str] = ()) -> None:
        self._codes: set[str] = set()
        self._names: set[str] = set()
        self._said_in: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for text in erased:
            for sentence, words in sentence_words(text):
                self._codes.update(stems(" ".join(_CODE.findall(sentence))))
                self._names.update(_NAME.findall(sentence))
                for word in words - STOCK_WORDS:
                    self._said_in[word].add(words)

    def discount(self, staying: Iterable[str]) -> None:
        for text in staying:
            for word in self._said_in.keys() & stems(text):
                del self._said_in[word]

    def found_in(self, text: str, asked: str = "") -> bool:
        """Tell whether the text is a repeat.

        If it is a reply, `asked` is the message that it answers.
        """
        return bool(self._said_in) and (
            any(self._tells(words) for _, words in sentence_words(text))
            or self._names_it(text, asked)
        )

    def _names_it(self, text: str, asked: str) -> bool:
        """Tell whether the text uses a name that only the erased texts have.

        A question can bring up a name by chance, so a reply must also share another word with the
        name's sentence.
        """
        for name in self._names.intersection(_CAPITALISED.findall(text)):
            for word in self._said_in.keys() & stems(name):
                around = set(stems(f"{asked} {text}")) - STOCK_WORDS - {word}
                if not asked or any(around & said for said in self._said_in[word]):
                    return True
        return False

    def _tells(self, words: frozenset[str]) -> bool:
        """Tell whether a sentence with these words repeats an erased one.

        One code is enough. Otherwise it must have two words that only the erased sentence has, and
        half of the shorter sentence must be in the other.
        """
        telling = self._said_in.keys() & words
        return not telling.isdisjoint(self._codes) or any(
            len(telling & said) > 1 and 2 * len(words & said) >= min(len(words), len(said))
            for word in telling
            for said in self._said_in[word]
        )


@dataclass(frozen=True)
class Repeated:
    """The words that the assistant may have repeated after `since`, and the turns that did."""

    words: Repeats = field(default_factory=Repeats)
    since: int = 0
    turns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The texts of those turns, by thread and id."""


def by_assistant(commit: Record) -> bool:
    return isinstance(commit.event, ChangesCommitted) and commit.event.data.author == ASSISTANT


def wording(change: Change) -> tuple[str, ...]:
    """Return the texts in a change that its author wrote."""
    match change:
        case MemoryAsserted(memory=memory):
            reasons = filter(None, (memory.rationale, memory.cause, memory.fix))
            return memory.text, *reasons, *memory.steps, *memory.rejected_options, *memory.aliases
        case ProposalOpened(action=Action(arguments=arguments)):
            return (json.dumps(arguments, ensure_ascii=False),)
        case BlockWritten(edit=BlockEdit(text=text)) | JobAdded(text=str(text)):
            return (text,)
        case ThreadSummarised():
            return (change.text,)
    return ()
