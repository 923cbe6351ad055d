"""Reads stored texts for statements, and requests for what they call for."""

from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memlane_core.base.arrays import Floats
from memlane_core.domain.turns import Embeddable
from memlane_core.index.embedding import Embedder
from memlane_core.index.sentence_rows import SENTENCE, Sentences
from memlane_core.index.vectors import Embedded, QueryVectors
from memlane_core.statements import details, network, weights
from memlane_core.statements.labels import Kind
from memlane_core.statements.network import Outputs, softmax, unit
from memlane_core.text.sentences import Span, sentence_spans, without_code

# People speak for themselves at the two ends of a long message. Its middle is pasted material.
_FIRST_SENTENCES, _LAST_SENTENCES = 48, 16
# The chance of being a statement, going by spelling, that is worth a further run of the embedder.
_WORTH_EMBEDDING = 0.15
_WORTH_KEEPING = 0.03
# A sentence in the first person may turn out to be the speaker's own once its thread is read.
_DOUBTFUL = [Kind.FICTION, Kind.BORROWED, Kind.SUPPOSED, Kind.STRANGER]
_DOUBTFUL_SHARE = 0.2


class Request(NamedTuple):
    """What the network makes of a request. Labels are probabilities."""

    probe: details.Probe
    purposes: Floats
    kinds: Floats


def pooled(read: QueryVectors, spans: list[Span]) -> Floats:
    """Average each sentence's token vectors. Zero where the embedder did not read it to its end."""
    starts, ends = np.array(spans).T
    inside = (starts[:, None] <= read.starts) & (read.starts < ends[:, None])
    return unit(inside.astype(np.float32) @ read.tokens)


def _spans(text: str) -> list[Span]:
    found = list(sentence_spans(without_code(text)))
    del found[_FIRST_SENTENCES:-_LAST_SENTENCES]
    return found


class _Draft(NamedTuple):
    text: str
    spans: list[Span]
    spelt: Floats
    vectors: Floats
    messages: Floats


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
        self._size = (len(self._weights["hidden"]) - self._weights["grams"].shape[1]) // 2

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

    def _run(self, spelt: Floats, vectors: Floats, messages: Floats) -> Outputs:
        messages = messages * vectors.any(axis=1, keepdims=True)
        return network.run(self._weights, spelt, *map(self._as_fitted, (vectors, messages)))

    def request(self, text: str, vector: Floats | None) -> Request:
        """Without a vector it goes by spelling alone, and the probe's vector is empty."""
        vectors = np.zeros((1, 0), np.float32) if vector is None else unit(vector[None])
        found = self._run(network.spelling(self._weights, [text]), vectors, vectors)
        probe = details.Probe(network.sigmoid(found.wanted[0]), found.query[0], vectors[0])
        return Request(probe, network.sigmoid(found.purposes[0]), softmax(found.kinds[0]))

    def _draft(self, text: str, embedded: Embedded) -> _Draft | None:
        if not (spans := _spans(text)):
            return None
        messages = unit(embedded.vectors[:1].astype(np.float32)).repeat(len(spans), axis=0)
        if embedded.opening is not None and len(embedded.opening.tokens):
            vectors = pooled(embedded.opening, spans)
            vectors[[end > embedded.spans[0][1] for _, end in spans]] = 0
        else:
            vectors = messages * np.float32(len(spans) == len(embedded.spans) == 1)
        spelt = network.spelling(self._weights, [text[start:end] for start, end in spans])
        return _Draft(text, spans, spelt, vectors, messages)

    def _unread(self, draft: _Draft) -> list[int]:
        """Choose the sentences that have no vector yet and might be statements."""
        if not len(lacking := np.flatnonzero(~draft.vectors.any(axis=1))):
            return []
        found = self._run(draft.spelt[lacking], draft.vectors[lacking], draft.messages[lacking])
        return list(lacking[softmax(found.kinds)[:, Kind.STATEMENT] > _WORTH_EMBEDDING])

    def _finish(self, draft: _Draft) -> Sentences:
        found = self._run(draft.spelt, draft.vectors, draft.messages)
        kinds = softmax(found.kinds)
        chance = kinds[:, Kind.STATEMENT] + _DOUBTFUL_SHARE * kinds[:, _DOUBTFUL].sum(axis=1)
        rows = np.empty(len(kinds), SENTENCE)
        rows["start"], rows["end"] = zip(*draft.spans, strict=True)
        rows["kinds"] = kinds
        rows["detailed"] = detailed = (chance > _WORTH_KEEPING) & draft.vectors.any(axis=1)
        return Sentences(rows, details.pack(found, draft.vectors)[detailed])

    def embed(self, texts: list[Embeddable]) -> list[Embedded]:
        """Embed some texts, and read the sentences of those that a person wrote.

        A sentence's vector is pooled from the run that embeds its whole text, so that it costs
        nothing more. Only where that gives none is a likely statement embedded by itself.
        """
        embedded = self.embedder.texts([text for text, _ in texts])
        drafts = [
            self._draft(text, whole) if by_person else None
            for (text, by_person), whole in zip(texts, embedded, strict=True)
        ]
        unread = [(draft, self._unread(draft)) for draft in drafts if draft]
        alone = [draft.text[slice(*draft.spans[n])] for draft, numbers in unread for n in numbers]
        vectors = (each.vectors[0] for each in self.embedder.texts(alone))
        for draft, numbers in unread:
            if numbers:
                own = np.array(list(islice(vectors, len(numbers))), np.float32)
                draft.vectors[numbers] = unit(own)
        return [
            whole._replace(opening=None, sentences=self._finish(draft) if draft else Sentences())
            for whole, draft in zip(embedded, drafts, strict=True)
        ]
