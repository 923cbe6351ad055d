"""A scripted stand-in for a language model: an OpenAI-compatible server on loopback."""

import json
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "openai/scripted"


@dataclass
class Say:
    """One reply. `calls` are (tool name, arguments). A `status` other than 200 is an error."""

    text: str | None = None
    calls: list = field(default_factory=list)
    finish: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    chunk_delay: float = 0
    tokens: tuple = (100, 20)
    body: dict | None = None
    """Sent as it is, in place of a reply in OpenAI's form."""
    events: list | None = None
    """The same for a stream, whose events are named by their `type`."""


class ModelServer(ThreadingHTTPServer):
    """Answers from `script` in order, then by `answer(request)`. Either may give a plain string.

    Its embeddings are hashed bags of words.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {"model": MODEL, "model_api_base": self.url, "model_api_key": "unused"}
        self.reset()

    def reset(self):
        self.requests = []
        self.paths = []
        self.authorizations = []
        self.headers = []
        self.hung_up = 0
        self.script = deque()
        self.answer = lambda request: "OK."
        self.embedding_status = 200
        self.refuses = lambda texts: None
        self.streams = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""
        self.hung_up += 1


def _vector(text):
    vector = [0.001] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.strip(".,?!:").encode()) % 64] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _send(self, status, body, headers=None):
        encoded = json.dumps(body).encode()
        self.send_response(status)
        own = {"Content-Type": "application/json", "Content-Length": len(encoded)}
        for name, value in (own | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    def do_GET(self):
        model = {"id": "scripted", "object": "model", "created": 0, "owned_by": "tests"}
        self._send(200, {"object": "list", "data": [model]})

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/api/show"):  # litellm asks Ollama what a model can do.
            return self._send(200, {})
        server.requests.append(request)
        server.paths.append(self.path)
        server.headers.append(self.headers)
        server.authorizations.append(self.headers["Authorization"])
        if self.path.endswith("/embeddings"):
            return self._embed(request)
        say = server.script.popleft() if server.script else server.answer(request)
        say = Say(say) if isinstance(say, str) else say
        time.sleep(say.delay)
        if say.body is not None:
            return self._send(say.status, say.body, say.headers)
        if say.status != 200:
            error = {"message": say.text or "scripted failure", "type": "scripted", "code": None}
            return self._send(say.status, {"error": error}, say.headers)
        if say.events:
            return self._stream([f"{json.dumps(e)}\nevent: {e['type']}" for e in say.events], say)
        return self._complete(request, say)

    def _embed(self, request):
        if self.server.embedding_status != 200:
            return self._send(self.server.embedding_status, {"error": {"message": "away"}})
        if say := self.server.refuses(request["input"]):
            return self._send(say.status, {"error": {"message": say.text}})
        data = [
            {"object": "embedding", "index": index, "embedding": _vector(text)}
            for index, text in enumerate(request["input"])
        ]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return self._send(200, {"object": "list", "model": "x", "data": data, "usage": usage})

    def _complete(self, request, say):
        number = len(self.server.requests)
        calls = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                },
            }
            for index, (name, given) in enumerate(say.calls)
        ]
        finish = say.finish or ("tool_calls" if calls else "stop")
        usage = dict(zip(("prompt_tokens", "completion_tokens"), say.tokens, strict=True))
        usage["total_tokens"] = sum(say.tokens)
        frame = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
        if not (request.get("stream") and self.server.streams):
            message = {"role": "assistant", "content": say.text}
            message |= {"tool_calls": calls} if calls else {}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = frame | {"object": "chat.completion", "choices": [choice], "usage": usage}
            return self._send(200, body, say.headers)
        text = say.text or ""
        deltas = [{"role": "assistant", "content": text[:8]}]
        deltas += [{"content": text[start : start + 8]} for start in range(8, len(text), 8)]
        for index, call in enumerate(calls):
            given = call["function"]["arguments"]
            opening = call | {
                "index": index,
                "function": call["function"] | {"arguments": given[:5]},
            }
            rest = {"index": index, "function": {"arguments": given[5:]}}
            deltas += [{"tool_calls": [opening]}, {"tool_calls": [rest]}]
        chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        if request.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        frame["object"] = "chat.completion.chunk"
        return self._stream([*(json.dumps(frame | chunk) for chunk in chunks), "[DONE]"], say)

    def _stream(self, events, say):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = f"data: {event}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            time.sleep(say.chunk_delay)
        self.wfile.write(b"0\r\n\r\n")
