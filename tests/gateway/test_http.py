import asyncio
import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from memlane_core.transport.keys import Grant, Keys
from memlane_gateway.auth import (
    PAGE_HEADER,
    Authenticator,
    RateLimit,
    TooManyRequests,
    Unauthorised,
)
from memlane_gateway.replies import BODY_BYTES
from memlane_schemas.operations import OPERATIONS
from tests.support.gateway import events, http, new_key
from tests.support.remains import holding
from tests.support.transfer import said
from tests.support.turns import turns

PAGE = {PAGE_HEADER: "1"}


@pytest.fixture
async def as_agent(stack, owner, space):
    async with http(stack, await new_key(owner, "agent", space, "scribe")) as client:
        yield client


@pytest.fixture
async def as_owner(stack, owner, space):
    async with http(stack, await new_key(owner, "owner", space)) as client:
        yield client


async def test_turns_and_memories_posted_are_recalled(as_agent, space):
    base = f"/v1/spaces/{space}"
    posted = await as_agent.post(f"{base}/turns", json={"thread": "t", "turns": turns("I row.")})
    await as_agent.post(f"{base}/remember", json={"text": "Ada rows on Sundays."})

    found = (await as_agent.post(f"{base}/recall", json={"query": "row", "wait": 20})).json()

    assert found["position"] > posted.json()["position"] > 0
    assert {(hit["text"], hit["author"]) for hit in found["hits"]} == {
        ("I row.", None),
        ("Ada rows on Sundays.", "scribe"),
    }


async def test_every_operation_is_documented_and_needs_the_right_key(stack, as_agent, space):
    async with http(stack) as anyone:
        paths = (await anyone.get("/openapi.json")).json()["paths"]
        for name, operation in OPERATIONS.items():
            assert f"/v1/spaces/{{space}}/{name}" in paths
            assert (await anyone.post(f"/v1/spaces/{space}/{name}")).status_code == 401
            own = await as_agent.post(f"/v1/spaces/{space}/{name}", json={"unknown": 1})
            assert own.status_code == (400 if "agent" in operation.roles else 403), name
        for path in ("/metrics", "/v1/models", "/v1/spaces", f"/v1/spaces/{space}/events"):
            assert (await anyone.get(path)).status_code == 401
        for path in ("/mcp", "/v1/chat/completions", f"/v1/spaces/{space}/import?name=a"):
            assert (await anyone.post(path)).status_code == 401
        assert (await anyone.get("/health")).status_code == 200
        assert (await anyone.get("/")).status_code == 200


@pytest.mark.parametrize("other", ["default", "ALL", "*", "a.b"])
async def test_a_key_reaches_its_own_space_alone(as_agent, as_owner, space, other):
    for client in (as_agent, as_owner):
        for name in ("recall", "turns", "status", "sql", "import?name=a"):
            assert (await client.post(f"/v1/spaces/{other}/{name}")).status_code == 403
        for path in (f"/v1/spaces/{other}/events", "/metrics", "/v1/workers"):
            assert (await client.get(path)).status_code == 403
        for path in ("/mcp", "/v1/chat/completions"):
            refused = await client.post(path, headers={"X-Memlane-Space": other})
            assert "space" in refused.json()["error"]["message"].lower()
        assert (await client.get("/v1/spaces")).json() == {"spaces": [space]}


async def test_an_agent_of_every_space_cannot_ask_for_all_at_once(stack, owner):
    async with http(stack, await new_key(owner, "agent", None)) as client:
        for path in ("/v1/spaces/ALL/events", "/v1/spaces", "/metrics"):
            assert (await client.get(path)).status_code == 403


