"""Each operation through each interface, on spaces of three sizes: ./run bench interfaces"""

import argparse
import asyncio
import json
import random

import aiohttp

from bench import memories
from bench.gateway import first_token, process_ms, stdio
from bench.support import describe_machine, fill, fresh_stack, percentile, timed
from memlane.tools import TOOLS
from memlane_schemas.operations import OPERATIONS
from tests.support.gateway import new_key
from tests.support.histories import sentence
from tests.support.model_server import ModelServer

INTERFACES = ("Client", "NATS", "HTTP", "MCP", "CLI")
chance = random.Random(7)


def requests(ids):
    """By operation: a new request, and the command line that gives the same."""

    def one():
        return chance.choice(ids)

    def words():
        return sentence(chance, 8)

    def edge():
        return dict(zip(("source", "target"), chance.sample(ids, 2), strict=True))

    query = "SELECT role, count(*) FROM turns GROUP BY ALL"
    return {
        "recall": (lambda: {"query": words()}, "recall {query}"),
        "context": (lambda: {"query": words()}, "context {query}"),
        "remember": (lambda: {"text": words()}, "remember {text}"),
        "list_memories": (dict, "list"),
        "get_memory": (lambda: {"id": one()}, "get {id}"),
        "history": (lambda: {"id": one()}, "history {id}"),
        "link": (edge, "link {source} about {target}"),
        "neighbours": (lambda: {"id": one()}, "neighbours {id}"),
        "report_use": (lambda: {"ids": chance.sample(ids, 3)}, None),
        "edit_block": (lambda: {"name": "state", "text": "x"}, "block append {name} {text}"),
        "read_blocks": (dict, "block show"),
        "list_threads": (dict, "threads"),
        "read_thread": (lambda: {"thread": "thread-3"}, "thread {thread}"),
        "list_proposals": (dict, "review --list"),
        "list_jobs": (dict, "job list"),
        "preview_erasure": (lambda: {"thread": "thread-3"}, None),
        "status": (dict, "status"),
        "sql": (lambda: {"query": query}, "sql {query}"),
        "snapshot": (dict, "snapshot"),
    }


async def median(count, work):
    await work()
    return percentile([await timed(work()) for _ in range(count)], 0.5)


def ways(name, written, stack, memlane, session, mcp):
    """How each interface makes the request; None where it does not offer it."""
    tool = next((tool.name for tool in TOOLS.values() if tool.operation.name == name), None)

    async def nats(fields):
        subject = f"memlane.owner.default.{name}"
        assert not (
            await memlane.connection.request(subject, json.dumps(fields).encode(), 60)
        ).headers

    async def http(fields):
        url = f"{stack.home.access().http_url}/v1/spaces/default/{name}"
        async with session.post(url, json=fields) as reply:
            await reply.read()

    async def over_mcp(fields):
        assert not (await mcp.call_tool(tool, fields)).is_error

    def cli(fields):
        return asyncio.to_thread(stack.run, *(word.format(**fields) for word in written.split()))

    def client(fields):
        return memlane.call_with(OPERATIONS[name], fields)

    return client, nats, http, tool and over_mcp, written and cli


async def around_a_chat(stack, session, model):
    def event():
        said = {"hook_event_name": "UserPromptSubmit", "prompt": sentence(chance, 8)}
        return json.dumps(said | {"session_id": "1", "cwd": "/a"}).encode()

    hook = [process_ms(stack.command("hook"), stack.environment, event())[0] for _ in range(9)]
    added = []
    for _ in range(21):
        asked = ("scripted", [{"role": "user", "content": sentence(chance, 8)}])
        through = await first_token(session, f"{stack.home.access().http_url}/v1", *asked)
        added.append(through - await first_token(session, model.url, *asked))
        await asyncio.sleep(0.1)
    return {"The hook, on a prompt": hook, "The proxy, added to the first token": added}


async def measure(stack, model, turns, figures):
    async with await stack.connect() as memlane:
        await fill(memlane, turns, distinct=min(turns, 5000))
        await memories.load(memlane, turns // 100 + 20)
        await stack.settled(seconds=600)
        ids = [memory.id for memory in (await memlane.list_memories(limit=1000)).memories]
        headers = {"Authorization": f"Bearer {await new_key(memlane, 'owner', 'default')}"}
        async with (
            aiohttp.ClientSession(headers=headers, raise_for_status=True) as session,
            stdio(stack) as mcp,
        ):
            for label, times in (await around_a_chat(stack, session, model)).items():
                figures.setdefault((label, ""), []).append(percentile(times, 0.5))
            for name, (fresh, written) in requests(ids).items():
                made = ways(name, written, stack, memlane, session, mcp)
                for interface, ask in zip(INTERFACES, made, strict=True):
                    count = 3 if interface == "CLI" or OPERATIONS[name].slow else 21
                    if ask:
                        took = await median(count, lambda: ask(fresh()))  # noqa: B023
                        figures.setdefault((name, interface), []).append(took)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[1000, 10_000, 100_000])
    sizes, figures = parser.parse_args().turns, {}
    print(describe_machine())
    for turns in sizes:
        with ModelServer() as model, fresh_stack(**model.settings) as stack:
            asyncio.run(measure(stack, model, turns, figures))

    def cell(*key):
        return " / ".join(f"{ms:.{ms < 10:d}f}" for ms in figures.get(key, ()))

    print(f"\nMedian ms at {' / '.join(f'{turns:,}' for turns in sizes)} turns\n")
    print(f"| Operation | {' | '.join(INTERFACES)} |\n|{' --- |' * (len(INTERFACES) + 1)}")
    for name in requests([]):
        print(f"| `{name}` | {' | '.join(cell(name, interface) for interface in INTERFACES)} |")
    for label, interface in figures:
        if not interface:
            print(f"\n{label}: {cell(label, '')} ms.")


if __name__ == "__main__":
    main()
