"""Multiplies the labelled questions, so that the ranker is not fitted to one shape of history."""

import random
import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from memlane_core.statements.network import unit
from memlane_core.text.features import worth
from memlane_core.text.terms import RUN, terms
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from training.ranker.spaces import space_of

FEW_TURNS = "few turns (@1)"
WEIGHTS = {
    "as given": 0.7,
    FEW_TURNS: 0.8,
    "mixed": 1,
    "joined": 1,
    "long answers": 1.5,
    "half cold": 0.5,
    "reworded": 1,
    "half remembered": 1,
}
"""How much a case of each shape counts in the fit."""
# The questions of these histories avoid the words of their evidence more than people's do.
_PARAPHRASED = ("people-", "friends-", "texts-", "assistant-", "coding-")
_PARAPHRASED_WEIGHT = 1 / 3
_SHARE_ASKED = 0.4
_MIXED_TURNS = 450
_SAME_QUESTION = 0.55
_SHARE_DATED = 0.4
_PADDING_REACH = 24
_AS_ANSWERED = {"I": "you", "I'm": "you're", "I've": "you've", "my": "your", "My": "Your"}


class Case(NamedTuple):
    shape: str
    question: dict
    """Its `history` is the number of the one that it came from. Its `doubtful` turns, if any, are
    neither evidence nor known not to be."""
    space: SpaceIndex
    allowed: np.ndarray


def _speakers(history):
    counts = Counter(turn["speaker"] for turn in history["turns"])
    return [name for name, _ in counts.most_common() if name]


def _renamed(history, names):
    if not (new := dict(zip(_speakers(history), names, strict=False))):
        return history
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, new))})\b")

    def renamed(item):
        return item | {"text": pattern.sub(lambda name: new[name[0]], item["text"])}

    turns = [
        renamed(t) | {"speaker": new.get(t["speaker"], t["speaker"])} for t in history["turns"]
    ]
    return {"turns": turns, "questions": [*map(renamed, history["questions"])]}


def mixed(histories, embedded):
    """Make one life of several, so that each subject has rivals from the same speakers.

    Another history's turn may answer a question too. It is doubtful if it has half of the
    question's words, or if it answers a similar question.
    """
    names = max(map(_speakers, histories), key=len)
    histories = [_renamed(history, names) for history in histories]
    questions = [question for history in histories for question in history["questions"]]
    nameless = [" ".join(w for w in RUN.findall(q["text"]) if w not in names) for q in questions]
    said = [
        (history["questions"][0]["history"], turn["id"], set(terms(turn["text"])))
        for history in histories
        for turn in history["turns"]
        if turn["role"] == "user"
    ]
    vectors = unit(np.array([embedded.query(text, by_table=True).pooled for text in nameless]))

    def with_doubts(question, text, cosines):
        similar = (questions[number] for number in np.flatnonzero(cosines > _SAME_QUESTION))
        others = (each["evidence"] for each in similar if each["history"] != question["history"])
        asked = set(terms(text))
        foreign = ((id, own) for history, id, own in said if history != question["history"])
        alike = {id for id, own in foreign if 2 * len(own & asked) >= len(asked)}
        return question | {"doubtful": alike.union(*others)}

    return {
        "turns": [turn for history in histories for turn in history["turns"]],
        "questions": [*map(with_doubts, questions, nameless, vectors @ vectors.T)],
    }


def _groups(histories):
    """Gather histories with as many speakers, and turns as long, into groups."""
    alike = defaultdict(list)
    for history in sorted(histories, key=lambda h: fmean(len(t["text"]) for t in h["turns"])):
        alike[min(len(_speakers(history)), 3)].append(history)
    for family in alike.values():
        count = max(round(sum(len(history["turns"]) for history in family) / _MIXED_TURNS), 1)
        for numbers in np.array_split(range(len(family)), min(count, len(family))):
            yield [family[number] for number in numbers]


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

    def relabelled(question):
        evidence, doubtful = ({*map(ids.get, question[key])} for key in ("evidence", "doubtful"))
        return question | {"evidence": evidence, "doubtful": doubtful}

    return {"turns": turns, "questions": [*map(relabelled, history["questions"])]}


def long_answers(history, chance):
    """Lengthen the assistant's turns to what assistants really write.

    They restate the request and go on through related matters, so they have most words of any
    question on the subject. The padding comes from nearby answers that are not evidence.
    """
    turns, cited = history["turns"], {id for q in history["questions"] for id in q["evidence"]}

    def lengthened(place, turn):
        if turn["role"] != "assistant":
            return turn
        around = turns[max(place - _PADDING_REACH, 0) : place + _PADDING_REACH]
        spare = [t["text"] for t in around if t["role"] == "assistant" and t["id"] not in cited]
        padding = chance.sample(spare, min(chance.randint(3, 9), len(spare)))
        request = turns[place - 1]["text"].split()
        restated = " ".join(_AS_ANSWERED.get(word, word) for word in request)
        return turn | {"text": "\n\n".join([turn["text"], restated, *padding])}

    return history | {"turns": [lengthened(*each) for each in enumerate(turns)]}


