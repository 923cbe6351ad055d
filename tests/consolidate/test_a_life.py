"""An invented year of chats, read with the replies that a capable model gave for it."""

import json
import re
from itertools import groupby
from pathlib import Path

import pytest

from memlane_consolidate.learn import batches
from tests.support.sleeping import Reader, memories, numbered, sleep_here

LIFE = json.loads((Path(__file__).parents[2] / "bench/data/lives/warren.json").read_bytes())
REPLY = json.loads((Path(__file__).with_name("data") / "warren-reply.json").read_bytes())


def replay(material):
    turns = numbered(material).items()
    verdicts = {
        verdict: [number for number, said in turns if said.endswith(tuple(REPLY[verdict]))]
        for verdict in ("fiction", "pasted")
    }
    return verdicts | Reader(REPLY["add"]).extract(material)


@pytest.mark.parametrize("lines_a_batch", [1000, 20])
async def test_every_change_ends_right_and_no_fiction_is_told(
    stack, owner, model, monkeypatch, lines_a_batch
):
    monkeypatch.setattr(batches, "_BATCH_LINES", lines_a_batch)
    for thread, turns in groupby(LIFE["turns"], lambda turn: turn["thread"]):
        await owner.record(thread, [{k: v for k, v in t.items() if k != "thread"} for t in turns])
    model.answer = Reader(REPLY["add"], extract=replay)

    slept = await sleep_here(stack, owner, model, task="extract")

    # The reply draws one memory from a turn that it also calls fiction, and that one is dropped.
    fiction = " ".join(REPLY["fiction"])
    written = {fact["text"] for quote, fact in REPLY["add"].items() if quote not in fiction}
    ended = {old for fact in REPLY["add"].values() for old in fact.get("replaces", ())}
    current = {memory.text for memory in await memories(owner, valid_at=LIFE["now"])}
    assert (current, len(ended), slept.dropped, slept.parked) == (written - ended, 6, 1, 0)
    profile = await owner.profile(now=LIFE["now"], wait=25)
    assert not re.search("Porsche|Qantas|camel|caravan|Dubai", profile.text)
    for question in LIFE["questions"]:
        told = await owner.context(question["text"], budget=600, now=LIFE["now"])
        assert not [
            never for never in question.get("never", ()) if re.search(never, told.text, re.I)
        ]
