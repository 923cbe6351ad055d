"""Fits the ranker's weights to labelled conversations, and scores them on histories left out.

    ./run bench fit_ranker locomo10.json beam.jsonl.gz --folds folds --ship

The measures come from the recall worker's own code, run in this process.
"""

import argparse
import json
import os
import pickle
import random
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from bench import conversations, variants
from bench.network import Plan, fit
from memlane_core.base.hashing import digest, turn_key
from memlane_core.config.settings import Settings
from memlane_core.domain.turns import spoken
from memlane_core.index import embedding, vectors
from memlane_core.log.records import Stored
from memlane_core.text.features import worth
from memlane_recall.index.space import SpaceIndex
from memlane_recall.index.turns import TurnFilter
from memlane_recall.ranking.candidates import gather
from memlane_recall.ranking.finalists import FINALISTS, final_measures
from memlane_recall.ranking.query import prepare_question
from memlane_recall.ranking.scorer import WEIGHTS, TwoStageScorer
from memlane_recall.ranking.signals import measures
from memlane_recall.ranking.turns import finalists, rank_turns
from memlane_schemas.recall import Recall

SHAPES = {"as given": 1, "half cold": 0.4, "texted": 0.5, "few turns": 0.1, "statements": 0.4}
"""And how much each counts in the fit."""

_RIVALS = 128
_DRAWN = 32
_FIRST = Plan(networks=2, units=8, epochs=6, decay=0.025)
# Less decay scores no better on histories left out, and far worse on another kind of history.
_FINAL = Plan(networks=8, units=24, epochs=7, decay=0.01)


class Vectors:
    """Embeds each text once, and keeps the result for the next run."""

    def __init__(self, folder):
        self._embedder = embedding.load(Settings())
        self._path = folder and folder / f"{self._embedder.key}.pickle"
        known = self._path and self._path.exists()
        self._texts, self._queries = pickle.loads(self._path.read_bytes()) if known else ({}, {})

    def text(self, text):
        if text not in self._texts:
            [self._texts[text]] = self._embedder.texts([text])
        return self._texts[text]

    def query(self, text):
        if text not in self._queries:
            self._queries[text] = self._embedder.query(text)
        return self._queries[text]

    def keep(self):
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(pickle.dumps((self._texts, self._queries)))


def space_of(history, embedded, cold=()):
    space = SpaceIndex("fit")
    space.state.threads.cold.update(turn_key(turn["thread"], turn["id"]) for turn in cold)
    for thread, turns in conversations.threads(history):
        for start in range(0, len(turns), 500):
            data = {"thread": thread, "turns": turns[start : start + 500]}
            event = {"specversion": "1.0", "id": "1", "source": "fit", "data": data}
            body = json.dumps(event | {"type": "memlane.turns.recorded.v1"}).encode()
            space.fold([Stored(len(space.turns) + 1, "fit", "turns", "", 0, body)])
    texts = [spoken(space.turns.speaker[n], space.turns.text[n]) for n in range(len(space.turns))]
    space.take_vectors([vectors.to_batch([*map(digest, texts)], [*map(embedded.text, texts)])])
    return space


class Case(NamedTuple):
    source: str
    shape: str
    fold: int
    question: dict
    space: SpaceIndex
    allowed: np.ndarray
    vectors: object

    def posed(self, rounds):
        return prepare_question(
            Recall(query=self.question["text"]), self.vectors, self.space, rounds
        )

    def recall(self, rounds):
        limit = 1 if self.shape == "few turns" else 10
        found = rank_turns(self.space, self.posed(rounds), self.allowed, limit)
        return conversations.share_found(self.question, [self.space.turns.id[r.row] for r in found])