def _day_named(turn, chance):
    """People are told of things some days after they happen, and recall dates roughly."""
    day = datetime.fromisoformat(turn["at"]) - timedelta(chance.choice((0, 0, 0, 0, 1, 2, 5, 9)))
    forms = ("in {:%B %Y}", "in {:%B %Y}", "in {:%B}", "on {0.day} {0:%B %Y}", "in {:%Y}")
    return chance.choice(forms).format(day)


def reworded(history, chance):
    """Add to each question a date, or words from its evidence that do not give the answer away.

    The questions were written to share few words with their evidence, and real ones often do.
    """
    turns = {turn["id"]: turn for turn in history["turns"]}
    for question in history["questions"]:
        cited = [turns[id] for id in question["evidence"] if id in turns]
        if len({turn["thread"] for turn in cited}) != 1:
            continue
        known, turn = set(terms(f"{question['text']} {question['answer']}")), chance.choice(cited)
        words = [w for w in RUN.findall(turn["text"][:400]) if len(w) > 3 and {*terms(w)} - known]
        start = chance.randint(0, len(words))
        added = words[start : start + chance.choice((1, 2))]
        if question["kind"] != "time" and chance.random() < _SHARE_DATED:
            added = [_day_named(turn, chance)]
        if added:
            yield question | {"text": f"{question['text'].rstrip('?.')} {' '.join(added)}?"}


def _keywords(text, chance, count):
    words = [word for word in RUN.findall(text[:400]) if len(word) > 3 and terms(word)]
    start = chance.randint(0, max(len(words) - count, 0))
    return words[start : start + count]


def half_remembered(history, chance):
    """Ask for each turn of evidence by a few words of it and of the exchange around it.

    People remember the occasion on which something was said, and often not its own words.
    """
    turns = history["turns"]
    cited = {id: question for question in history["questions"] for id in question["evidence"]}
    for place, turn in enumerate(turns):
        if turn["id"] not in cited or turn["role"] != "user":
            continue
        around = (turns[(place + step) % len(turns)] for step in (-4, -3, -2, -2, -1, -1, -1, 1))
        around = [other for other in around if other["thread"] == turn["thread"]] or [turn]
        own = _keywords(turn["text"], chance, chance.choice((1, 1, 2, 2, 3)))
        occasion = _keywords(chance.choice(around)["text"], chance, chance.choice((1, 2, 2)))
        dated = [_day_named(turn, chance)] * (chance.random() < _SHARE_DATED / 2)
        words = " ".join([*chance.sample([" ".join(own), " ".join(occasion)], 2), *dated])
        yield cited[turn["id"]] | {
            "kind": "half remembered",
            "text": f"What did {turn['speaker'] or 'I'} say about {words}?",
            "evidence": [turn["id"]],
            "doubtful": (),
            "weight": _PARAPHRASED_WEIGHT,
        }


def _few_turns(history, question, space, chance):
    """Keep one turn of evidence and a handful of others, as in a space that is new."""
    ids = [turn["id"] for turn in history["turns"]]
    others = [id for id in ids if id not in question["evidence"]]
    evidence = [chance.choice(question["evidence"])]
    kept = evidence + chance.sample(others, min(chance.choice((2, 5, 12, 30)), len(others)))
    return Case(FEW_TURNS, question | {"evidence": evidence}, space, np.isin(ids, kept))


def _with_answers(question, turns):
    """A summary of a matter needs what the assistant answered, as well as what it was told."""
    if question["kind"] != "summary":
        return question["evidence"]
    told = (pair for pair in pairwise(turns) if pair[0]["id"] in question["evidence"])
    answers = [reply["id"] for _, reply in told if reply["role"] == "assistant"]
    return [*dict.fromkeys([*question["evidence"], *answers])]


def cases(histories, embedded):
    chance = random.Random(0)

    def asked(shape, questions, space):
        allowed = space.turns.allowed(TurnFilter())
        return (Case(shape, question, space, allowed) for question in questions)

    def some(history):
        return chance.sample(history["questions"], round(_SHARE_ASKED * len(history["questions"])))

    for number, history in enumerate(histories):
        weight = _PARAPHRASED_WEIGHT if str(history["id"]).startswith(_PARAPHRASED) else 1
        for question in history["questions"]:
            question |= {"history": number, "weight": weight, "doubtful": ()}
            question["evidence"] = _with_answers(question, history["turns"])
        yield from asked("as given", some(history), space := space_of(history, embedded))
        yield from (_few_turns(history, question, space, chance) for question in some(history))
    for group in _groups(histories):
        history = mixed(group, embedded)
        yield from asked("mixed", history["questions"], space := space_of(history, embedded))
        yield from asked("reworded", reworded(history, chance), space)
        yield from asked("half remembered", half_remembered(history, chance), space)
        by_worth = sorted(history["turns"], key=lambda turn: worth(turn["role"], turn["text"]))
        cooled = space_of(history, embedded, by_worth[: len(by_worth) // 2])
        yield from asked("half cold", some(history), cooled)
        if any(turn["role"] == "assistant" for turn in history["turns"]):
            lengthy = space_of(long_answers(history, random.Random(0)), embedded)
            yield from asked("long answers", history["questions"], lengthy)
        if len((letters := joined(history))["turns"]) < 0.9 * len(history["turns"]):
            yield from asked("joined", letters["questions"], space_of(letters, embedded))
