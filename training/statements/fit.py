"""Fits the weights that find statements: ./run train statements.fit [--held-out]

It fits them to the embedder that MEMLANE_EMBEDDER names, and writes them into the package.
With --held-out it keeps a sixth of the examples aside, prints how well it does on those, and
writes nothing.
"""

import argparse
import functools
import random
import zlib

import numpy as np

from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.vectors import quantise
from memlane_core.statements import network, weights
from memlane_core.statements.labels import Kind, Purpose
from training.statements import corpus, learning
from training.statements.arrays import prepare

ANCHORS = 2_400


def halves(data):
    def part(held):
        def kept(example):
            return (zlib.crc32(example.text.encode()) % 6 == 0) == held

        return corpus.Corpus(
            [thread for thread in data.threads if kept(thread[0][0])],
            [asked for asked in data.requests if kept(asked)],
            [pair for pair in data.pairs if kept(pair[0])],
            [life for life in data.lives if kept(life.sentences()[0])],
            [] if held else data.terms,
        )

    return part(held=False), part(held=True)


def average_precision(right, scores):
    right = right.ravel()[np.argsort(-scores.ravel())]
    return round(float((right.cumsum() / np.arange(1, len(right) + 1))[right > 0].mean()), 3)


def evaluate(fitted, examples):
    """Average precision for each label, and how often a request's statement is in its top 5%."""
    worded = np.concatenate([network.phrases(fitted, [text]) for text in examples.texts])
    found = network.run(fitted, worded, examples.vectors, examples.messages)
    right, known = network.split(examples.targets), network.split(examples.known)
    asked, stated = known.wanted[:, 0] > 0, known.topics[:, 0] > 0
    kinds = network.softmax(found.kinds)[~asked]
    statements, requests = examples.pairs.T
    cosines = examples.vectors[requests] @ examples.vectors[statements].T
    matches = found.query[requests] @ found.key[statements].T / network.MATCH_SIZE**0.5

    def near_the_top(scores):
        return round(float(((scores > np.diag(scores)[:, None]).mean(axis=1) < 0.05).mean()), 3)

    return {
        **{
            kind.name.lower(): average_precision(right.kinds[~asked, kind], kinds[:, kind])
            for kind in (Kind.STATEMENT, Kind.FICTION, Kind.OPENS_PLAY, Kind.OPENS_QUOTE)
        },
        "topics": average_precision(right.topics[stated], found.topics[stated]),
        "change": average_precision(right.change[stated], found.change[stated]),
        "wanted": average_precision(right.wanted[asked], found.wanted[asked]),
        **{
            purpose.name.lower(): average_precision(
                right.purposes[asked, purpose], found.purposes[asked, purpose]
            )
            for purpose in (Purpose.IMPERSONAL, Purpose.RECOLLECTION, Purpose.FOLLOWUP)
        },
        "found by cosine": near_the_top(cosines),
        "found": near_the_top(matches + learning.COSINE_WEIGHT * cosines),
    }


def save(name, fitted):
    stored = {name: values.astype(np.float16) for name, values in fitted.items()}
    weights.FOLDER.mkdir(exist_ok=True)
    np.savez_compressed(weights.FOLDER / f"{name}.npz", **stored)


def save_anchors(data, embed):
    """Sentences with their vectors, from which a map is fitted for any other embedder."""
    said = [told for thread in data.threads for message in thread for told in message]
    examples = [*said, *data.requests, *(example for pair in data.pairs for example in pair)]
    # The default embedder's vectors mean little outside English.
    english = sorted({" ".join(each.text.split()) for each in examples if each.text.isascii()})
    texts = random.Random(0).sample(english, ANCHORS)
    np.savez_compressed(
        weights.FOLDER / "anchors.npz",
        texts=np.frombuffer("\n".join(texts).encode(), np.uint8),
        vectors=quantise(np.array([embed(text).pooled for text in texts])),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true")
    options = parser.parse_args()
    embedder, data = embedding.load(Settings()), corpus.load()
    embed = functools.lru_cache(4096)(embedder.query)
    if options.held_out:
        learned, held = halves(data)
        fitted = learning.fit_network(prepare(learned, embed))
        print(evaluate(fitted, prepare(held, embed)))
        return
    name = weights.model_name(embedder.key)
    save(name, learning.fit_network(prepare(data, embed)) | learning.fit_threads(data))
    if name == weights.DEFAULT:
        save_anchors(data, embed)


if __name__ == "__main__":
    main()
