"""Each operation through each interface, on a space of three sizes: ./run bench interfaces

One space grows from size to size. A fifth of its turns come from the invented lives, so that it has
a profile. It has a memory for each hundred turns, and a user's space beside it for each thousand.
"""

import argparse
import asyncio
import itertools
import json
import random
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp

from bench import memories
from bench.gateway import first_token, process_ms, stdio
from bench.lives import LIVES
from bench.support import describe_machine, fresh_stack, percentile, timed
from memlane.tools import TOOLS
from memlane_schemas import subjects
from memlane_schemas.operations import OPERATIONS
from tests.support.gateway import new_key
from tests.support.histories import history, sentence
from tests.support.model_server import ModelServer

INTERFACES = ("Client", "NATS", "HTTP", "MCP", "CLI")
_USER, _SHARED, _THREAD = "user-0@example.com", "company", "thread-3"
_STATEMENT = "I keep two hives of bees on my roof in Tromsø."
chance = random.Random(7)
_lives = [json.loads(path.read_text("utf-8")) for path in sorted(LIVES.glob("*.json"))]
_QUESTIONS = [question["text"] for life in _lives for question in life["questions"]]
_SAID = [turn["text"] for life in _lives for turn in life["turns"] if turn["role"] == "user"]


@dataclass(frozen=True)
class Case:
    """A row of the table. Its label begins with the name of the operation or client method."""

    label: str
    fields: Callable[[], dict] = dict
    command: str | None = None
    """The command line that does the same. Fields are put into its words."""
    user: str | None = None
    every_space: bool = False
    after_a_write: bool = False

    @property
    def name(self):
        return self.label.split(",")[0]


def question(**more):
    return lambda: {"query": chance.choice(_QUESTIONS), **more}


def searches(name):
    def filtered(label, wanted):
        fields = question(filter=wanted)
        return Case(f"{name}, {label}", fields, f"{name} {{query}} --filter {{filter}}")

    return [
        Case(name, question(), f"{name} {{query}}"),
        Case(f"{name}, after a write", question(), after_a_write=True),
        filtered("by metadata", {"metadata": {"ticket": 3}}),
        filtered("by a tag on half", {"tags": ["mail"]}),
        Case(f"{name}, with also", question(also=[_SHARED]), f"{name} {{query}} --also {_SHARED}"),
        Case(f"{name}, for a user", question(), user=_USER),
        Case(f"{name}, explained", question(explain=True)),
    ]


def cases(ids):
    """`ids` are those of memories that exist."""
    hidden, fiction = itertools.cycle((True, False)), itertools.cycle((True, False))

    def one():
        return {"id": chance.choice(ids)}

    def edge():
        return dict(zip(("source", "target"), chance.sample(ids, 2), strict=True))

    def exchange():
        roles = ("user", "assistant")
        return {"messages": [{"role": role, "content": sentence(chance)} for role in roles]}

    def correction():
        return {"id": ids.pop(), "text": sentence(chance, 8)}

    def statement():
        return {"thread": "bees", "id": "1", "text": _STATEMENT, "hidden": next(hidden)}

    query = "SELECT role, count(*) FROM turns GROUP BY ALL"
    return [
        *searches("recall"),
        *searches("context"),
        Case("profile", dict, "profile"),
        Case("profile, after a write", after_a_write=True),
        Case("hide_statement", statement),
        Case(
            "mark_thread",
            lambda: {"thread": _THREAD, "fiction": next(fiction)},
            "mark {thread} real",
        ),
        Case("add", exchange),
        Case("add, for a user", exchange, user=_USER),
        Case("list_spaces", dict, "spaces", every_space=True),
        Case("list_spaces, of users", lambda: {"users": True}, "spaces --users", every_space=True),
        Case("remember", lambda: {"text": sentence(chance, 8)}, "remember {text}"),
        Case("correct", correction, "correct {id} {text}"),
        Case("list_memories", dict, "list"),
        Case("get_memory", one, "get {id}"),
        Case("history", one, "history {id}"),
        Case("link", edge, "link {source} about {target}"),
        Case("neighbours", one, "neighbours {id}"),
        Case("report_use", lambda: {"ids": chance.sample(ids, 3)}),
        Case("edit_block", lambda: {"name": "state", "text": "x"}, "block append {name} {text}"),
        Case("read_blocks", dict, "block show"),
        Case("list_threads", dict, "threads"),
        Case("read_thread", lambda: {"thread": _THREAD}, "thread {thread}"),
        Case("list_proposals", dict, "review --list"),
        Case("list_jobs", dict, "job list"),
        Case("preview_erasure", lambda: {"thread": _THREAD}),
        Case("status", dict, "status"),
        Case("sql", lambda: {"query": query}, "sql {query}"),
        Case("snapshot", dict, "snapshot"),
    ]


