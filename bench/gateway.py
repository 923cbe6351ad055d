"""Times each way in: HTTP, MCP, the chat proxy and the hook, each beside what it stands on."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
from functools import partial

import aiohttp
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bench.support import Results, fill, fresh_stack, percentile, resident_mb, spread, timed
from tests.support.gateway import new_key
from tests.support.histories import sentence
from tests.support.model_server import ModelServer

chance = random.Random(1)
# People read an answer before they write again, and that is when it is embedded.
PAUSE = 0.1


async def repeat(count, work):
    await work()
    return [await timed(work()) for _ in range(count)]


def stdio(stack):
    command, *arguments = stack.command("mcp")
    return Client(StdioServerParameters(command=command, args=arguments, env=stack.environment))


async def handshake(stack, until_answered=False):
    started = time.perf_counter()
    async with stdio(stack) as client:
        await client.list_tools()
        shaken = time.perf_counter() - started
        if until_answered:
            assert not (await client.call_tool("recall", {"query": "garden"})).is_error
        return shaken, time.perf_counter() - started


async def operations(results, stack, memlane, session, key, count):
    url = stack.home.access().http_url

    async def over_http():
        body = {"query": sentence(chance, 8)}
        async with session.post(f"{url}/v1/spaces/default/recall", json=body) as reply:
            await reply.read()

    async def over_mcp(client):
        assert not (await client.call_tool("recall", {"query": sentence(chance, 8)})).is_error

    over_nats = await repeat(count, lambda: memlane.recall(sentence(chance, 8)))
    results.add("Recall over NATS", spread(over_nats))
    results.add("Recall over HTTP", spread(await repeat(count, over_http)))
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as remote,
        stdio(stack) as local,
    ):
        for name, client in (("stdio", local), ("HTTP", remote)):
            times = await repeat(count, partial(over_mcp, client))
            results.add(f"Recall over MCP, {name}", spread(times))


async def first_token(session, url, name, messages):
    body = json.dumps({"model": name, "messages": messages, "stream": True})
    started = time.perf_counter()
    async with session.post(f"{url}/chat/completions", data=body) as reply:
        await reply.content.readany()
        first = (time.perf_counter() - started) * 1000
        await reply.read()
        assert reply.headers.get("X-Memlane-Memory") != "unavailable"
    return first


async def proxy(results, stack, model, session, count):
    url = f"{stack.home.access().http_url}/v1"
    model.answer = lambda _: sentence(chance)
    for label, name, depth, pause in (
        ("3 messages", "scripted", 1, PAUSE),
        ("3 messages, back to back", "scripted", 1, 0),
        ("201 messages", "scripted", 100, PAUSE),
        ("3 messages, translated by litellm", "deepseek/other", 1, PAUSE),
    ):
        roles = ["user", "assistant"] * depth
        earlier = [{"role": role, "content": sentence(chance, 100)} for role in roles]
        added = []
        for _ in range(count + 1):
            messages = [*earlier, {"role": "user", "content": sentence(chance)}]
            direct = await first_token(session, model.url, name, messages)
            added.append(await first_token(session, url, name, messages) - direct)
            await asyncio.sleep(pause)
        results.add(f"Added to the first token, {label}", spread(added[1:]), "p50 under 15 ms")


def process_ms(command, environment, sent=b""):
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, input=sent, capture_output=True, check=True)
    return (time.perf_counter() - started) * 1000, done.stderr


def hook(results, stack, count, state, names=("SessionStart", "UserPromptSubmit", "Stop")):
    target = "under 150 ms" if state == "up" else "under 7 s"
    for name in names:
        times = []
        for _ in range(count):
            said = dict.fromkeys(("prompt", "last_assistant_message"), sentence(chance))
            event = json.dumps({"hook_event_name": name, "session_id": "1", "cwd": "/a", **said})
            took, complaint = process_ms(stack.command("hook"), stack.environment, event.encode())
            assert not complaint, complaint
            times.append(took)
        results.add(f"Hook, {name}, stack {state}", spread(times), target)


async def measure(stack, model, turns, count):
    results = Results()
    results.add("Gateway, idle", f"{resident_mb(stack.processes('gateway')):.0f} MB")
    async with await stack.connect() as memlane:
        await fill(memlane, turns, distinct=min(turns, 2000))
        await stack.settled(seconds=3600)
        key = await new_key(memlane, "agent", "default")
        headers = {"Authorization": f"Bearer {key}"}
        async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
            await operations(results, stack, memlane, session, key, 4 * count)
            await proxy(results, stack, model, session, count)
    results.add(
        "Gateway, with MCP and litellm loaded", f"{resident_mb(stack.processes('gateway')):.0f} MB"
    )
    bare = [process_ms([sys.executable, "-c", ""], stack.environment)[0] for _ in range(count)]
    results.add("Starting Python alone", f"p50 {percentile(bare, 0.5):.1f} ms")
    hook(results, stack, count // 2, "up")
    results.add("MCP handshake", f"{(await handshake(stack))[0]:.2f} s", "under 2 s")
    stack.down()
    hook(results, stack, 1, "down", ["SessionStart"])
    stack.down()
    shaken, answered = await handshake(stack, until_answered=True)
    measured = f"{shaken:.2f} s; first answer at {answered:.1f} s"
    results.add("MCP handshake, starting the stack", measured, "under 2 s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000, help="in the space")
    parser.add_argument("--count", type=int, default=60, help="chats for each figure; at least 4")
    options = parser.parse_args()
    with ModelServer() as model:
        os.environ.update(DEEPSEEK_API_BASE=model.url, DEEPSEEK_API_KEY="unused")
        with fresh_stack(**model.settings, proxy_models="deepseek/other") as stack:
            asyncio.run(measure(stack, model, options.turns, options.count))


if __name__ == "__main__":
    main()