async def test_a_key_is_stored_hashed_and_stops_working_when_revoked(stack, space):
    made = stack.json("key", "create", "--role", "agent", "--space", space)
    async with http(stack, made["key"]) as client:
        assert (await client.post(f"/v1/spaces/{space}/describe")).status_code == 200
        assert made["id"] in stack.run("key", "list").stdout
        assert holding(stack.home.log, made["id"])
        assert holding(stack.home.log, made["key"]) == []

        stack.run("key", "revoke", made["id"])

        assert (await client.post(f"/v1/spaces/{space}/describe")).status_code == 401


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("recall", b'{"query": ', 400, "Invalid JSON"),
        ("recall", b"\xff\xfe", 400, "Invalid JSON"),
        ("recall", b"[" * 100_000, 400, "Invalid JSON"),
        ("recall", b'{"query": "a", "limt": 1}', 400, "limt"),
        ("turns", b'{"thread": "t", "turns": [{"id": "1", "text": "a"}]}', 400, "turns.0.role"),
        ("recal", b"{}", 404, "recal"),
        ("get_memory", b'\xef\xbb\xbf{"id": "none"}\r\n', 404, "none"),
        ("recall", b" " * (BODY_BYTES + 1), 413, str(BODY_BYTES)),
    ],
    ids=range(8),
)
async def test_bad_input_is_refused_with_its_cause(as_agent, space, name, body, status, cause):
    async def unannounced():
        yield body

    for content in (body, unannounced()):
        reply = await as_agent.post(f"/v1/spaces/{space}/{name}", content=content)
        assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_other_hosts_and_origins_are_refused(as_agent, headers, status):
    assert (await as_agent.get("/v1/session", headers=headers)).status_code == status


def test_the_rate_limit_is_for_each_key_and_refills():
    rate = RateLimit(per_minute=60)
    for _ in range(60):
        rate.spend("a", now=0)
    with pytest.raises(TooManyRequests) as refused:
        rate.spend("a", now=0)
    rate.spend("b", now=0)
    rate.spend("a", now=int(refused.value.headers["Retry-After"]))


async def test_a_key_past_its_rate_is_refused_and_writes_nothing(own_stack):
    stack = own_stack(only=("gateway",), http_requests_per_minute=1).up()
    async with await stack.connect() as owner:
        first, second = [await new_key(owner, "agent", "default") for _ in range(2)]
        replies = []
        for key, text in ((first, "One"), (first, "Too soon"), (second, "Two")):
            async with http(stack, key) as client:
                body = {"thread": text, "turns": turns(text)}
                replies.append(await client.post("/v1/spaces/default/turns", json=body))

        assert [reply.status_code for reply in replies] == [200, 429, 200]
        assert 0 < int(replies[1].headers["Retry-After"]) <= 60
        assert await said(owner) == [("user", "One"), ("user", "Two")]


async def test_a_key_that_was_valid_waits_only_briefly_for_its_check(monkeypatch):
    monkeypatch.setattr("memlane_gateway.auth._RECHECK_SECONDS", 0.05)
    grants = [Grant(id="k", role="agent", space=None, created_at=datetime.now(UTC))]

    class Stalling:
        async def check(self, *_):
            return grants.pop() if grants else await asyncio.Future()

    memlane = SimpleNamespace(connection=SimpleNamespace(is_connected=True))
    auth = Authenticator(Stalling(), memlane, 60, "cookie")
    request = SimpleNamespace(headers={"authorization": "Bearer secret"})
    grant = await auth.identify(request)

    assert await asyncio.wait_for(auth.identify(request), 60) == grant
    asyncio.get_running_loop().call_soon(auth.forget, "k")
    with pytest.raises(Unauthorised):
        await auth.identify(request)


async def test_a_link_signs_in_once_and_the_cookie_serves_only_the_page(stack, owner):
    token = (await (await Keys.open(owner.connection)).sign_in_link("")).partition("=")[2]
    async with http(stack) as browser:
        as_key = {"Authorization": f"Bearer {token}"}
        assert (await browser.get("/v1/session", headers=as_key)).status_code == 401
        tries = (browser.post("/v1/session", json={"token": token}, headers=PAGE) for _ in "1234")
        replies = sorted(await asyncio.gather(*tries), key=lambda reply: reply.status_code)

        assert [reply.status_code for reply in replies] == [200, 401, 401, 401]
        assert {"HttpOnly", "SameSite=strict"} <= set(replies[0].headers["set-cookie"].split("; "))
        assert (await browser.get("/v1/session", headers=PAGE)).json()["role"] == "owner"
        assert (await browser.post("/v1/spaces/default/describe")).status_code == 401

        cookies = dict(browser.cookies)
        await browser.delete("/v1/session", headers=PAGE)
        browser.cookies = cookies
        assert (await browser.get("/v1/session", headers=PAGE)).status_code == 401


