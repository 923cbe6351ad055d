"""Builds recall's index of a history in this process, with no server and no workers."""

import json
import pickle
import tempfile
from pathlib import Path

from memlane_core.base.hashing import turn_key
from memlane_core.config.settings import Settings
from memlane_core.domain.turns import Embeddable
from memlane_core.index import embedding, vectors
from memlane_core.index.embedding import query_table
from memlane_core.log.records import Stored
from memlane_core.statements.reader import Reader
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking.candidates import look_up
from memlane_recall.ranking.query import prepare_question
from memlane_schemas import limits
from memlane_schemas.recall import Recall
from training.ranker import corpus


class Vectors:
    """Embeds each text once. With a folder, it keeps the results for the next run."""

    def __init__(self, folder=None):
        embedder = embedding.load(Settings())
        self.reader = Reader(embedder, folder or Path(tempfile.mkdtemp()))
        self.table = query_table.load(embedder)
        self._path = folder and folder / f"{self.reader.key}.pickle"
        known = self._path and self._path.exists()
        self._texts, self._queries = pickle.loads(self._path.read_bytes()) if known else ({}, {})
        self._kept = len(self._texts) + len(self._queries)

    def text(self, text):
        if text not in self._texts:
            [self._texts[text]] = self.reader.embed([text])
        return self._texts[text]

    def query(self, text, *, by_table):
        if by_table and self.table and (found := self.table.query(text)):
            return found
        if text not in self._queries:
            self._queries[text] = self.reader.embedder.query(text)
        return self._queries[text]

    def question(self, text, space, allowed, rounds, *, by_table):
        """Prepare a question as `recall` does, or as `context` does if not `by_table`."""
        asked = Recall(query=text)
        question = prepare_question(asked, self.query(text, by_table=by_table), space, rounds)
        if by_table and not look_up(space, question, allowed).has_most_words():
            return self.question(text, space, allowed, rounds, by_table=False)
        return question

    def keep(self):
        if self._path and len(self._texts) + len(self._queries) > self._kept:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(pickle.dumps((self._texts, self._queries)))


def space_of(history, embedded, cold=()):
    space = SpaceIndex("fit")
    space.state.threads.cold.update(turn_key(turn["thread"], turn["id"]) for turn in cold)
    for thread, title, turns in corpus.threads(history):
        for start in range(0, len(turns), limits.TURNS_PER_EVENT):
            data = {
                "thread": thread,
                "title": title,
                "turns": turns[start : start + limits.TURNS_PER_EVENT],
            }
            event = {"specversion": "1.0", "id": "1", "source": "fit", "data": data}
            body = json.dumps(event | {"type": "memlane.turns.recorded.v1"}).encode()
            space.fold([Stored(len(space.turns) + 1, "fit", "turns", "", 0, body)])
    turns = space.turns
    texts = [
        Embeddable.of_turn(turns.role_of(row), turns.speaker[row], turns.text[row])
        for row in range(len(turns))
    ]
    batch = vectors.to_batch([text.digest for text in texts], [*map(embedded.text, texts)])
    space.take_vectors([batch])
    return space
