import numpy as np
import platformdirs
import pytest

from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.embedding import query_table
from memlane_core.index.embedding.files import model_files
from memlane_core.index.embedding.passages import gists
from memlane_core.statements.network import unit
from tests.support.stack import eventually
from tests.support.turns import ids, turns

TEXTS = ["I keep bees.", "The invoice is overdue.", "Long. " * 700, ""]


@pytest.fixture(scope="module")
def embedder():
    return embedding.load(Settings())


def test_a_vector_does_not_depend_on_what_it_was_embedded_with(embedder):
    for text, together in zip(TEXTS, embedder.texts(TEXTS), strict=True):
        [alone] = embedder.texts([text])

        assert np.array_equal(alone.vectors, together.vectors)
        assert together.spans[-1][1] >= len(text.rstrip())


def test_a_gist_has_only_the_words_that_a_passage_adds():
    passages = ["The bees swarmed.", "A bee swarms in the hive, the HIVE.", "Bees and hives."]

    assert gists(passages) == ["bees swarmed", "HIVE", ""]


def test_a_model_in_a_folder_is_used_and_other_settings_give_another_key(embedder, tmp_path):
    graph, tokenizer = model_files(Settings().embedder)
    (tmp_path / "model.onnx").symlink_to(graph)
    (tmp_path / "tokenizer.json").symlink_to(tokenizer)

    from_folder = embedding.load(Settings(embedder=str(tmp_path)))
    prefixed = embedding.load(Settings(embedder=str(tmp_path), embedder_passage_prefix="passage: "))

    assert np.array_equal(from_folder.query("bees").pooled, embedder.query("bees").pooled)
    assert from_folder.key != prefixed.key


async def test_changing_the_model_embeds_again_and_an_outage_loses_nothing(own_stack, model):
    with own_stack() as stack:
        async with await stack.connect() as memlane:
            await memlane.record("t", turns("I keep bees.", "The invoice is overdue."))
        await stack.settled()
    stack.environment["OPENAI_API_KEY"] = "unused"
    stack.set(embedder="litellm:openai/words", embedder_api_base=model.url)
    stack.up()

    assert (await stack.settled()).hot_turns == 2
    assert "I keep bees." in [text for request in model.requests for text in request["input"]]
    async with await stack.connect() as memlane:
        assert (await memlane.recall("invoice", wait=25)).complete

        model.embedding_status = 500
        await memlane.record("u", turns("The kiln cracked."))
        found = await memlane.recall("kiln", limit=1, wait=0)
        assert (ids(found), found.complete) == (["1"], False)
        assert (await memlane.remember("The kiln needs repair")).status == "active"

        async def problems():
            return (await memlane.status()).problems

        assert "embedder" in (await eventually(problems))[0]
        model.embedding_status = 200
        assert (await stack.settled()).hot_turns == 3
        assert (await memlane.recall("kiln", wait=25)).complete


def test_the_query_table_stands_in_for_the_default_model(embedder):
    table = query_table.load(embedder)
    queries = ["Did Ottoline fix the church roof?", "my favourite kind of tea", "build 4417 fails"]
    by_table = unit(np.array([table.query(query).pooled for query in queries]))
    by_model = unit(np.array([embedder.query(query).pooled for query in queries]))

    assert np.array_equal(by_table @ by_model.T > 0.7, np.eye(3))
    for query in ("bees", "a " * query_table.MOST_TOKENS, "北京 🐝"):
        found = table.query(query)
        assert np.array_equal(found.starts, embedder.query(query).starts)
        assert np.isfinite(found.pooled).all() and np.isfinite(found.tokens).all()
    for query in ("What are my phobias?", "Long. " * 700, "", "\x00"):
        assert table.query(query) is None


def test_a_query_table_serves_only_the_settings_that_it_was_fitted_to():
    assert query_table.load(embedding.load(Settings(embedder_query_prefix="query: "))) is None


def test_the_model_gives_the_same_vectors_when_no_cache_can_be_written(
    embedder, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "file")

    unshared = embedding.load(Settings())

    for ours, theirs in zip(unshared.texts(TEXTS), embedder.texts(TEXTS), strict=True):
        assert np.array_equal(ours.vectors, theirs.vectors)
    assert query_table.load(unshared).query("bees") is not None
