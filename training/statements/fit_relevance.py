"""Prints the weights that rank statements for a request: ./run train statements.fit_relevance

They are fitted on lives that the network was not trained on, so that its mistakes are as common as
they will be in use. Copy them into `memlane_recall/context/relevance.py`.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from memlane_core.statements.labels import Kind, Purpose
from memlane_core.statements.network import sigmoid
from memlane_recall.context import relevance
from memlane_recall.context.knowledge import Knowledge
from memlane_recall.context.needs import needs_of
from memlane_recall.ranking import scorer
from training.ranker.spaces import Vectors, space_of
from training.statements import corpus

HELPFUL = 0.5
PENALTY = 0.3
# These requests are not answered from the ranking.
OTHERS = {Purpose.EVERYTHING, Purpose.UPCOMING, Purpose.STORY, Purpose.ADVICE, Purpose.IMPERSONAL}


def history(life):
    turns = [
        {"thread": f"{n}", "id": f"{m}", "role": "user", "at": f"{day}T10:{m:02}:00Z", "text": text}
        for n, (thread, day) in enumerate(zip(life.threads, life.days, strict=True))
        for m, text in enumerate(map(corpus.text_of, thread))
    ]
    return {"turns": turns}


def labelled(life, statements, sentence):
    """Return the labelled parts that a sentence, as Memlane cut it, overlaps."""
    messages = [message for thread in life.threads for message in thread]
    text = statements.sentence_text(sentence)
    said = messages[statements.sources.sentences.turn.values[sentence]]
    return [told for told in said if told.text.strip() in text or text in told.text]


def examples(life, embedded, rounds):
    """Yield each request's signals, with how much each of its finalists bears on it."""
    space = space_of(history(life), embedded)
    statements, turns = space.statements(), space.turns.current()
    parts = (labelled(life, statements, sentence) for sentence in statements.sentence.tolist())
    names = [{n for t in own if t.kind == Kind.STATEMENT for n in t.names} for own in parts]
    for asked, needed, helpful in life.questions:
        if OTHERS.isdisjoint(asked.purposes):
            question = embedded.question(asked.text, space, turns, rounds, by_table=False)
            needs = needs_of(embedded.reader, space, asked.text, question.vectors, np.empty(0, int))
            worth = dict.fromkeys(helpful, HELPFUL) | dict.fromkeys(needed, 1)
            bears = np.array(
                [max((worth.get(name, 0) for name in own), default=0) for own in names]
            )
            known = Knowledge(space, question, turns)
            # There is often nothing to find, so each request is also asked without its answer.
            for visible in (known.visible, known.visible & (bears == 0)):
                known.visible = visible
                numbers, signals = relevance.measure(known, needs, 0)
                yield np.stack(np.broadcast_arrays(*signals), axis=1), bears[numbers]


def fit(signals, bears):
    def loss(weights):
        odds = signals @ weights
        total = (np.logaddexp(0, odds) - bears * odds).sum() + PENALTY * weights @ weights
        return total, signals.T @ (sigmoid(odds) - bears) + 2 * PENALTY * weights

    return minimize(loss, np.zeros(signals.shape[1]), jac=True).x


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps vectors for the next run")
    embedded, rounds = Vectors(parser.parse_args().cache), scorer.load()
    lives = corpus.lives("scoring-lives")
    found = [example for life in lives for example in examples(life, embedded, rounds)]
    embedded.keep()
    weights = fit(*(np.concatenate(part) for part in zip(*found, strict=True)))
    print(relevance.Signals(*weights.round(2).tolist()))


if __name__ == "__main__":
    main()
