"""Reads the model-written examples, and composes the messages that the network is trained on."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memlane_core.statements import threads
from memlane_core.statements.labels import TOPIC, Kind, Purpose
from memlane_core.text.sentences import sentences

FOLDER = Path(__file__).with_name("examples")
_LABELLED = re.compile(r"\{\{([^}]*)\}\}")
_KINDS = {kind.name.lower().replace("_", "."): kind for kind in Kind}
_ANNOUNCED = {
    Kind.OPENS_PLAY: Kind.FICTION,
    Kind.OPENS_QUOTE: Kind.BORROWED,
    Kind.OPENS_SUPPOSE: Kind.SUPPOSED,
}
# A sentence with parts of several kinds is of the first of these.
_PRECEDENCE = [*_ANNOUNCED.values(), Kind.STATEMENT, *_ANNOUNCED, *reversed(Kind)]
_CASUAL_SHARE = 0.2
_PURPOSES = {purpose.name.lower(): purpose for purpose in Purpose}


class Told(NamedTuple):
    """A labelled sentence. `text` ends with the spacing that followed it."""

    text: str
    kind: Kind
    topics: tuple[int, ...] = ()
    change: bool = False
    state: int = Kind.STATEMENT
    """In the model of threads."""
    names: tuple[str, ...] = ()
    """In a life, what its questions call it."""
    opening: "Told | None" = None
    """The part of it that announces whose words follow, or that they are make-believe."""
    leans: bool = False
    """Whether it cannot be understood without the sentence before."""


class Asked(NamedTuple):
    text: str
    topics: tuple[int, ...]
    purposes: tuple[Purpose, ...]


Message = list[Told]
Thread = list[Message]


class Question(NamedTuple):
    """A request in a life, with the names of the statements that its answer needs and may use."""

    asked: Asked
    needed: list[str]
    helpful: list[str]


class Life(NamedTuple):
    threads: list[Thread]
    days: list[str]
    questions: list[Question]

    def sentences(self) -> list[Told]:
        return [told for thread in self.threads for message in thread for told in message]


class Corpus(NamedTuple):
    threads: list[Thread]
    requests: list[Asked]
    pairs: list[tuple[Told, Asked]]
    """A statement, and a request whose answer it should shape."""
    lives: list[Life]
    terms: list[Told]
    """Words and names that point to a topic, whether in a statement or in a request."""

    def all_threads(self) -> list[Thread]:
        return [*self.threads, *(thread for life in self.lives for thread in life.threads)]

    def texts(self) -> list[str]:
        told = [each for thread in self.all_threads() for message in thread for each in message]
        asked = [question.asked for life in self.lives for question in life.questions]
        paired = [each for pair in self.pairs for each in pair]
        return [each.text for each in (*told, *asked, *self.requests, *paired, *self.terms)]


def _told(labels: str, text: str) -> Told:
    labels, _, name = labels.partition(" #")
    if labels in _KINDS:
        told = Told(text, _KINDS[labels], names=(name,))
        return told._replace(opening=told) if told.kind in _ANNOUNCED else told
    names = labels.split(",")
    topics = tuple(TOPIC[name] for name in names if name not in ("change", "leans"))
    told = Told(text, Kind.STATEMENT, topics, "change" in names)
    return told._replace(names=(name,), leans="leans" in names)


def _asked(labels: str, text: str) -> Asked:
    names = labels.split(",")
    topics = tuple(TOPIC[name] for name in names if name not in _PURPOSES)
    return Asked(text, topics, tuple(_PURPOSES[name] for name in names if name in _PURPOSES))


def _joined(first: Told, second: Told, text: str) -> Told:
    kind = min(first.kind, second.kind, key=_PRECEDENCE.index)
    topics = tuple(dict.fromkeys(first.topics + second.topics))
    names, opening = first.names + second.names, first.opening or second.opening
    if (first.kind, kind) == (Kind.NONE, Kind.STATEMENT) and first.text.rstrip().endswith(":"):
        opening = first
    return Told(
        text, kind, topics, first.change or second.change, kind, names, opening, first.leans
    )


def _message(line: str) -> Message:
    """Labelled parts that Memlane would read as one sentence become one."""
    parts = _LABELLED.split(line.replace("\\n", "\n"))[1:]
    labelled = zip(parts[::2], parts[1::2], strict=True)
    message: Message = []
    for told in (_told(labels, text.lstrip(" ")) for labels, text in labelled if text.strip()):
        if message and len(sentences(f"{message[-1].text[-12:]}x")) == 1:
            told = _joined(last := message.pop(), told, last.text + told.text)
        message.append(told)
    return message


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


def _question(line: str) -> Question:
    labels, text, *names = (part.strip() for part in line.removeprefix("?").split("|"))
    return Question(_asked(labels, text), *(each.replace(",", " ").split() for each in names))


def _life(text: str) -> Life:
    questions = [_question(line) for line in text.split("\n") if line.startswith("?")]
    said = "\n".join(line for line in text.split("\n") if line.startswith(("#", "{{")))
    parts = re.split(r"^# (\S+).*\n", said, flags=re.MULTILINE)
    return Life([_thread(block) for block in parts[2::2]], parts[1::2], questions)


def lives(folder: str) -> list[Life]:
    return [_life(path.read_text("utf-8")) for path in sorted((FOLDER / folder).glob("*.txt"))]


def load() -> Corpus:
    blocks = (block for text in _files("threads") for block in text.strip().split("\n\n"))
    return Corpus(
        [_thread(block) for block in blocks],
        [_asked(*row) for row in _rows("requests")],
        [(_told(*row[:2]), _asked(*row[2:])) for row in _rows("pairs")],
        lives("lives"),
        [_told(labels, term) for labels, terms in _rows("terms") for term in terms.split("; ")],
    )


def text_of(message: Message) -> str:
    return "".join(told.text for told in message).rstrip()


def casually(message: Message) -> Message:
    """Many people leave out capitals and question marks, so the network must not rely on those."""
    if random.Random(text_of(message)).random() > _CASUAL_SHARE:
        return message
    *start, last = (told._replace(text=told.text.lower()) for told in message)
    return [*start, last._replace(text=last.text.rstrip().rstrip(".?") or last.text)]


def _as_sentence(told: Told) -> Told:
    text = told.text.strip()
    return told._replace(text=text + (". " if text[-1].isalnum() else " "))


def _run_together(first: Told, second: Told, chance: random.Random) -> Told:
    """People who type fast join two thoughts with a comma, or with nothing."""
    joint = chance.choice([", ", ", ", ", ", " ", ": "])
    return _joined(first, second, first.text.strip().rstrip(".!?:") + joint + second.text.strip())


def announced_claims(corpus: Corpus, chance: random.Random, count: int) -> list[Message]:
    """Put statements after words that say whose they are, so that those words are what counts."""
    said = [told for thread in corpus.all_threads() for message in thread for told in message]
    openings = [told.opening for told in said if told.opening]
    # The speaker's own words are announced less often, and must not come to look borrowed.
    openings += [opening for opening in openings if opening.kind == Kind.NONE] * 3
    claims = [told for told in said if told.kind == Kind.STATEMENT and not told.opening]

    def sentence() -> Told:
        opening, claim = chance.choice(openings), chance.choice(claims)
        if chance.random() < 0.4:
            claim = _run_together(claim, chance.choice(claims), chance)
        joint = chance.choice([": ", ": ", ", ", ': "', " "])
        text = opening.text.strip().rstrip('.!?:"') + joint + claim.text.strip()
        kind = _ANNOUNCED.get(opening.kind)
        return Told(text, kind) if kind else Told(text, claim.kind, claim.topics, claim.change)

    return [[sentence()] for _ in range(count)]


def in_messages(corpus: Corpus, chance: random.Random) -> list[tuple[Message, int]]:
    """Put each pair's statement in a message, and return that with the statement's place in it.

    A statement is seldom sent alone, and its tokens' vectors depend on what stands beside it.
    """
    said = [told for thread in corpus.all_threads() for message in thread for told in message]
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
            told = _run_together(*chance.sample([told, other], 2), chance)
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
