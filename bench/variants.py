"""Other shapes of the same conversations, so that the ranker is not fitted to one shape alone."""

import random
import re
from datetime import datetime, timedelta

from memlane_core.text.features import FILLERS
from memlane_core.text.terms import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def _messages(text, chance):
    first, *rest = _SENTENCE_END.split(text)
    messages = [first]
    for sentence in rest:
        if chance.random() < 0.7:
            messages.append(sentence)
        else:
            messages[-1] += f" {sentence}"
    if chance.random() < 0.25:
        messages.insert(chance.choice((0, 0, len(messages))), chance.choice(sorted(FILLERS)))
    return [each.lower().rstrip(".!") if chance.random() < 0.5 else each for each in messages]


def texted(history):
    """Each turn as a burst of short messages and fillers. None for a chat with an assistant.

    A turn's label passes to the message that shares most with the answer and the question, which
    is a guess: scores on this shape compare rankers, and say nothing of real text messages.
    """
    if any(turn["role"] != "user" for turn in history["turns"]):
        return None
    chance, bursts = random.Random(history["id"]), {}
    for turn in history["turns"]:
        start = datetime.fromisoformat(turn["at"])
        bursts[turn["id"]] = [
            turn
            | {"id": f"{turn['id']}/{n}", "text": text}
            | {"at": (start + timedelta(seconds=n)).isoformat()}
            for n, text in enumerate(_messages(turn["text"], chance))
        ]

    def relabelled(question):
        answer, asked = set(terms(str(question["answer"]))), set(terms(question["text"]))

        def fit(message):
            own = set(terms(message["text"]))
            return 3 * len(own & answer) + len(own & asked), len(own)

        cited = (bursts[turn] for turn in question["evidence"] if turn in bursts)
        return question | {"evidence": [max(burst, key=fit)["id"] for burst in cited]}

    turns = [message for burst in bursts.values() for message in burst]
    questions = [each for each in map(relabelled, history["questions"]) if each["evidence"]]
    return history | {"turns": turns, "questions": questions}


def few_turns(history, question, chance):
    """The ids of one turn of evidence and a handful of others, as in a space that is new."""
    turns = history["turns"]
    kept = {chance.choice(question["evidence"])}
    others = [turn["id"] for turn in turns if turn["id"] not in question["evidence"]]
    return kept | set(chance.sample(others, min(chance.choice((2, 5, 12, 30)), len(others))))


def half_remembered(history, chance):
    """Queries that are statements: the start of each note, which leaves the rest to be found."""
    for note in history.get("notes", ()):
        words = note["text"].split()
        kept = max(5, int(len(words) * chance.uniform(0.35, 0.7)))
        yield note | {"text": " ".join(words[:kept])}
