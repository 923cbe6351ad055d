"""Turns the examples into arrays: words, vectors and labels, with one row a sentence or request."""

import random
import re
from typing import NamedTuple

import numpy as np

from memlane_core.statements import network, threads
from memlane_core.statements.labels import Kind, Purpose
from memlane_core.statements.network import unit
from memlane_core.statements.reader import pooled
from training.statements import corpus
from training.statements.corpus import Told

# A false claim inside a role-play or a quotation reads like a true one. If it counted in full, the
# network would take any plain "I have a cat" for fiction.
CONTINUED = 0.12
LOSSES = {"kinds": 1.0, "topics": 0.7, "change": 0.7, "wanted": 0.5, "purposes": 1.0}
# A request for everything needs many statements, and says nothing of which.
MOST_NEEDED = 4
LEANING_LOSS = 0.3
TERM_IN_REQUEST = 0.2
# Few files say which statements lean on the sentence before, but one that starts like this does.
LEANING = re.compile(
    r"(?i)\W*(?:(?:and|but|so|also|now|then|oh) )?(?:s?hes?|his|her|they|their|that|mine"
    r"|it(?!.s (?:my|our))|er|sie|ils?|elles?|ell?a|ele|\u00e9l|lui|hij|zij)\b|[\u4ed6\u5979]"
)


class Examples(NamedTuple):
    texts: list[str]
    vectors: np.ndarray
    pooled: np.ndarray
    """The vectors as they are within their messages."""
    messages: np.ndarray
    targets: np.ndarray
    known: np.ndarray
    """How much each target counts. It is zero where an example says nothing of it."""
    pairs: np.ndarray
    """The rows of a statement and of a request that it bears on."""


def _spans(message):
    ends = np.cumsum([len(told.text) for told in message]).tolist()
    starts = [0, *ends[:-1]]
    return [(a, a + len(told.text.rstrip())) for a, told in zip(starts, message, strict=True)]


def _labels(rows, terms):
    targets, known = np.zeros((2, len(rows) + len(terms), sum(network.SIZES)), np.float32)
    right, counts = network.split(targets), network.split(known)
    for row, example in enumerate(rows):
        if isinstance(example, Told):
            right.kinds[row, example.kind], counts.kinds[row] = 1, LOSSES["kinds"]
            if (
                threads.MORE_FICTION <= example.state <= threads.MORE_SUPPOSED
                and not example.opening
            ):
                counts.kinds[row] *= CONTINUED
            if example.kind == Kind.STATEMENT:
                right.topics[row, example.topics], counts.topics[row] = 1, LOSSES["topics"]
                right.change[row], counts.change[row] = example.change, LOSSES["change"]
                right.purposes[row, Purpose.FOLLOWUP] = example.leans or bool(
                    LEANING.match(example.text)
                )
                counts.purposes[row, Purpose.FOLLOWUP] = LEANING_LOSS
            continue
        right.wanted[row, example.topics], counts.wanted[row] = 1, LOSSES["wanted"]
        right.purposes[row, example.purposes], counts.purposes[row] = 1, LOSSES["purposes"]
        if Purpose.STORY not in example.purposes:
            right.kinds[row, Kind.NONE], counts.kinds[row] = 1, LOSSES["kinds"]
    for row, term in enumerate(terms, len(rows)):
        right.topics[row, term.topics], counts.topics[row] = 1, LOSSES["topics"]
        if term.change:
            right.change[row], counts.change[row] = 1, LOSSES["change"]
        else:  # A request calls for more than the topics that it names, so this counts for less.
            right.wanted[row, term.topics], counts.wanted[row] = 1, TERM_IN_REQUEST
    return targets, known


def prepare(data, embed):
    """`embed` gives a text's token vectors."""
    placed = corpus.in_messages(data, random.Random(0))
    messages = [message for message, _ in placed]
    messages += [corpus.casually(message) for thread in data.threads for message in thread]
    messages += [message for life in data.lives for thread in life.threads for message in thread]
    messages += corpus.word_salad(data, random.Random(0), len(data.threads) // 8)
    messages += corpus.announced_claims(data, random.Random(0), len(data.threads) // 2)
    rows = [told for message in messages for told in message]
    firsts = np.cumsum([0, *(len(message) for message, _ in placed)])
    pairs = [(firsts[n] + at, len(rows) + n) for n, (_, at) in enumerate(placed)]
    requests = [asked for _, asked in data.pairs] + data.requests
    row_of = {id(told): row for row, told in enumerate(rows)}
    for life in data.lives:
        own = [told for told in life.sentences() if told.kind == Kind.STATEMENT]
        named = {name: row_of[id(told)] for told in own for name in told.names}
        for asked, needed, helpful in life.questions:
            bearing = needed + helpful[:1] if len(needed) <= MOST_NEEDED else []
            pairs += [(named[name], len(rows) + len(requests)) for name in bearing if name in named]
            requests.append(asked)

    alone, within, wholes, texts = [], [], [], []
    for message in messages:
        text, spans = corpus.text_of(message), _spans(message)
        read = embed(text)
        wholes.append(unit(read.pooled[None]).repeat(len(message), axis=0))
        within.append(pooled(read, spans))
        alone.append(unit(np.array([embed(text[start:end]).pooled for start, end in spans])))
        texts += network.as_written(text, spans)
    asked = unit(np.array([embed(request.text).pooled for request in requests + data.terms]))
    return Examples(
        texts + [request.text for request in requests + data.terms],
        *(np.concatenate([*vectors, asked]) for vectors in (alone, within, wholes)),
        *_labels(rows + requests, data.terms),
        np.array(pairs),
    )
