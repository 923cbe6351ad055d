"""Other shapes of the same conversations, so that the ranker is not fitted to one shape alone."""

import random
from itertools import groupby
from typing import NamedTuple

import numpy as np

from memlane_core.text.features import worth
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from training.ranker.spaces import space_of

AS_GIVEN, HALF_COLD, JOINED, FEW_TURNS = "as given", "half cold", "joined", "few turns (@1)"
WEIGHTS = {AS_GIVEN: 1, JOINED: 1, HALF_COLD: 0.5, FEW_TURNS: 0.3}
"""How much a case of each shape counts in the fit."""
_SHARE_ASKED = 0.4


class Case(NamedTuple):
    history: int
    shape: str
    question: dict
    space: SpaceIndex
    allowed: np.ndarray


def _as_sentence(text):
    return text[:1].upper() + text[1:] + "." * text[-1:].isalnum()


def joined(history):
    """Make one turn of each burst of messages, as people write in letters and forums."""
    turns, ids = [], {}
    for _, burst in groupby(history["turns"], lambda t: (t["thread"], t["role"], t["speaker"])):
        burst = list(burst)
        text = " ".join(_as_sentence(turn["text"]) for turn in burst)
        turns.append(burst[0] | {"text": text} if len(burst) > 1 else burst[0])
        ids |= {turn["id"]: burst[0]["id"] for turn in burst}
    questions = [
        question | {"evidence": sorted({ids.get(id, id) for id in question["evidence"]})}
        for question in history["questions"]
    ]
    return history | {"turns": turns, "questions": questions}


def few_turns(history, question, chance):
    """Return the ids of one turn of evidence and a handful of others, as in a space that is new."""
    others = [turn["id"] for turn in history["turns"] if turn["id"] not in question["evidence"]]
    count = min(chance.choice((2, 5, 12, 30)), len(others))
    return {chance.choice(question["evidence"]), *chance.sample(others, count)}


def _asked(number, shape, questions, space):
    allowed = space.turns.allowed(TurnFilter())
    return (Case(number, shape, question, space, allowed) for question in questions)


def cases(histories, embedded):
    for number, history in enumerate(histories):
        chance, turns, questions = random.Random(number), history["turns"], history["questions"]
        some = round(_SHARE_ASKED * len(questions))
        yield from _asked(number, AS_GIVEN, questions, whole := space_of(history, embedded))
        for question in chance.sample(questions, some):
            kept = few_turns(history, question, chance)
            allowed = np.array([turn["id"] in kept for turn in turns])
            left = question | {"evidence": kept.intersection(question["evidence"])}
            yield Case(number, FEW_TURNS, left, whole, allowed)
        by_worth = sorted(turns, key=lambda turn: worth(turn["role"], turn["text"]))
        cooled = space_of(history, embedded, by_worth[: len(turns) // 2])
        yield from _asked(number, HALF_COLD, chance.sample(questions, some), cooled)
        if len((letters := joined(history))["turns"]) < 0.9 * len(turns):
            yield from _asked(number, JOINED, letters["questions"], space_of(letters, embedded))
