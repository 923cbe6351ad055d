"""A stand-in for hosted models that speaks four streaming protocols and follows a script."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    arguments: dict | str
    namespace: str | None = None


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _anthropic(parts):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, part in enumerate(parts):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": _id("toolu"), "name": part.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if isinstance(parts[-1], Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(parts):
    response = {"id": _id("resp")}
    yield {"type": "response.created", "response": response}
    for part in parts:
        if not isinstance(part, Call):
            content = [{"type": "output_text", "text": part}]
            item = {"type": "message", "role": "assistant", "id": _id("msg"), "content": content}
        elif isinstance(part.arguments, str):
            item = {"type": "custom_tool_call", "input": part.arguments}
        else:
            item = {"type": "function_call", "arguments": json.dumps(part.arguments)}
        if isinstance(part, Call):
            item |= {"call_id": _id("call"), "name": part.name, "namespace": part.namespace}
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _gemini(parts):
    content = [
        {"functionCall": {"name": part.name, "args": part.arguments}}
        if isinstance(part, Call)
        else {"text": part}
        for part in parts
    ]
    yield {
        "candidates": [{"content": {"role": "model", "parts": content}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 15},
    }


def _chat(parts):
    chunk = {"id": _id("chat"), "object": "chat.completion.chunk", "model": "scripted"}
    for index, part in enumerate(parts):
        delta = {"role": "assistant", "content": part}
        if isinstance(part, Call):
            function = {"name": part.name, "arguments": json.dumps(part.arguments)}
            call = {"index": index, "id": _id("call"), "type": "function", "function": function}
            delta = {"tool_calls": [call]}
        yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    reason = "tool_calls" if isinstance(parts[-1], Call) else "stop"
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat,
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        stream = next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.end_headers()
        if not stream:
            self.wfile.write(b'{"input_tokens": 10, "totalTokens": 10}')
            return
        if (parts := self.server.reply_to(body)) is None:
            self.rfile.read()  # This returns when the program gives up the request.
            return
        for event in stream(parts):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


class ScriptedModel(ThreadingHTTPServer):
    """Each entry of `script` is one reply: a list of texts and calls, or None to keep silent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        # A request without tools asks for a title or the like, and is no part of the story.
        if not any(request.get("tools") or ()):
            return ["Untitled"]
        self.requests.append(request)
        return self.script.pop(0) if self.script else ["The script has run out."]
