"""The two time axes against a naive model that starts from the list of commands each time."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from memlane_core.base.times import NEVER, micros
from memlane_core.domain.state.views import memory_view
from memlane_recall.index.memories import MemoryIndex
from tests.support.story import Story

DAYS = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(12)]


def naive(done, valid_at, known_at):
    memories, gone, cut = {}, set(), {}
    for at, what, memory_id, fields in done:
        if at > known_at:
            break
        if what == "assert":
            memories[memory_id] = fields
        elif what == "cut":
            cut[memory_id] = fields
        else:
            (gone.add if what == "drop" else gone.discard)(memory_id)
            cut.pop(memory_id, None)
    started = [
        (fields["valid_from"], fields["rank"], order, memory_id)
        for order, (memory_id, fields) in enumerate(memories.items())
        if memory_id not in gone and fields["valid_from"] <= valid_at
    ]
    latest = {}
    for *_, memory_id in sorted(started):
        fields = memories[memory_id]
        latest[(fields["project"], fields["key"]) if fields["key"] else memory_id] = memory_id
    ends = {m: filter(None, (memories[m]["valid_to"], cut.get(m))) for m in latest.values()}
    return {memory_id for memory_id in ends if all(valid_at < end for end in ends[memory_id])}


def step(story, chance, done, known, corrections):
    """One random command. `known` has each memory's fields; `corrections`, who replaced whom."""
    text, roll = f"text {len(done)}", chance.random()
    target = chance.choice(list(known)) if known else None
    if target is None or roll < 0.5:
        start, end = sorted(chance.sample(DAYS, 2))
        fields = {
            "key": chance.choice(["a", "a", "b", None]),
            "project": chance.choice([None, None, "p"]),
            "valid_from": start,
            "valid_to": chance.choice([None, None, end]),
        }
        new = story.agent("remember", text=text, **fields).id
        known[new] = fields | {"rank": len(done)}
        done.append((story.now, "assert", new, known[new]))
    elif target in corrections:
        story.agent("restore", id=target)
        done.append((story.now, "keep", target, None))
        while target := corrections.pop(target, None):
            done.append((story.now, "drop", target, None))
            del known[target]  # redoing a correction has its own test
    elif roll < 0.75:
        since = chance.choice([None, chance.choice(DAYS)])
        dropped = [what for _, what, of, _ in done if of == target][-1] == "drop"
        new = story.agent("remember", text=text, supersedes=target, valid_from=since).id
        known[new] = known[target] | ({"valid_from": since, "valid_to": None} if since else {})
        if since not in (None, known[target]["valid_from"]):
            known[new]["rank"] = len(done)
        corrections[target] = new
        partly = since and since > known[target]["valid_from"] and not dropped
        done.append((story.now, "assert", new, known[new]))
        done.append((story.now, "cut" if partly else "drop", target, since))
    else:
        command, effect = chance.choice([("retract", "drop"), ("restore", "keep")])
        story.agent(command, id=target)
        done.append((story.now, effect, target, None))


@pytest.mark.parametrize("seed", range(25))
def test_every_pair_of_times_agrees_with_the_naive_model(seed):
    story, chance, done, known, corrections = Story(), random.Random(seed), [], {}, {}
    index = MemoryIndex(story.state)
    for _ in range(30):
        step(story, chance, done, known, corrections)
        index.refresh()
    entries = story.state.memories.in_order

    for known_at in [*sorted({at for at, *_ in done}), None]:
        for valid_at in DAYS:
            mask = index.holding(micros(valid_at), micros(known_at) if known_at else NEVER)
            held = {entry.memory.id for entry, holds in zip(entries, mask, strict=True) if holds}
            assert held == naive(done, valid_at, known_at or story.now)

    replayed = story.replayed()
    assert [memory_view(replayed, entry) for entry in replayed.memories.in_order] == [
        memory_view(story.state, entry) for entry in entries
    ]
