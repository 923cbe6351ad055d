"""Metadata and tags, from the request to the hit, the tables and an export."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane import InvalidRequest
from memlane_core.log.records import Stored, decode
from memlane_schemas import limits, subjects
from memlane_schemas.turns import Turn
from memlane_schemas.validation.metadata import LEFT_OUT, usable_pairs
from tests.support.turns import event, turns

PAIRS = {"ticket": 7, "plan": "pro", "urgent": True, "score": 0.5, "zip": "01234"}
KEY = "sk-" + "a1B2c3D4" * 4


def exactly(pairs):
    """Python holds that True equals 1, so the JSON is compared."""
    return json.dumps(pairs, sort_keys=True)


async def test_metadata_and_tags_reach_hits_tables_and_a_restored_export(
    stack, owner, space, tmp_path
):
    await owner.record("t", turns("My kettle leaks.", metadata=PAIRS, tags=["pasted", "a"]))
    await owner.record("u", turns("The kettle is blue."))
    await owner.remember("The kettle is under warranty.", metadata={"id": 1}, tags=["b"])
    stack.run("export", tmp_path / "all.jsonl", "--space", space)
    stack.run("import", tmp_path / "all.jsonl", "--space", f"{space}-copy")

    for client in (owner, owner.using(f"{space}-copy")):
        hits = {hit.thread: hit for hit in (await client.recall("kettle")).hits}
        assert (exactly(hits["t"].metadata), hits["t"].tags) == (exactly(PAIRS), ("pasted", "a"))
        assert (hits["u"].metadata, hits["u"].tags) == ({}, ())
        assert (hits[None].metadata, hits[None].tags) == ({"id": 1}, ("b",))
    query = "SELECT tags FROM turns WHERE (metadata->>'plan') = 'pro'"
    assert stack.json("sql", query, "--space", space) == [{"tags": ["pasted", "a"]}]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"metadata": {"a": {"b": 1}}}, "'a' must be a string, a number or a boolean"),
        ({"metadata": {"a": "x" * limits.METADATA_BYTES}}, "limited to"),
        ({"tags": "one"}, "tags"),
        ({"metdata": {"a": 1}}, "metdata"),
    ],
)
async def test_a_bad_or_unknown_field_is_refused(owner, fields, message):
    with pytest.raises(InvalidRequest, match=message):
        await owner.record("t", turns("Hello.", **fields))
    with pytest.raises(InvalidRequest, match=message):
        await owner.remember("Hello.", **fields)


def test_a_published_turn_is_not_lost_for_its_metadata():
    metadata = {"a": {"b": 1}, "big": "x" * limits.METADATA_BYTES, "none": None, "c": 2}
    published = event("t", turns("Hello.", metadata=metadata, tags="one"))

    [turn] = decode(Stored(1, "s", "turns", "", 10**9, published)).event.data.turns

    assert (turn.metadata, turn.tags) == ({"a": '{"b":1}', "c": 2, LEFT_OUT: "big"}, ("one",))


@given(st.dictionaries(st.text(max_size=300), st.integers(0, 3000).map("é".__mul__)))
def test_metadata_is_kept_whole_or_says_that_it_was_cut(pairs):
    kept = usable_pairs(pairs)

    assert kept == pairs or LEFT_OUT in kept
    assert Turn(id="1", role="user", text="Hi.", metadata=kept).metadata == usable_pairs(kept)


async def test_credentials_in_metadata_and_tags_are_redacted(owner, space):
    sent = {"id": KEY, "password": "hunter2!x", "kept": "yes"}
    published = event("t", turns("A kettle.", metadata=sent, tags=[KEY]))
    await owner.connection.request(subjects.turns(space), published, 30)
    await owner.remember("Another kettle.", metadata=sent, tags=[KEY])

    hits = (await owner.recall("kettle")).hits

    clean = {"id": "[redacted]", "password": "[redacted]", "kept": "yes"}
    assert [(hit.metadata, hit.tags) for hit in hits] == [(clean, ("[redacted]",))] * 2


async def test_the_same_words_with_other_metadata_are_another_memory(owner):
    first = await owner.remember("Asked for a refund.", metadata={"order": 1})
    second = await owner.remember("Asked for a refund.", metadata={"order": 2})
    again = await owner.remember("Asked for a refund.", metadata={"order": 2})

    assert first.id != second.id == again.id
