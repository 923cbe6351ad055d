"""What the readers of all transcripts have in common."""

from collections.abc import Iterator

from memlane_core.base.json_values import Object, objects, string, texts_of
from memlane_core.capture.conversation import Conversation
from memlane_core.capture.prompts import own_words


class TranscriptReader:
    """Is given the records of one transcript in file order, and builds its `conversation`."""

    def __init__(self, session: str) -> None:
        self.conversation = Conversation(session)

    def read(self, record: Object) -> bool:
        """Return whether the record is part of what was said."""
        raise NotImplementedError

    def finished(self) -> Conversation:
        return self.conversation


def typed(content: object) -> str:
    """Return the person's own words in the content of a message."""
    return "\n\n".join(filter(None, map(own_words, texts_of(content))))


def answered(questions: object, answers: list[object]) -> Iterator[tuple[str, str]]:
    """Pair each question with its answer, which is a text or a list of choices."""
    for question, answer in zip(objects(questions), answers, strict=False):
        yield string(question.get("question")), ", ".join(texts_of(answer))