class Interfaces:
    """Each method that is named after an interface makes one request through it."""

    def __init__(self, stack, memlane, session, mcp):
        self.stack, self.memlane, self.session, self._mcp = stack, memlane, session, mcp

    def _addressed(self, case):
        if case.user:
            return self.memlane.for_user(case.user)
        return self.memlane.using(subjects.ALL if case.every_space else None)

    def _tool(self, case):
        return next((t.name for t in TOOLS.values() if t.operation.name == case.name), None)

    def offering(self, case):
        """Return the ways to make this request, by the name of the interface."""
        is_tool = self._tool(case) and not case.user and "explained" not in case.label
        in_nats = case.name in OPERATIONS
        ways = (self.client, in_nats and self.nats, self.http, is_tool and self.mcp)
        ways += (case.command and self.cli,)
        return {name: way for name, way in zip(INTERFACES, ways, strict=True) if way}

    async def client(self, case, fields):
        await getattr(self._addressed(case), case.name)(**fields)

    async def nats(self, case, fields):
        subject = subjects.operation("owner", self._addressed(case).space, case.name)
        reply = await self.memlane.connection.request(subject, json.dumps(fields).encode(), 60)
        assert not reply.headers, reply.headers

    async def http(self, case, fields):
        place = "user" if case.user else f"spaces/{self._addressed(case).space}"
        name = "messages" if case.name == "add" else case.name
        url = f"{self.stack.home.access().http_url}/v1/{place}/{name}"
        headers = {"X-Memlane-User": case.user} if case.user else {}
        async with self.session.post(url, json=fields, headers=headers) as reply:
            await reply.read()

    async def mcp(self, case, fields):
        reply = await self._mcp.call_tool(self._tool(case), fields)
        assert not reply.is_error, reply

    async def cli(self, case, fields):
        written = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()}
        await self.run(*(word.format(**written) for word in case.command.split()))

    async def run(self, *words):
        await asyncio.to_thread(self.stack.run, *words)


async def write_a_turn(memlane):
    await memlane.record("live", [{"id": uuid.uuid4().hex, "role": "user", "text": _said()}])
    await asyncio.sleep(0.05)  # The turn is embedded while a person reads the answer.


def _said():
    return chance.choice(_SAID)


async def time_case(interfaces, case, count):
    """Yield each interface with its median time. Only the first way needs warming up."""
    ways = interfaces.offering(case)
    await ways["Client"](case, case.fields())
    for name, ask in ways.items():
        is_slow = name == "CLI" or (case.name in OPERATIONS and OPERATIONS[case.name].slow)
        times = []
        for _ in range(min(count, 3) if is_slow else count):
            if case.after_a_write:
                await write_a_turn(interfaces.memlane)
            times.append(await timed(ask(case, case.fields())))
        yield name, percentile(times, 0.5)


