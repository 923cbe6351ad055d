import asyncio
import json
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from memlane.tools import INSTRUCTIONS, TOOLS
from tests.support.gateway import new_key
from tests.support.turns import turns


def over_stdio(stack, *options, mode="auto", cwd="/"):
    command, *arguments = stack.command("mcp", *options)
    server = StdioServerParameters(command=command, args=arguments, env=stack.environment, cwd=cwd)
    return Client(server, mode=mode)


@asynccontextmanager
async def over_http(stack, key, mode="auto"):
    headers, url = {"Authorization": f"Bearer {key}"}, f"{stack.home.access().http_url}/mcp"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_tool_is_an_agents_and_has_a_plain_schema(tool):
    jsonschema.Draft202012Validator.check_schema(tool.schema)
    assert "agent" in tool.operation.roles
    assert set(tool.schema["required"]) <= tool.schema["properties"].keys()
    assert not any(word in json.dumps(tool.schema) for word in ("$ref", "anyOf"))
    assert max(len(tool.description), len(INSTRUCTIONS)) < 2000  # Claude Code cuts them there


async def test_three_agents_share_one_space_at_once(stack, owner, space):
    async with AsyncExitStack() as opened:
        clients = {
            "ash": over_stdio(stack, "--space", space, "--name", "ash"),
            "birch": over_http(stack, await new_key(owner, "agent", space, "birch")),
            "cedar": over_http(stack, await new_key(owner, "agent", space, "cedar"), "legacy"),
        }
        agents = {name: await opened.enter_async_context(each) for name, each in clients.items()}

        async def work(name, agent):
            for number in range(5):
                await call(agent, "remember", text=f"{name} checked shelf {number}.")
                await call(agent, "edit_block", name="state", text=f"{name}{number}")
            return (await call(agent, "remember", text="The depot shuts at six."))["id"]

        shared = await asyncio.gather(*(work(*pair) for pair in agents.items()))

        assert len(set(shared)) == 1
        for agent in agents.values():
            memories = (await call(agent, "list_memories"))["memories"]
            assert len(memories) == 16
            assert {memory["author"] for memory in memories} == agents.keys()
            [block] = (await call(agent, "read_blocks", name="state"))["blocks"]
            assert len(block["text"].split()) == 15
            assert agent.instructions == INSTRUCTIONS


async def test_tools_default_to_the_repository(stack, owner, space, tmp_path):
    for folder in ("a/shop/.git", "b/shop/.git"):
        (tmp_path / folder).mkdir(parents=True)
    await owner.remember("Filed by folder name.", project="shop")
    await owner.remember("The queue is Kafka.", project="shop", key="queue")

    async with over_stdio(stack, "--space", space, cwd=tmp_path / "a/shop") as agent:
        await call(agent, "remember", text="Ours alone.")
        await call(agent, "remember", text="Also ours.", project="shop")
        await call(agent, "remember", text="For everyone.", project="*")
        await call(agent, "remember", text="The queue is NATS.", key="queue")
        assert 'project: "*"' in agent.instructions
    async with over_stdio(stack, "--space", space, cwd=tmp_path / "b/shop") as agent:
        own, everything = [await call(agent, "list_memories", project=it) for it in ("", "*")]

    texts = [each["text"] for each in own["memories"]]
    assert texts == ["The queue is NATS.", "For everyone.", "Filed by folder name."]
    assert everything["total"] == 5


async def test_arguments_are_read_as_models_send_them(stack, owner, space):
    async with over_http(stack, await new_key(owner, "agent", space)) as agent:
        await call(agent, "remember", text="Mira keeps bees.", tags='["Hobby", "garden"]')
        found = await call(agent, "recall", query="bees", types=[], kind="", project="")
        assert found["hits"] and await call(agent, "recall", query="bees", types="memory") == found
        assert (await call(agent, "list_memories", tag="hobby"))["total"] == 1
        when = {"at": "2099-02-01T09:00:00", "timezone": "America/New_York"}
        await call(agent, "set_reminder", text="Call the vet.", **when)

    assert "2099-02-01T14:00" in (await owner.list_jobs()).model_dump_json().replace(
        "09:00:00-05:00", "14:00"
    )


