"""A small space that is built in process, with the real embedder."""

from functools import cache

from memlane_core.config.settings import Settings
from memlane_core.domain.state.threads import statement_hash
from memlane_core.domain.turns import Embeddable
from memlane_core.index import embedding, vectors
from memlane_core.log.records import Stored, decode
from memlane_core.statements.reader import Reader
from memlane_recall.context.assembly import assemble
from memlane_recall.context.profile import describe
from memlane_recall.index.space import SpaceIndex
from memlane_recall.ranking import scorer
from memlane_schemas import subjects
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.memories import Memory, MemoryAsserted
from memlane_schemas.profile import GetProfile, StatementHidden
from memlane_schemas.recall import GetContext
from tests.support.turns import event

NOW = "2026-10-15T12:00:00Z"


class Models:
    def __init__(self, folder):
        self.reader, self.rounds = Reader(embedding.load(Settings(), 1), folder), scorer.load()
        self.query = cache(self.reader.embedder.query)
        self.batch = cache(lambda text: vectors.to_batch([text.digest], self.reader.embed([text])))


class Life:
    def __init__(self, models):
        self.models, self.space, self.texts, self.sequence = models, SpaceIndex("s"), [], 0

    def _fold(self, subject, data):
        self.sequence += 1
        stored = Stored.of(self.sequence, subject("s"), 0, data)
        assert not decode(stored).problem
        self.space.fold([stored])

    def say(self, thread, day, *texts, role="user", project=None, **fields):
        common = {"role": role, "at": f"2026-{day}T10:00:00Z", **fields}
        turns = [{"id": f"{role}{n}", "text": text, **common} for n, text in enumerate(texts)]
        self._fold(subjects.turns, event(thread, turns, project=project))
        self.texts += [Embeddable.of_turn(role, None, text) for text in texts]

    def commit(self, change):
        data = Commit(author="tests", role="owner", changes=[change])
        made = ChangesCommitted(id=str(self.sequence), source="tests", data=data)
        self._fold(subjects.changes, made.model_dump_json(by_alias=True).encode())

    def remember(self, text, **fields):
        fields |= {"id": f"m{self.sequence}", "valid_from": "2026-09-01T00:00:00Z"}
        self.commit(MemoryAsserted(memory=Memory(text=text, author="tests", **fields)))
        self.texts.append(Embeddable.of_turn("user", None, text))

    def hide(self, thread, text):
        turn = {"thread": thread, "id": "user0"}
        self.commit(StatementHidden(turn=turn, text_hash=statement_hash(text)))

    def embed(self, texts=None):
        for text in self.texts if texts is None else texts:
            self.space.take_vectors([self.models.batch(text)])
            self.space.statements()

    def context(self, query, *, blind=False, now=NOW, **fields):
        asked, models = GetContext(query=query, now=now, **fields), self.models
        vector = None if blind or not query.strip() else models.query(query)
        return assemble(self.space, asked, vector, models.reader, models.rounds)

    def profile(self, room=1 << 20, now=NOW, **fields):
        return describe(self.space, GetProfile(now=now, **fields), self.models.rounds, room)