async def test_a_session_has_its_keys_space_and_ends_with_it(stack, owner, space):
    key, agents = await new_key(owner, "owner", space), await new_key(owner, "agent", space)
    async with http(stack, **PAGE) as browser:
        assert (await browser.post("/v1/session", json={"key": agents})).status_code == 403
        await browser.post("/v1/session", json={"key": key})
        assert (await browser.get("/v1/session")).json() == {"role": "owner", "space": space}

        await (await Keys.open(owner.connection)).revoke(key)

        assert (await browser.get("/v1/session")).status_code == 401


def test_links_and_sessions_expire_and_keys_do_not():
    made = datetime(2026, 1, 1, tzinfo=UTC)
    kinds = ("link", "session", "key")
    grants = [Grant(id="1", kind=kind, role="owner", space=None, created_at=made) for kind in kinds]
    assert [each.has_expired(made + timedelta(hours=1)) for each in grants] == [True, False, False]
    assert [each.has_expired(made + timedelta(days=31)) for each in grants] == [True, True, False]


async def test_an_agent_hears_of_its_space_without_content_until_revoked(as_agent, owner, space):
    path = f"/v1/spaces/{space}/events"
    assert (await as_agent.get(f"{path}?full=true")).status_code == 403
    async with as_agent.stream("GET", path) as response:
        heard = events(response)
        assert (await anext(heard))[0] == "open"
        await owner.using(f"{space}-other").record("t", turns("Elsewhere."))
        stored = await owner.remember("A private thing.")

        assert (await anext(heard))[1] == {
            "position": stored.position,
            "space": space,
            "type": "memlane.changes.committed.v1",
            "changes": ["memory.asserted.v1"],
        }

        key = as_agent.headers["Authorization"].split()[1]
        await (await Keys.open(owner.connection)).revoke(key)
        await owner.remember("Another.")
        assert [name async for name, _ in heard] == ["error"]


async def test_the_owner_resumes_the_events_where_they_left_off(as_owner, owner, space):
    first = await owner.record("t", turns("One."))
    await owner.record("u", turns("Two."))
    path, resume = f"/v1/spaces/{space}/events?full=true", {"Last-Event-ID": str(first)}
    async with as_owner.stream("GET", path, headers=resume) as response:
        heard = events(response)
        await anext(heard)
        assert (await anext(heard))[1]["event"]["data"]["turns"][0]["text"] == "Two."


async def test_a_slow_operation_can_answer_as_a_stream(as_owner, space):
    async def last(query):
        body, streamed = json.dumps({"query": query}), {"Accept": "text/event-stream"}
        reply = await as_owner.post(f"/v1/spaces/{space}/sql", content=body, headers=streamed)
        return [event async for event in events(reply)][-1]

    name, reply = await last("SELECT 7 AS n")
    assert (name, reply["rows"]) == ("reply", [{"n": 7}])
    assert (await last("SELEKT"))[0] == "error"


async def test_metrics_give_lag_latency_and_parked_work(stack, owner, space):
    async with http(stack, await new_key(owner, "owner", None)) as client:
        await client.post(f"/v1/spaces/{space}/remember", json={"text": "Counted."})
        families = text_string_to_metric_families((await client.get("/metrics")).text)
        spaces = (await client.get("/v1/spaces")).json()["spaces"]
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    assert samples["memlane_request_seconds_count", "remember"] >= 1
    assert samples["memlane_up",] == 1
    assert {("memlane_lag",), ("memlane_parked",), ("memlane_set_aside",)} <= samples.keys()
    assert space in spaces
