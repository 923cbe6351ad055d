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
from memlane import embedding, vectors
from memlane.hashing import digest, turn_key
from memlane.records import Stored
from memlane.settings import Settings
from memlane.traits import worth
from memlane.turns import spoken
from memlane_recall.question import pose
from memlane_recall.ranking.candidates import gather
from memlane_recall.ranking.scorer import WEIGHTS, Scorer
from memlane_recall.ranking.signals import RULES, measures
from memlane_recall.space import Space
from memlane_recall.turn_index import TurnFilter
from memlane_recall.turn_ranking import rank_turns
from memlane_schemas.recall import Recall

SHAPES = {"as given": 1, "half cold": 0.4, "texted": 0.5, "few turns": 0.1}
"""And how much each counts in the fit."""

_RIVALS = 128
_DRAWN = 32
_UNITS = 12
_NETWORKS = 5
_EPOCHS = 10
_BATCH = 48
_RATE = 0.012
_DECAY_DIRECT = 0.015
_DECAY_HIDDEN = 0.025
# Above 1, a turn that is already among the first few is pushed less than one near the tenth.
_EASE = 2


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
    space = Space("fit")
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
    space: Space
    allowed: np.ndarray
    vectors: object

    def posed(self, scorer):
        return pose(Recall(query=self.question["text"]), self.vectors, self.space, scorer)

    def recall(self, scorer):
        limit = 1 if self.shape == "few turns" else 10
        found = rank_turns(self.space, self.posed(scorer), self.allowed, limit)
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
    if texted := variants.texted(history):
        bursts = space_of(texted, embedded)
        yield from (case("texted", question, bursts) for question in texted["questions"])


def example(case):
    """The evidence and its rivals, chosen with no fitted weight: measures, label and count."""
    seen = gather(case.space, case.posed(None), case.allowed, 10)
    table, ids = measures(seen)[1], case.space.turns.id
    evidence = set(case.question["evidence"])
    labels = np.array([ids[row] in evidence for row in seen.pool.rows.tolist()]) / len(evidence)
    own = seen.meaning.topic + 3 * seen.bm25
    near = seen.pool.beside(seen.pool.within(seen.pool.track(own[None]), 2, 1))[0]
    rough = own + near / 2 + 3 * seen.during + 2 * sum(seen.by_named) - 1.5 * seen.aside
    # A few turns from further down each stand for many, or being there would look like evidence.
    chosen, rest = np.split(np.argsort(-(rough + 100 * (labels > 0))), [_RIVALS - _DRAWN])
    drawn = np.random.default_rng(len(case.question["text"])).permutation(rest)[:_DRAWN]
    counts = np.append(np.ones(len(chosen)), [len(rest) / len(drawn) for _ in drawn])
    chosen = np.append(chosen, drawn)
    padded = np.zeros((_RIVALS, len(table) + 2), np.float32)
    padded[: len(chosen)] = np.column_stack([table.T[chosen], labels[chosen], counts])
    return padded


def _pull(points, labels, rivals):
    """The gradient of a loss that sets each turn of evidence against all its rivals together."""
    odds = np.exp(np.maximum(points - points.max(axis=1, keepdims=True), -60))
    against = (odds * rivals).sum(axis=1, keepdims=True) + 1e-30
    lost = labels * against / (against + _EASE * odds)
    return odds * rivals / against * lost.sum(axis=1, keepdims=True) - lost


def _network(inputs, fixed, labels, rivals, seed):
    """Adam, on standardised measures."""
    chance, width = np.random.default_rng(seed), inputs.shape[2]
    hidden = chance.normal(0, 0.1, (width, _UNITS))
    parts = [np.zeros(width), hidden, np.zeros(_UNITS), np.zeros(_UNITS)]
    direct, hidden, bias, outward = parts = [part.astype(np.float32) for part in parts]
    moments = [[np.zeros_like(part), np.zeros_like(part)] for part in parts]
    decays = (_DECAY_DIRECT, _DECAY_HIDDEN, 0, _DECAY_HIDDEN)
    order = np.concatenate([chance.permutation(len(inputs)) for _ in range(_EPOCHS)])
    batches = np.array_split(order, len(order) // _BATCH)
    for step, batch in enumerate(batches, 1):
        given = inputs[batch].reshape(-1, width)
        active = np.maximum(given @ hidden + bias, 0)
        points = (given @ direct + active @ outward).reshape(len(batch), -1) + fixed[batch]
        pull = _pull(points, labels[batch], rivals[batch]).ravel() / len(batch)
        inner = pull[:, None] * outward * (active > 0)
        slopes = (pull @ given, given.T @ inner, inner.sum(axis=0), pull @ active)
        for part, slope, decay, (mean, square) in zip(parts, slopes, decays, moments, strict=True):
            slope += decay * part
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            rate = _RATE * (1 - step / len(batches)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
    return parts


def fit(examples, weights):
    """The mean of several small networks, which is itself one wider network."""
    table, labels, real = examples[..., :-2], examples[..., -2], examples[..., -1] > 0
    inputs, fixed = table[..., : -len(RULES)], table[..., -len(RULES) :].sum(axis=2)
    mean = inputs[real].mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = inputs[real].std(axis=0, dtype=np.float64).astype(np.float32) + 0.02
    weighted = labels * (weights / weights.mean()).astype(np.float32)[:, None]
    given = (
        (inputs - mean) / spread,
        fixed - 50 * ~real,
        weighted,
        examples[..., -1] * (labels == 0),
    )
    direct, hidden, bias, outward = zip(
        *(_network(*given, n) for n in range(_NETWORKS)), strict=True
    )
    hidden = np.hstack(hidden).T / spread
    return Scorer(
        direct=np.append(np.mean(direct, axis=0) / spread, np.ones(len(RULES), np.float32)),
        hidden=np.pad(hidden, ((0, 0), (0, len(RULES)))),
        bias=np.hstack(bias) - hidden @ mean,
        outward=np.hstack(outward) / _NETWORKS,
    )


def importance(cases):
    """A source with few questions counts for more than its number, and less than a whole share."""
    sizes = defaultdict(int)
    for case in cases:
        sizes[case.source] += case.shape == "as given"
    return np.array([SHAPES[case.shape] / sizes[case.source] ** 0.5 for case in cases])


def save(scorer, path):
    """One line for each hidden unit, so that a change reads as a short diff."""
    rounded = {name: np.round(of.astype(float), 4).tolist() for name, of in asdict(scorer).items()}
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
    examples, weights = np.stack([example(case) for case in cases]), importance(cases)
    folds, scores = np.array([case.fold for case in cases]), defaultdict(list)
    for fold in np.unique(folds):
        scorer = fit(examples[folds != fold], weights[folds != fold])
        if options.folds:
            options.folds.mkdir(parents=True, exist_ok=True)
            save(scorer, options.folds / f"{fold}.json")
        for case in (case for case in cases if case.fold == fold):
            scores[case.source, case.shape].append(case.recall(scorer))
    print("| Data | Shape | recall@10 on histories left out (few turns: @1) |\n| --- | --- | --- |")
    for (source, shape), found in scores.items():
        print(f"| {source} | {shape} | {fmean(found):.3f} |")
    if options.ship:
        save(fit(examples, weights), WEIGHTS)


if __name__ == "__main__":
    main()