def cases_of(source, history, embedded):
    def case(shape, question, space, kept=None):
        allowed = space.turns.allowed(TurnFilter())
        if kept:
            allowed &= [turn["id"] in kept for turn in history["turns"]]
            question = question | {"evidence": kept.intersection(question["evidence"])}
        asked = embedded.query(question["text"])
        return Case(source, shape, history["fold"], question, space, allowed, asked)

    whole, chance = space_of(history, embedded), random.Random(history["id"])
    by_worth = sorted(history["turns"], key=lambda turn: worth(turn["role"], turn["text"]))
    cooled = space_of(history, embedded, by_worth[: len(by_worth) // 2])
    yield from (case("as given", question, whole) for question in history["questions"])
    yield from (case("half cold", question, cooled) for question in history["questions"])
    for question in history["questions"]:
        yield case("few turns", question, whole, variants.few_turns(history, question, chance))
    for statement in variants.half_remembered(history, chance):
        yield case("statements", statement, whole)
    if texted := variants.texted(history):
        bursts = space_of(texted, embedded)
        yield from (case("texted", question, bursts) for question in texted["questions"])


class Lesson:
    """A case's measures, which are the same whatever the weights."""

    def __init__(self, case):
        self._seen = gather(case.space, case.posed(None), case.allowed, 10)
        self._table = measures(self._seen)
        evidence, ids = set(case.question["evidence"]), case.space.turns.id
        cited = [ids[row] in evidence for row in self._seen.pool.rows.tolist()]
        self._labels = np.array(cited) / len(evidence)
        self.first = self._first(np.random.default_rng(len(case.question["text"])))

    def _example(self, values, columns, counts, rows):
        padded = np.zeros((rows, len(values) + 2), np.float32)
        padded[: len(columns)] = np.column_stack([values.T, self._labels[columns], counts])
        return padded

    def _first(self, chance):
        """The evidence and its rivals, chosen with no fitted weight."""
        seen = self._seen
        own = seen.meaning.topic + 3 * seen.bm25
        near = seen.pool.beside(seen.pool.within(seen.pool.track(own[None]), 2, 1))[0]
        rough = own + near / 2 + 3 * seen.during + 2 * sum(seen.by_named) - 1.5 * seen.aside
        # A few from further down each stand for many, or being there would look like evidence.
        order = np.argsort(-(rough + 100 * (self._labels > 0)))
        chosen, rest = np.split(order, [_RIVALS - _DRAWN])
        drawn = chance.permutation(rest)[:_DRAWN]
        counts = np.append(np.ones(len(chosen)), [len(rest) / len(drawn) for _ in drawn])
        chosen = np.append(chosen, drawn)
        return self._example(self._table.values[:, chosen], chosen, counts, _RIVALS)

    def final(self, first):
        field = finalists(self._seen, self._table, first, 10)
        values = final_measures(field, self._table).values
        return self._example(values, field.columns, np.ones(len(field.columns)), FINALISTS)


def fit_rounds(lessons, weights):
    first = fit(np.stack([lesson.first for lesson in lessons]), weights, _FIRST)
    examples = np.stack([lesson.final(first) for lesson in lessons])
    return TwoStageScorer(first, fit(examples, weights, _FINAL))


def importance(cases):
    """A source with few questions counts for more than its number, and less than a whole share."""
    sizes = defaultdict(float)
    for case in cases:
        sizes[case.source] += SHAPES[case.shape]
    return np.array([SHAPES[case.shape] / sizes[case.source] ** 0.6 for case in cases])


def save(rounds, path):
    """One line for each hidden unit, so that a change reads as a short diff."""
    rounded = {
        stage: {name: np.round(of.astype(float), 4).tolist() for name, of in asdict(scorer).items()}
        for stage, scorer in rounds._asdict().items()
    }
    path.write_text(json.dumps(rounded, separators=(",", ":")).replace("],", "],\n") + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, help="a folder of your own, for vectors between runs")
    parser.add_argument("--folds", type=Path, help="write each fold's weights here")
    parser.add_argument("--ship", action="store_true", help="replace the weights that recall uses")
    options = parser.parse_args()

    embedded = Vectors(options.cache)
    cases = [
        case
        for path in options.files
        for history in conversations.read(path)
        for case in cases_of(conversations.label(path), history, embedded)
    ]
    embedded.keep()
    lessons, weights = np.array([Lesson(case) for case in cases]), importance(cases)
    folds, scores = np.array([case.fold for case in cases]), defaultdict(list)
    for fold in np.unique(folds):
        rounds = fit_rounds(lessons[folds != fold], weights[folds != fold])
        if options.folds:
            options.folds.mkdir(parents=True, exist_ok=True)
            save(rounds, options.folds / f"{fold}.json")
        for case in (case for case in cases if case.fold == fold):
            scores[case.source, case.shape].append(case.recall(rounds))
    print("| Data | Shape | recall@10 on histories left out (few turns: @1) |\n| --- | --- | --- |")
    for (source, shape), found in scores.items():
        print(f"| {source} | {shape} | {fmean(found):.3f} |")
    if options.ship:
        save(fit_rounds(lessons, weights), WEIGHTS)


if __name__ == "__main__":
    main()
