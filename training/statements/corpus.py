"""Reads the model-written examples, and composes the messages that the network is trained on."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memlane_core.statements import threads
from memlane_core.statements.labels import TOPIC, Kind, Purpose

FOLDER = Path(__file__).with_name("examples")
_LABELLED = re.compile(r"\{\{([^}]*)\}\}")
_KINDS = {kind.name.lower().replace("_", "."): kind for kind in Kind}
_PURPOSES = {purpose.name.lower(): purpose for purpose in Purpose}


class Told(NamedTuple):
    """A labelled sentence. `text` ends with the spacing that followed it."""

    text: str
    kind: Kind
    topics: tuple[int, ...] = ()
    change: bool = False
    state: int = Kind.STATEMENT
    """In the model of threads."""


class Asked(NamedTuple):
    text: str
    topics: tuple[int, ...]
    purposes: tuple[Purpose, ...]


Message = list[Told]
Thread = list[Message]


class Corpus(NamedTuple):
    threads: list[Thread]
    requests: list[Asked]
    pairs: list[tuple[Told, Asked]]
    """A statement, and a request whose answer it should shape."""


def _told(labels: str, text: str) -> Told:
    if labels in _KINDS:
        return Told(text, _KINDS[labels])
    names = labels.split(",")
    topics = tuple(TOPIC[name] for name in names if name != "change")
    return Told(text, Kind.STATEMENT, topics, "change" in names)


def _asked(labels: str, text: str) -> Asked:
    names = labels.split(",")
    topics = tuple(TOPIC[name] for name in names if name not in _PURPOSES)
    return Asked(text, topics, tuple(_PURPOSES[name] for name in names if name in _PURPOSES))


def _message(line: str) -> Message:
    parts = _LABELLED.split(line.replace("\\n", "\n"))[1:]
    labelled = zip(parts[::2], parts[1::2], strict=True)
    return [_told(labels, text.lstrip(" ")) for labels, text in labelled if text.strip()]


def _thread(block: str) -> Thread:
    thread, state = [_message(line) for line in block.strip().split("\n")], None
    for message in thread:
        for place, told in enumerate(message):
            state = threads.state_of(told.kind, state)
            message[place] = told._replace(state=state)
    return thread


def _files(name: str) -> Iterator[str]:
    return (path.read_text("utf-8") for path in sorted(FOLDER.glob(f"{name}-*")))


def _rows(name: str) -> Iterator[list[str]]:
    return (line.split("\t") for text in _files(name) for line in text.split("\n") if line)


def load() -> Corpus:
    blocks = (block for text in _files("threads") for block in text.strip().split("\n\n"))
    return Corpus(
        [_thread(block) for block in blocks],
        [_asked(*row) for row in _rows("requests")],
        [(_told(*row[:2]), _asked(*row[2:])) for row in _rows("pairs")],
    )


def text_of(message: Message) -> str:
    return "".join(told.text for told in message).rstrip()


def _as_sentence(told: Told) -> Told:
    text = told.text.strip()
    return told._replace(text=text + (". " if text[-1].isalnum() else " "))


def _run_together(first: Told, second: Told) -> Told:
    """People who type fast join two thoughts with a comma."""
    text = f"{first.text.strip().rstrip('.!?')}, {second.text.strip()}"
    topics = tuple(dict.fromkeys(first.topics + second.topics))
    return Told(text, Kind.STATEMENT, topics, first.change or second.change)


def in_messages(corpus: Corpus, chance: random.Random) -> list[tuple[Message, int]]:
    """Put each pair's statement in a message, and return that with the statement's place in it.

    A statement is seldom sent alone, and its tokens' vectors depend on what stands beside it.
    """
    said = [told for thread in corpus.threads for message in thread for told in message]
    idle = [told for told in said if told.kind == Kind.NONE]
    near = defaultdict(list)
    for told, asked in corpus.pairs:
        for topic in asked.topics:
            near[topic].append(Told(asked.text, Kind.NONE))
        near[told.topics[0]].append(told)

    def neighbour(told: Told) -> Told:
        """Facts are told in passing, so most neighbours are about something else."""
        on_topic = near[told.topics[0]]
        return chance.choice(chance.choice([idle, idle, near[chance.choice(list(near))], on_topic]))

    placed = []
    for told, _ in corpus.pairs:
        form = chance.random()
        if form < 0.3:
            other = neighbour(told) if form < 0.22 else chance.choice(corpus.pairs)[0]
            told = _run_together(*chance.sample([told, other], 2))
        others = [neighbour(told) for _ in range(chance.choice([0, 0, 1, 1, 1, 2, 2]))]
        place = chance.randint(0, len(others))
        *start, last = [*others[:place], told, *others[place:]]
        placed.append(([*map(_as_sentence, start), last], place))
    return placed


def word_salad(corpus: Corpus, chance: random.Random, count: int) -> list[Message]:
    """Make up sentences that tell nothing, out of the words of those that do.

    Without them the network takes any unfamiliar text with a topic for a statement.
    """
    said = [told.text for thread in corpus.threads for message in thread for told in message]
    words = " ".join(said + [each.text for pair in corpus.pairs for each in pair]).split()
    uses = Counter(word.lower() for word in words)
    first_person = {"i", "i'm", "im", "i've", "ive", "my", "me", "we", "our"}
    running = [word for word in words if word.lower() not in first_person]
    rare = [word for word in words if uses[word.lower()] < 20]

    def sentence() -> Told:
        picked = (
            chance.choice(chance.choice([running, rare])) for _ in range(chance.randint(2, 24))
        )
        return Told(" ".join(picked) + chance.choice([" ", ". ", "\n"]), Kind.NONE)

    return [[sentence() for _ in range(chance.randint(1, 3))] for _ in range(count)]
