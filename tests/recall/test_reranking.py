"""With a local stand-in for the rerank model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.turns import ids, turns


class Reranking(BaseHTTPRequestHandler):
    """Likes what mentions goats. Fails, or keeps silent, when the query tells it to."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "late" in asked["query"]:
            self.server.finished.wait()
            return
        results = [
            {"index": index, "relevance_score": float("goats" in text)}
            for index, text in enumerate(asked["documents"])
        ]
        body = json.dumps({"id": "1", "results": results}).encode()
        self.send_response(500 if "broken" in asked["query"] else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def reranker():
    with ThreadingHTTPServer(("127.0.0.1", 0), Reranking) as server:
        server.finished = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.finished.set()
        server.shutdown()


async def test_a_reranker_changes_the_order_unless_it_fails_or_is_late(own_stack, reranker):
    settings = {"reranker": "hosted_vllm/any", "reranker_api_base": reranker, "rerank_seconds": 4}
    with own_stack(**settings) as stack:
        async with await stack.connect() as memlane:
            await memlane.record("t", turns("I keep bees and hens.", "I keep bees and goats."))
            await stack.settled()
            failed = [await memlane.recall(f"keep bees, hens {how}") for how in ("late", "broken")]
            found = await memlane.recall("keep bees, hens", limit=1, explain=True)

    assert [(ids(each), each.complete) for each in failed] == [(["1", "2"], False)] * 2
    assert (ids(found), found.complete) == (["2"], True)
    shares = {signal.name: signal.share for signal in found.hits[0].signals}
    assert shares["reranker"] > 0
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)
