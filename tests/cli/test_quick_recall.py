"""`memlane recall` prints the same through the gateway as through the client."""

import json

import pytest

from tests.support.turns import turns


@pytest.mark.parametrize("options", [[], ["--json"], ["--explain", "--limit=2"]])
async def test_the_quick_way_imports_no_client_and_prints_the_same(
    stack, owner, space, options, monkeypatch
):
    await owner.record("t", turns("I keep bees \x1b[31min Tromsø.", "Bees like heather."))
    await owner.remember("Keeps two hives of bees", key="hives", rationale="Said so")
    await owner.remember("Keeps three hives of bees", key="hives")
    await stack.settled()
    command = ("recall", "bees", "--space", space, "--now=2040-01-01", *options)

    monkeypatch.setitem(stack.environment, "PYTHONPROFILEIMPORTTIME", "1")
    quick = stack.run(*command)
    monkeypatch.setitem(stack.environment, "MEMLANE_NATS_URL", stack.url)
    full = stack.run(*command)

    assert "bees" in quick.stdout
    assert quick.stdout == full.stdout
    assert ("nats.aio" in quick.stderr, "nats.aio" in full.stderr) == (False, True)


async def test_a_plain_recall_does_not_import_typer(stack, owner, space, monkeypatch):
    await owner.record("t", turns(*(f"Hive {number} has its bees." for number in range(12))))
    await stack.settled(space)
    monkeypatch.setitem(stack.environment, "PYTHONPROFILEIMPORTTIME", "1")

    parsed = stack.run("recall", "bees", "--space", space, "--json")
    monkeypatch.setitem(stack.environment, "MEMLANE_SPACE", space)
    plain = stack.run("recall", "bees", "--json")

    found = [{hit["id"] for hit in json.loads(each.stdout)["hits"]} for each in (parsed, plain)]
    assert len(found[0]) == len(found[1]) == 10
    assert ("typer" in parsed.stderr, "typer" in plain.stderr) == (True, False)
