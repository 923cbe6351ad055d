"""What an agent's credentials reach, as the server enforces it."""

import asyncio
import json
from urllib.parse import urlsplit

import nats
import pytest

from memlane import Forbidden, Memlane
from tests.support.stack import eventually
from tests.support.turns import event, ids, turns

SPACE = "roles"


@pytest.fixture(scope="module")
def agent_url(stack):
    return stack.run("url", "--role", "agent", "--space", SPACE).stdout.strip()


@pytest.fixture
async def bare(agent_url):
    refusals = []

    async def note(error):
        refusals.append(str(error).lower())

    prefix = f"_INBOX.{urlsplit(agent_url).username}"
    connection = await nats.connect(agent_url, inbox_prefix=prefix, error_cb=note)
    connection.refusals = refusals
    yield connection
    await connection.close()


async def test_an_agent_publishes_turns_and_calls_operations_in_its_space(agent_url):
    async with await Memlane.connect(agent_url) as memlane:
        await memlane.record("t", turns("The kiln fires on Tuesday."))

        assert (memlane.space, memlane.role) == (SPACE, "agent")
        assert ids(await memlane.recall("kiln", limit=1)) == ["1"]
    with pytest.raises(Forbidden):
        await Memlane.connect(agent_url, space="other")


@pytest.mark.parametrize(
    "subject",
    [
        "memlane.api.other.recall",
        "memlane.log.other.turns",
        f"memlane.owner.{SPACE}.configure",
        f"memlane.log.{SPACE}.changes.committed",
        f"memlane.log.{SPACE}.turns.restated",
        f"memlane.internal.shard.0.owner.{SPACE}.configure",
        "$JS.API.STREAM.INFO.MEMLANE",
        "$SRV.STATS",
    ],
)
async def test_the_server_refuses_an_agent_any_other_subject(bare, subject):
    await bare.publish(subject, b"{}")

    await eventually(lambda: any(subject.lower() in refusal for refusal in bare.refusals))


@pytest.mark.parametrize("subject", ["_INBOX.>", "_INBOX.owner.>", "memlane.log.>"])
async def test_an_agent_cannot_listen_to_others(bare, subject):
    await bare.subscribe(subject)

    await eventually(lambda: any("subscription" in refusal for refusal in bare.refusals))


@pytest.mark.parametrize("name", ["approve", "configure", "sql", "snapshot"])
async def test_owner_operations_are_refused_on_the_agents_subject(bare, name):
    reply = await bare.request(f"memlane.api.{SPACE}.{name}", b'{"role": "owner"}', 20)

    assert reply.headers["Nats-Service-Error-Code"] == "403"


async def test_a_commit_on_the_turns_subject_is_set_aside(bare, stack):
    change = {"type": "memory.asserted.v1", "memory": {"id": "x", "author": "owner", "text": "Hi"}}
    commit = {"author": "owner", "role": "owner", "changes": [change]}
    misplaced = {"id": "1", "source": "x", "type": "memlane.changes.committed.v1", "data": commit}

    await bare.jetstream().publish(f"memlane.log.{SPACE}.turns", json.dumps(misplaced).encode())

    status = await stack.settled(SPACE)
    assert (status.memories, status.set_aside) == (0, 1)


async def test_a_reply_subject_cannot_make_a_worker_or_the_server_act_for_an_agent(bare, stack):
    async with await stack.connect("roles-target") as target:
        heard = await target.connection.subscribe("memlane.elsewhere")
        kept = await target.record("t", turns("Kept."))

        await bare.publish(f"memlane.api.{SPACE}.describe", b"{}", reply="memlane.elsewhere")
        # The server itself acknowledges a publish, on whatever subject is named.
        for reply in ("$JS.API.STREAM.MSG.DELETE.MEMLANE", "memlane.log.roles-target.turns"):
            await bare.publish(f"memlane.log.{SPACE}.turns", event("r", turns("x")), reply=reply)
        last = await bare.jetstream().publish(f"memlane.log.{SPACE}.turns", event("r", turns("x")))
        await bare.request(f"memlane.api.{SPACE}.describe", b"{}", 20)
        await asyncio.sleep(0.2)

        assert heard.pending_msgs == 0
        assert (await stack.settled("roles-target")).set_aside == 0
        for sequence in range(kept, last.seq):
            assert await target.connection.jsm().get_msg("MEMLANE", sequence)


async def test_two_spaces_that_use_one_message_id_both_keep_their_turns(owner):
    for space, pause in ((owner.space, 0), (f"{owner.space}-b", 1.5)):
        await asyncio.sleep(pause)  # The server forgets an id within a second.
        await owner.connection.jetstream().publish(
            f"memlane.log.{space}.turns", event("t", turns("Kept.")), headers={"Nats-Msg-Id": "1"}
        )

        assert (await owner.using(space).describe()).turns == 1
