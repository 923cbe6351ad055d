"""A remote embedder's limits, on a stand-in that refuses what real servers refuse."""

import threading

import numpy as np
import pytest

from memlane.errors import Unavailable
from memlane_core.config.settings import Settings
from memlane_core.index import embedding
from memlane_core.index.embedding import remote
from memlane_core.index.embedding.files import model_files
from tests.support.model_server import Say

TEXTS = [f"Sentence number {n} is here." for n in range(100)]


@pytest.fixture
def embedder(model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    given = {"embedder_api_base": model.url, "model_backoff": 0}
    return embedding.load(Settings(embedder="litellm:openai/words", **given))


@pytest.mark.parametrize(
    "refusal",
    [
        Say("input is too large to process. increase the physical batch size", status=500),
        Say("inputs must have less than 512 tokens", status=413),
        Say("invalid input", status=422),
    ],
)
def test_a_refused_text_is_shortened_and_holds_up_no_other(model, embedder, refusal):
    model.refuses = lambda texts: any(len(t) > 300 or "\0" in t for t in texts) and refusal

    *plain, long, _ = embedder.texts([*TEXTS[:5], "bees " * 150, "\0"])

    assert len({each.vectors.tobytes() for each in plain}) > 1
    assert np.argmax(long.vectors[0]) == np.argmax(embedder.query("bees").pooled)


def test_batches_shrink_to_what_the_server_takes(model, embedder):
    model.refuses = lambda texts: len(texts) > 10 and Say("batch size > maximum", status=413)

    assert len(embedder.texts(TEXTS)) == 100
    assert max(len(request["input"]) for request in model.requests) == 32


def test_a_server_that_refuses_everything_is_reported_with_its_reason(model, embedder):
    model.refuses = lambda texts: Say("Pooling type none is not supported.", status=400)

    with pytest.raises(Unavailable, match="Pooling type none"):
        embedder.texts(TEXTS)
    assert len(model.requests) == 2


def test_a_long_job_waits_out_a_rate_limit_and_sends_nothing_twice(model, embedder):
    failures = dict.fromkeys((2, 3, 4), Say("Slow down.", status=429))
    failures[6] = Say("The key has expired.", status=401)
    model.refuses = lambda texts: failures.get(len(model.requests))

    with pytest.raises(Unavailable, match="expired"):
        embedder.texts(TEXTS)
    embedder.texts(TEXTS)

    assert [request["input"][0] for request in model.requests] == [
        TEXTS[first] for first in (0, 32, 32, 32, 32, 64, 64, 96)
    ]


def test_a_query_does_not_wait_for_a_cold_model_nor_hang_up_on_it(model, embedder, monkeypatch):
    embedder.query("warm")
    monkeypatch.setattr(remote, "_QUERY_SECONDS", 0.5)
    loaded = threading.Event()
    model.refuses = lambda texts: not loaded.wait(60) and Say("It never loaded.", status=500)

    with pytest.raises(Unavailable, match="did not answer"):
        embedder.query("bees")
    loaded.set()
    embedder._queries.shutdown()

    assert (len(model.requests), model.hung_up) == (2, 0)


def test_weights_kept_beside_the_graph_are_fetched_with_it(tmp_path, monkeypatch):
    def download(name, file):
        (path := tmp_path / file).parent.mkdir(exist_ok=True)
        path.write_bytes(b"location\x12\x19model_quantized.onnx_data")
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)

    graph, _ = model_files("someone/large-model")

    assert graph.with_name("model_quantized.onnx_data").is_file()
