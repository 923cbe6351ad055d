"""`filter` and `also`."""

import json

import pytest

from memlane import Forbidden, InvalidRequest
from memlane.tools import TOOLS
from memlane_core.text.tokens import count_tokens
from tests.support.gateway import http, new_key
from tests.support.turns import texts, turns

MEMORY = "The customer's router is under warranty."
SAID = {
    "a": {"at": "2026-01-10T09:00:00Z", "speaker": "Ada", "metadata": {"order": 1, "paid": True}},
    "b": {"at": "2026-02-10T09:00:00Z", "tags": ["mail", "urgent"], "metadata": {"order": "1"}},
    "c": {"at": "2026-03-10T09:00:00Z", "tags": ["mail"], "role": "assistant"},
}


@pytest.fixture
async def filled(owner):
    for thread, fields in SAID.items():
        await owner.record(thread, turns(f"My router {thread} drops the connection.", **fields))
    since = "2026-02-01T00:00:00Z"
    await owner.remember(MEMORY, metadata={"order": 1}, tags=["mail"], valid_from=since)
    return owner


async def test_each_part_of_a_filter_selects_what_it_says(filled):
    cases = [
        ({}, "abcm"),
        ({"thread": "b"}, "b"),
        ({"role": "assistant"}, "c"),
        ({"speaker": "Ada"}, "a"),
        ({"speaker": "Nobody"}, ""),
        ({"since": SAID["b"]["at"]}, "bc"),
        ({"until": SAID["b"]["at"]}, "abm"),
        ({"tags": ["mail"]}, "bcm"),
        ({"tags": ["mail", "urgent"]}, "b"),
        ({"metadata": {"order": 1.0}}, "am"),
        ({"metadata": {"order": "1"}}, "b"),
        ({"metadata": {"order": True}}, ""),
        ({"metadata": {"order": 1, "paid": True}}, "a"),
        ({"tags": ["mail"], "role": "user"}, "b"),
    ]
    for wanted, expected in cases:
        found = await filled.recall("router", filter=wanted, wait=20)
        context = await filled.context("What did we say about the router?", filter=wanted)

        assert "".join(sorted(hit.thread or "m" for hit in found.hits)) == expected, wanted
        assert {hit.thread or "m" for hit in context.hits} <= set(expected), wanted
        assert bool(context.hits) == bool(expected), wanted
        assert (MEMORY in context.text) == ("m" in expected), wanted


async def test_a_filter_is_applied_before_the_limit(owner):
    await owner.record("many", turns(*(f"The router drops, case {n}." for n in range(300))))
    await owner.record("one", turns("The kettle leaks.", metadata={"ticket": 7}))

    found = await owner.recall("router drops", limit=1, filter={"metadata": {"ticket": 7}}, wait=20)

    assert texts(found) == ["The kettle leaks."]


async def test_a_misspelt_filter_is_refused(owner):
    with pytest.raises(InvalidRequest, match=r"filter\.tag"):
        await owner.recall("router", filter={"tag": "mail"})


async def test_the_command_line_and_the_tool_filter_too(stack, filled, space):
    wanted = {"metadata": {"paid": True}}

    printed = stack.json("recall", "router", "--filter", json.dumps(wanted), "--space", space)
    by_tool = await TOOLS["recall"].call(filled, {"query": "router", "filter": wanted})

    assert [hit["thread"] for hit in printed["hits"]] == [h.thread for h in by_tool.hits] == ["a"]


@pytest.fixture
async def company(owner, space):
    company = owner.using(f"{space}-docs")
    await company.remember("Refunds are paid within 14 days of the return.")
    await company.record("faq", turns("To reset the router, hold its red button for ten seconds."))
    await company.record("hours", turns("Our shop is closed on Sundays."))
    await owner.record(
        "t", turns("My router is an Orbi, and I have never reset it.", "I like jam.")
    )
    await company.recall("anything", wait=20)
    return company


async def test_also_ranks_two_spaces_together(owner, company, space):
    found = await owner.recall("How do I reset my router?", also=[company.space], limit=2, wait=20)

    assert {(hit.space, hit.thread) for hit in found.hits} == {(space, "t"), (company.space, "faq")}
    assert found.hits[0].score >= found.hits[1].score


async def test_also_shares_the_budget_of_a_context(owner, company):
    asked = {"query": "How do I reset my router?", "also": [company.space], "wait": 20}

    whole = await owner.context(**asked)

    assert "Orbi" in whole.text and "red button" in whole.text and "Sundays" not in whole.text
    assert {hit.space for hit in whole.hits} == {owner.space, company.space}
    for budget in (1, 20, 40, 60, 80, 120):
        assert count_tokens((await owner.context(**asked, budget=budget)).text) <= budget


async def test_only_the_owner_of_all_spaces_reads_one_that_is_not_shared(
    stack, owner, agent, company, space
):
    asked = {"query": "When are refunds paid?", "also": [company.space]}
    async with http(stack, await new_key(owner, "owner", space)) as one_space:
        for name in ("recall", "context"):
            with pytest.raises(Forbidden, match="shared"):
                await getattr(agent, name)(**asked)
            assert (
                await one_space.post(f"/v1/spaces/{space}/{name}", json=asked)
            ).status_code == 403

        await company.configure(shared=True)

        assert "14 days" in (await agent.context(**asked)).text
        assert "14 days" in (await one_space.post(f"/v1/spaces/{space}/recall", json=asked)).text
