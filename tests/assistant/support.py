"""What the assistant's stories share."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.model_server import ModelServer, Say
from tests.support.stack import Stack, eventually


@dataclass
class World:
    stack: Stack
    model: ModelServer
    folder: Path


@contextmanager
def world_in(folder, workers=(), servers=None, **settings):
    with ModelServer() as model:
        only = ("ingest", "recall", "assistant", *workers)
        stack = Stack(folder / "home", only, **model.settings, **settings)
        if servers:
            stack.home.create()
            (stack.home.path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        with stack:
            yield World(stack, model, folder)


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


def prompt(request):
    return "\n".join(message.get("content") or "" for message in request["messages"])


def last(request):
    return request["messages"][-1]["content"]


async def said(memlane, thread, words):
    """Wait for a turn that holds these words."""

    async def found():
        if thread not in [each.thread for each in (await memlane.list_threads()).threads]:
            return None
        turns = (await memlane.read_thread(thread, limit=500)).turns
        return next((turn for turn in turns if words in turn.text), None)

    return await eventually(found)