async def others(interfaces, model, count):
    """Return the median times of what only one interface offers."""
    stack, memlane, session = interfaces.stack, interfaces.memlane, interfaces.session
    times = defaultdict(list)
    for _ in range(count):
        prompt = chance.choice(_QUESTIONS)
        said = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
        event = json.dumps(said | {"session_id": "1", "cwd": "/a"}).encode()
        took, _ = process_ms(stack.command("hook"), stack.environment, event)
        times["The hook, on a prompt"].append(took)
        asked = ("scripted", [{"role": "user", "content": prompt}])
        through = await first_token(session, f"{stack.home.access().http_url}/v1", *asked)
        direct = await first_token(session, model.url, *asked)
        times["The proxy, added to the first token"].append(through - direct)
        await asyncio.sleep(0.1)
    for undo in ([], ["--undo"]):
        times["`memlane hide`"].append(await timed(interfaces.run("hide", _STATEMENT, *undo)))
    for _ in range(min(count, 3)):
        await memlane.for_user(user := uuid.uuid4().hex).add(_said())
        times["The client's `erase_user`"].append(await timed(memlane.erase_user(user)))
    return {label: percentile(each, 0.5) for label, each in times.items()}


async def grow(memlane, size, turns):
    """Take the space from `size` to `turns`."""
    for number, (thread, said) in enumerate(history(turns, distinct=500)):
        if number * 50 >= size:
            labels = {"metadata": {"ticket": number % 20}, "tags": ["mail"] * (number % 2)}
            for turn in said[::2][:10]:
                turn["text"] = _said()
            await memlane.record(thread, [turn | labels for turn in said])
    await memories.load(memlane, (turns - size) // 100 + 100, first=size)
    for number in range(size // 1000, max(turns // 1000, 1)):
        await memlane.for_user(f"user-{number}@example.com").add(_said())


async def measure(stack, model, options):
    figures, notes = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    async with await stack.connect() as memlane:
        await memlane.record("bees", [{"id": "1", "role": "user", "text": _STATEMENT}])
        await memlane.using(_SHARED).configure(shared=True)
        await memlane.using(_SHARED).add([{"role": "user", "content": t} for t in _SAID[:100]])
        keys = [await new_key(memlane, "owner", space) for space in (None, "default")]
        async with (
            _session(keys[0]) as of_all_spaces,
            _session(keys[1]) as of_one_space,
            stdio(stack) as mcp,
        ):
            for size, turns in itertools.pairwise([0, *options.turns]):
                await grow(memlane, size, turns)
                await stack.settled(seconds=600)
                found = await others(
                    Interfaces(stack, memlane, of_one_space, mcp), model, options.count
                )
                for label, took in found.items():
                    notes[label].append(took)
                listed = (await memlane.list_memories(limit=1000)).memories
                interfaces = Interfaces(stack, memlane, of_all_spaces, mcp)
                for case in cases([memory.id for memory in listed]):
                    if not options.only or case.name in options.only:
                        async for name, took in time_case(interfaces, case, options.count):
                            figures[case.label][name].append(took)
    return figures, notes


def _session(key):
    return aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}, raise_for_status=True)


def _cell(times):
    return " / ".join(f"{ms:.{ms < 10:d}f}" for ms in times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--count", type=int, default=11, help="calls for each figure; at most 15")
    parser.add_argument("--only", nargs="+", metavar="OPERATION")
    options = parser.parse_args()
    print(describe_machine())
    with ModelServer() as model, fresh_stack(**model.settings) as stack:
        figures, notes = asyncio.run(measure(stack, model, options))
    print(f"\nMedian ms at {' / '.join(f'{turns:,}' for turns in options.turns)} turns\n")
    print(f"| Operation | {' | '.join(INTERFACES)} |\n|{' --- |' * (len(INTERFACES) + 1)}")
    for label, times in figures.items():
        name, comma, rest = label.partition(",")
        print(f"| `{name}`{comma}{rest} | {' | '.join(_cell(times[way]) for way in INTERFACES)} |")
    for label, times in notes.items():
        print(f"\n{label}: {_cell(times)} ms.")


if __name__ == "__main__":
    main()
