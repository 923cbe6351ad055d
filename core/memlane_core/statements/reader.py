"""Reads stored texts for statements, and requests for what they call for."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats
from memlane_core.domain.turns import Embeddable, spoken
from memlane_core.index.embedding import Embedder
from memlane_core.index.sentence_rows import SENTENCE, Sentences
from memlane_core.index.vectors import Embedded, QueryVectors
from memlane_core.statements import details, network, weights
from memlane_core.statements.labels import Kind
from memlane_core.statements.network import Outputs, softmax, unit
from memlane_core.text.features import FILLERS
from memlane_core.text.sentences import Span, sentence_spans, without_code

# People speak for themselves at the two ends of a long message. Its middle is pasted material.
_FIRST_SENTENCES, _LAST_SENTENCES = 48, 16
# The chance of being a statement that is worth a further run of the embedder.
_WORTH_EMBEDDING = 0.25
_MOST_SHARPENED, _MOST_AGAIN = 2, 16
# In a chat between named people nearly every message tells something, and keeps to one subject.
# A further run for each sentence would add half to an import's time, so short messages get none.
_CHAT_CHARACTERS = 400
_WORTH_KEEPING = 0.03
# A sentence in the first person may turn out to be the speaker's own once its thread is read.
_DOUBTFUL = [Kind.FICTION, Kind.BORROWED, Kind.SUPPOSED, Kind.STRANGER]
_DOUBTFUL_SHARE = 0.2
_TWO_WORDS = re.compile(r"\W*+([A-Za-z]++)\W*+([A-Za-z]*+)\W*+")
_LONE_WORD_DOUBT, _GREETING_DOUBT = 2.0, 7.0


class Request(NamedTuple):
    """What the network makes of a request. Labels are probabilities."""

    probe: details.Probe
    purposes: Floats
    subjects: Floats
    """The topics that it speaks of, whether or not it calls for them."""


def pooled(read: QueryVectors, spans: list[Span]) -> Floats:
    """Average each sentence's token vectors. Zero where the embedder did not read it to its end."""
    starts, ends = np.array(spans).T
    inside = (starts[:, None] <= read.starts) & (read.starts < ends[:, None])
    return unit(inside.astype(np.float32) @ read.tokens)


def _vector_size(fitted: network.Weights) -> int:
    return int(len(fitted["hidden"]) - len(fitted["phrases_bias"])) // 2


def _spans(text: str) -> list[Span]:
    found = list(sentence_spans(without_code(text)))
    del found[_FIRST_SENTENCES:-_LAST_SENTENCES]
    return found


def _doubt(text: str, span: Span) -> float:
    """Add to the log-odds that "Hi there!" tells nothing. The network has little to go by in it."""
    if not (words := _TWO_WORDS.fullmatch(text, *span)):
        return 0
    if words[1].lower() in FILLERS:
        return _GREETING_DOUBT
    return 0 if words[2] else _LONE_WORD_DOUBT


def _chance(kinds: Floats) -> Floats:
    return np.asarray(kinds[:, Kind.STATEMENT] + _DOUBTFUL_SHARE * kinds[:, _DOUBTFUL].sum(axis=1))


class _Draft(NamedTuple):
    """A first reading of a text, which is final unless some sentences are to be read `again`."""

    text: str
    spans: list[Span]
    worded: Floats
    vectors: Floats
    messages: Floats
    found: Outputs
    again: list[int]


def _promising(found: Outputs, vectors: Floats) -> list[int]:
    """Choose the sentences that might be statements."""
    chance, read = _chance(softmax(found.kinds)), vectors.any(axis=1)
    # One that has no vector at all would be lost, so those do not count against the limit.
    chance[np.flatnonzero(read)[np.argsort(-chance[read], kind="stable")][_MOST_SHARPENED:]] = 0
    likeliest = np.argsort(-chance, kind="stable")[:_MOST_AGAIN]
    return list(likeliest[chance[likeliest] > _WORTH_EMBEDDING])