async def test_half_an_emoji_is_not_refused(stack, owner, space):
    def message(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    def remember(text):
        return message(2, "tools/call", name="remember", arguments={"text": text})

    about = {"name": "t", "version": "1"}
    hello = message(
        1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = stack.command("mcp", "--space", space)
    with subprocess.Popen(command, env=stack.environment, **pipes) as server:
        for line in (hello, remember("Half \ud83d, whole 🐝, written \\ud83d.")):
            print(line, file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
    headers = {
        "Authorization": f"Bearer {await new_key(owner, 'agent', space)}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        await http.post(f"{stack.home.access().http_url}/mcp", content=remember("Cut \udc1d"))

    texts = [memory.text for memory in (await owner.list_memories()).memories]
    assert texts == ["Cut \ufffd", "Half \ufffd, whole 🐝, written \\ud83d."]


async def test_every_tool_does_its_work(stack, owner, space):
    await owner.record("t", turns("Filler about nothing. " * 2000 + "The kiln fires on Fridays."))
    async with over_http(stack, await new_key(owner, "agent", space)) as agent:
        listed = {tool.name: tool.annotations for tool in (await agent.list_tools()).tools}
        assert listed.keys() == TOOLS.keys()
        assert listed["recall"].read_only_hint and listed["retract"].destructive_hint

        old = (await call(agent, "remember", text="Ada lives in Oslo.", project=None))["id"]
        new = (await call(agent, "correct", supersedes=old, text="Ada lives in Bergen."))["id"]
        assert [each["id"] for each in (await call(agent, "history", id=new))["memories"]] == [
            old,
            new,
        ]

        leave = await call(agent, "remember", text="On leave.", valid_from="2020-01-01T00:00Z")
        ended = await call(agent, "correct", supersedes=leave["id"], valid_to="2021-01-01T00:00Z")
        versions = (await call(agent, "history", id=ended["id"]))["memories"]
        assert (versions[-1]["text"], versions[-1]["valid_to"][:4]) == ("On leave.", "2021")

        ada = (await call(agent, "remember", text="Ada", kind="person"))["id"]
        await call(agent, "link", source=new, target=ada)
        assert new in {each["id"] for each in (await call(agent, "neighbours", id=ada))["memories"]}

        await call(agent, "retract", id=new, reason="A mix-up.")
        assert "Bergen" not in str(await call(agent, "recall", query="Where does Ada live?"))
        turns_only = {"role": "user", "thread": "", "tags": []}
        [hit] = (await call(agent, "recall", query="kiln", filter=turns_only))["hits"]
        assert len(hit["text"]) < 2100

        job = await call(agent, "set_reminder", text="Water the fern.", at="2999-01-01T09:00:00Z")
        assert [each["id"] for each in (await call(agent, "list_reminders"))["jobs"]] == [job["id"]]
        await call(agent, "cancel_reminder", id=job["id"])
        assert "jobs" not in await call(agent, "list_reminders")

        for name, arguments, cause in [
            ("remember", {"text": "Use Postgres.", "kind": "decision"}, "rationale"),
            ("remember", {"text": "Mine.", "author": "owner"}, "author"),
            ("correct", {"text": "No id."}, "supersedes"),
        ]:
            refused = await agent.call_tool(name, arguments)
            assert refused.is_error and refused.content[0].text.startswith(cause)


async def test_under_review_even_an_owners_key_only_proposes(stack, owner, space):
    await owner.configure(policy="review")
    async with over_http(stack, await new_key(owner, "owner", space)) as agent:
        proposed = await call(agent, "remember", text="Ada is vegetarian.")

    assert proposed["status"] == "pending"
    assert "memlane review" in proposed["note"]
    assert (await owner.list_memories()).total == 0


async def test_the_stdio_server_shakes_hands_first_and_then_starts_the_stack(own_stack):
    stack = own_stack()
    async with over_stdio(stack, mode="legacy") as agent:
        assert agent.instructions == INSTRUCTIONS
        assert (await call(agent, "remember", text="It started."))["status"] == "active"

    assert stack.json("recall", "started")["hits"][0]["author"] == "mcp"
