"""Fits the ranker's weights to labelled conversations, and scores them on histories left out.

    ./run train ranker.fit --ship
    ./run train ranker.fit mine.jsonl --out weights.json

It always learns from the conversations beside it, and also from any files that are named.
bench/conversations.py describes those. The measures come from the recall worker's own code.
"""

import argparse
import json
import os
import random
from collections import Counter
from dataclasses import asdict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from bench import conversations
from memlane_recall.index.pool import widened
from memlane_recall.ranking.candidates import gather, look_up
from memlane_recall.ranking.finalists import FINALISTS, final_measures
from memlane_recall.ranking.scorer import WEIGHTS, TwoStageScorer
from memlane_recall.ranking.signals import measures
from memlane_recall.ranking.turns import finalists
from training.ranker import corpus, shapes
from training.ranker.network import Plan, fit
from training.ranker.spaces import Vectors

FOLDS = 4
_RIVALS = 128
_DRAWN = 32
_BY_TABLE = 0.8
_FIRST_CASES = 4000
FIRST = Plan(networks=1, units=8, epochs=6, decay=0.015, decay_direct=0.008)
FINAL = Plan(networks=6, units=16, epochs=5, decay=0.003, decay_direct=0.003)


class Lesson:
    """A case's measures, which are the same whatever the weights."""

    def __init__(self, case, embedded):
        text = case.question["text"]
        self._chance = np.random.default_rng(list(f"{case.shape} {text}".encode()))
        by_table = self._chance.random() < _BY_TABLE
        question = embedded.question(text, case.space, case.allowed, None, by_table=by_table)
        self._seen = gather(look_up(case.space, question, case.allowed), question, 10)
        self._table = measures(self._seen)
        evidence, ids = set(case.question["evidence"]), case.space.turns.id
        pooled = [ids[row] for row in self._seen.pool.rows.tolist()]
        self._labels = np.array([id in evidence for id in pooled]) / len(evidence)
        self._known = np.array([id not in case.question["doubtful"] for id in pooled])

    def _example(self, values, columns, counts, rows):
        padded = np.zeros((rows, len(values) + 2), np.float32)
        counts = counts * self._known[columns]
        padded[: len(columns)] = np.column_stack([values.T, self._labels[columns], counts])
        return padded

    def first(self):
        """Return the evidence and its rivals, which are chosen with no fitted weight."""
        seen = self._seen
        own = seen.meaning.topic + 3 * seen.bm25
        near = seen.pool.beside(widened(widened(seen.pool.track(own[None]), 1, 0), 1, 1))[0]
        rough = own + near / 2 + 3 * seen.during + 2 * sum(seen.by_named) - 1.5 * seen.aside
        # A few from further down each stand for many, or being there would look like evidence.
        order = np.argsort(-(rough + 100 * (self._labels > 0)))
        chosen, rest = np.split(order, [_RIVALS - _DRAWN])
        drawn = self._chance.permutation(rest)[:_DRAWN]
        counts = np.append(np.ones(len(chosen)), [len(rest) / len(drawn) for _ in drawn])
        chosen = np.append(chosen, drawn)
        return self._example(self._table.values[:, chosen], chosen, counts, _RIVALS)

    def final(self, first):
        field = finalists(self._seen, self._table, first, 10)
        values = final_measures(field, self._table).values
        return self._example(values, field.columns, np.ones(len(field.columns)), FINALISTS)


def importance(cases):
    """A kind with few questions counts for more than its number, and less than a whole share."""
    sizes = Counter(case.question["kind"] for case in cases)
    weights = np.array([shapes.WEIGHTS[case.shape] * case.question["weight"] for case in cases])
    return weights / np.array([sizes[case.question["kind"]] for case in cases]) ** 0.3


def fit_first(cases, embedded):
    chosen = sorted(random.Random(0).sample(range(len(cases)), min(_FIRST_CASES, len(cases))))
    cases = [cases[number] for number in chosen]
    examples = np.stack([Lesson(case, embedded).first() for case in cases])
    return fit(examples, importance(cases), FIRST)


def shares_found(final, examples, cases):
    """Return each case's recall@10, or recall@1 where there are only a few turns."""
    table, labels, real = examples[..., :-2], examples[..., -2], examples[..., -1] > 0
    points = final.points(table.reshape(-1, table.shape[2]).T).reshape(labels.shape)
    places = np.where(real, -points, np.inf).argsort(axis=1).argsort(axis=1)
    limits = np.array([1 if case.shape == shapes.FEW_TURNS else 10 for case in cases])
    return (labels * (places < limits[:, None])).sum(axis=1)


def report(examples, cases):
    """Only the final round is fitted without the histories that it is scored on."""
    folds = np.array([case.question["history"] % FOLDS for case in cases])
    found = np.zeros(len(cases))
    for fold in np.unique(folds):
        final = fit(examples[folds != fold], importance(cases)[folds != fold], FINAL)
        found[folds == fold] = shares_found(final, examples, cases)[folds == fold]
    print("| Cases | Count | recall@10 on histories left out |\n| --- | --- | --- |")
    for names in ([case.shape for case in cases], [case.question["kind"] for case in cases]):
        for name, count in Counter(names).items():
            print(f"| {name} | {count} | {found[np.array(names) == name].mean():.3f} |")


def save(rounds, path):
    """Write one line for each hidden unit, so that a change reads as a short diff."""
    rounded = {
        stage: {name: np.round(of.astype(float), 4).tolist() for name, of in asdict(scorer).items()}
        for stage, scorer in rounds._asdict().items()
    }
    path.write_text(json.dumps(rounded, separators=(",", ":")).replace("],", "],\n") + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="*", help="labelled conversations of your own")
    parser.add_argument("--cache", type=Path, help="a folder of your own, for vectors between runs")
    writing = parser.add_mutually_exclusive_group()
    writing.add_argument("--out", type=Path, help="write the weights here, and do not score them")
    writing.add_argument(
        "--ship", dest="out", action="store_const", const=WEIGHTS, help="replace recall's weights"
    )
    options = parser.parse_args()

    embedded = Vectors(options.cache)
    own = [history for path in options.files for history in conversations.read(path)]
    cases = list(shapes.cases(corpus.load() + own, embedded))
    first = fit_first(cases, embedded)
    examples = np.stack([Lesson(case, embedded).final(first) for case in cases])
    embedded.keep()
    if options.out:
        save(TwoStageScorer(first, fit(examples, importance(cases), FINAL)), options.out)
    else:
        report(examples, cases)


if __name__ == "__main__":
    main()