class Reader:
    """Several threads may call it. What it finds in a text depends on that text alone."""

    def __init__(self, embedder: Embedder, folder: Path) -> None:
        """`folder` keeps what is fitted for an embedder that has no weights of its own."""
        self.embedder = embedder
        self.key = weights.table_key(embedder.key)
        self._folder = folder
        self._fitted = weights.is_fitted(embedder.key)
        self._weights = weights.load(
            weights.model_name(embedder.key) if self._fitted else weights.DEFAULT
        )
        self._size = _vector_size(self._weights)

    @cached_property
    def _projection(self) -> Floats | None:
        return None if self._fitted else weights.projection(self.embedder, self._folder)

    @property
    def ready(self) -> bool:
        return self._fitted or "_projection" in vars(self)

    def get_ready(self) -> None:
        """With another embedder, this first embeds a few thousand sentences."""
        _ = self._projection

    def _as_fitted(self, vectors: Floats) -> Floats:
        if not vectors.any():
            return np.zeros((len(vectors), self._size), np.float32)
        if (projection := self._projection) is None:
            return vectors
        present = vectors.any(axis=1, keepdims=True)
        return np.asarray(unit(vectors @ projection[:-1] + projection[-1]) * present)

    def _run(self, worded: Floats, vectors: Floats, messages: Floats) -> Outputs:
        messages = messages * vectors.any(axis=1, keepdims=True)
        return network.run(self._weights, worded, *map(self._as_fitted, (vectors, messages)))

    def request(self, text: str, vector: Floats | None) -> Request:
        """Without a vector it goes by words alone, and the probe's vector is empty."""
        vectors = np.zeros((1, 0), np.float32) if vector is None else unit(vector[None])
        found = self._run(network.phrases(self._weights, [text]), vectors, vectors)
        probe = details.Probe(network.sigmoid(found.wanted[0]), found.query[0], vectors[0])
        return Request(probe, *map(network.sigmoid, (found.purposes[0], found.topics[0])))

    def _draft(self, given: Embeddable, embedded: Embedded) -> _Draft | None:
        """Take each sentence's vector from the run that embedded the whole text, if it can be."""
        text = given.text[given.start :]
        if not given.by_person or not (spans := _spans(text)):
            return None
        messages = unit(embedded.vectors[:1].astype(np.float32)).repeat(len(spans), axis=0)
        worded = network.phrases(self._weights, network.as_written(text, spans))
        alone = len(spans) == len(embedded.spans) == 1
        vectors = messages if alone else np.zeros_like(messages)
        if not alone and embedded.opening is not None and len(embedded.opening.tokens):
            opening = embedded.opening._replace(starts=embedded.opening.starts - given.start)
            vectors = pooled(opening, spans)
            vectors[[end + given.start > embedded.spans[0][1] for _, end in spans]] = 0
        found = self._run(worded, vectors, messages)
        named = given.text[: given.start].casefold() not in ("", spoken("user", ""))
        final = alone or (named and len(text) <= _CHAT_CHARACTERS and vectors.any())
        again = [] if final else _promising(found, vectors)
        return _Draft(text, spans, worded, vectors, messages, found, again)

    def _finish(self, draft: _Draft) -> Sentences:
        found = (
            self._run(draft.worded, draft.vectors, draft.messages) if draft.again else draft.found
        )
        found.kinds[:, Kind.NONE] += [_doubt(draft.text, span) for span in draft.spans]
        kinds = softmax(found.kinds)
        rows = np.empty(len(kinds), SENTENCE)
        rows["start"], rows["end"] = zip(*draft.spans, strict=True)
        rows["kinds"] = kinds
        rows["detailed"] = detailed = (_chance(kinds) > _WORTH_KEEPING) & draft.vectors.any(axis=1)
        return Sentences(rows, details.pack(found, draft.vectors)[detailed])

    def embed(self, texts: list[Embeddable]) -> list[Embedded]:
        """Embed some texts, and read the sentences of those that a person wrote.

        A sentence's vector is first pooled from its tokens in the whole text, which costs nothing.
        Its neighbours blur that vector, so a likely statement is then embedded again by itself.
        """
        embedded = self.embedder.texts([each.text for each in texts])
        drafts = list(map(self._draft, texts, embedded))
        again = [(draft, n) for draft in drafts if draft for n in draft.again]
        alone = self.embedder.texts([draft.text[slice(*draft.spans[n])] for draft, n in again])
        for (draft, n), sentence in zip(again, alone, strict=True):
            draft.vectors[n] = unit(sentence.vectors[0].astype(np.float32))
        return [
            whole._replace(opening=None, sentences=self._finish(draft) if draft else Sentences())
            for whole, draft in zip(embedded, drafts, strict=True)
        ]
