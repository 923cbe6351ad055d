"""The model of time against a naive reference, which works everything out afresh for each day."""

import copy
import pickle
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from memlane import Conflict, InvalidRequest, NotFound
from memlane_core.base.times import NEVER, micros
from memlane_core.domain.state.timelines import Timelines
from memlane_core.domain.state.views import memory_view
from memlane_recall.index.memories import MemoryIndex
from tests.support.effort import scaled
from tests.support.story import START, Story

DAY = timedelta(days=1)
FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
# Memories are recorded on the day of START, so these are dates before and after an undated one.
DATES = [START + 10 * n * DAY + DAY / 4 for n in range(-7, 3)]
ASKED = sorted([*DATES, *(d - DAY / 2 for d in DATES), *(d - 5 * DAY for d in DATES), START + DAY])


class Reference:
    """It is told the commands, and never looks at the events or the state."""

    def __init__(self):
        self.memories = {}

    def add(self, name, **fields):
        order = len(self.memories)
        fresh = {"order": order, "rank": order, "retracted": False, "versions": [], "next": []}
        self.memories[name] = SimpleNamespace(**fresh | fields)
        return self.memories[name]

    def version(self, memory):
        """The memory or the correction of it that is in force, if any is."""
        corrections = [found for each in memory.versions if (found := self.version(each))]
        return corrections[-1] if corrections else None if memory.retracted else memory

    def successors(self, memory):
        """When each takes over. The lead is how many days before its start, unless that moved."""
        found = ((each, self.version(each), lead) for each, lead in memory.next)
        return [
            self.start(version) - (lead * DAY if self.start(version) == each.start else 0 * DAY)
            for each, version, lead in found
            if version
        ]

    def start(self, memory):
        end = min([memory.end or FOREVER, *self.successors(memory)])
        unknown = memory.undated and end < FOREVER and (not memory.start or end <= memory.start)
        return end - DAY if unknown else memory.start or datetime(1, 1, 1, tzinfo=UTC)

    def end(self, memory):
        later = (start for start in self.successors(memory) if start > self.start(memory))
        return min([memory.end or FOREVER, *later])

    def line(self, line):
        held = (m for m in self.memories.values() if m.line == line and self.version(m) is m)
        return sorted(held, key=lambda memory: (self.start(memory), memory.rank, memory.order))

    def holding(self, day):
        found = set()
        for line in map(self.line, {memory.line for memory in self.memories.values()}):
            begun = [memory for memory in line if self.start(memory) <= day]
            if begun and day < self.end(begun[-1]):
                found.add(begun[-1].order)
            elif (waiting := line[len(begun) :]) and self.start(waiting[0]) != waiting[0].start:
                found.add(waiting[0].order)  # Its start is unknown, so it fills the gap.
        return found

    def correct(self, old, name, text, start, end):
        undated = old.undated and start == old.start
        start = None if undated and start and end and end <= start else start
        new = self.add(name, text=text, line=old.line, start=start, end=end, undated=undated)
        new.rank, new.next = old.rank if start == old.start else new.rank, list(old.next)
        if start and self.version(old) is old:
            self.keep_in_order(old, new, 0)
        old.versions.append(new)

    def leads_to(self, memory, goal):
        later = [each for each, _ in memory.next] + memory.versions
        return memory is goal or any(self.leads_to(each, goal) for each in later)

    def supersede(self, old, name, text, start):
        changed = start not in (None, old.start) and not old.retracted and text != old.text
        if changed and (old.undated or start > self.start(old)):
            new = self.add(name, text=text, line=old.line, start=start, end=None, undated=False)
            if start < self.start(old):
                self.keep_in_order(old, new, 1)
            old.next.append((new, 0))
        else:
            end = None if start and old.end and old.end <= start else old.end
            self.correct(old, name, text, start or old.start, end)

    def keep_in_order(self, old, new, first_lead):
        before = [
            m for m in self.line(old.line) if m is not new and self.start(m) < self.start(old)
        ]
        for lead, earlier in enumerate(reversed(before), first_lead):
            if not earlier.undated or self.start(earlier) < new.start:
                break
            new.next = [pair for pair in new.next if not self.leads_to(pair[0], earlier)]
            earlier.next.append((new, lead))

    def restore(self, memory):
        if not (memory.retracted and self.version(memory)):
            waiting = list(memory.versions)
            for version in waiting:
                version.retracted = True
                waiting += version.versions
        memory.retracted = False


def step(story, chance, reference):
    """Gives one random command to both."""
    text, day = f"text {len(story.log)}", chance.choice(DATES)
    name, old = chance.choice(list(reference.memories.items()) or [(None, None)])
    action = chance.choice("new new supersede supersede redate end typo retract restore".split())
    if old is None or action == "new":
        key, project = chance.choice(["a", "a", None]), chance.choice([None, None, "p"])
        start = chance.choice([None, day, day])
        end = chance.choice([None, None, start and start + 15 * DAY])
        fields = {"key": key, "project": project, "valid_from": start, "valid_to": end}
        new = story.agent("remember", text=text, **fields).id
        period = {"start": start or story.now, "end": end, "undated": start is None}
        reference.add(new, text=text, line=(project, key) if key else new, **period)
    elif action == "supersede":
        start = chance.choice([None, day, day])
        new = story.agent("remember", text=text, supersedes=name, valid_from=start).id
        reference.supersede(old, new, text, start)
    elif action == "retract":
        story.agent("retract", id=name)
        old.retracted = True
    elif action == "restore":
        story.agent("restore", id=name)
        reference.restore(old)
    else:
        fields = {"redate": {"valid_from": day}, "end": {"valid_to": day}, "typo": {"text": text}}
        new = story.agent("correct", id=name, **(given := fields[action])).id
        if new != name:
            period = given.get("valid_from", old.start), given.get("valid_to", old.end)
            reference.correct(old, new, given.get("text", old.text), *period)


def by_the_columns(views, day):
    """What a query on the table `memories` finds."""
    return {
        order
        for order, view in enumerate(views)
        if view.in_force and (view.valid_from or day) <= day < (view.holds_until or FOREVER)
    }


@pytest.mark.parametrize("seed", range(scaled(60)))
def test_the_fold_recall_and_the_tables_agree_with_the_reference(seed):
    story, chance, reference = Story(), random.Random(seed), Reference()
    state, past, rows = story.state, {}, {}
    index = MemoryIndex(state)
    for _ in range(30):
        try:
            step(story, chance, reference)
        except (Conflict, InvalidRequest):
            continue
        past[micros(story.now)] = copy.deepcopy(reference)
        # A projection writes again only the rows that the state says have changed.
        for (name,) in state.touched["memories"]:
            rows[name] = memory_view(state, state.memories.entries[name])
        index.refresh()
        assert rows == {e.memory.id: memory_view(state, e) for e in state.memories.in_order}

    assert len(past) > 15
    lines = [memory.line for memory in reference.memories.values()]
    for known_at, then in [*past.items(), (NEVER, reference)]:
        entries = state.memories.in_order[: len(then.memories)]
        views = [memory_view(state, entry, known_at) for entry in entries]
        for day in ASKED:
            held = set(index.holding(micros(day), known_at).nonzero()[0].tolist())
            assert held == then.holding(day) == by_the_columns(views, day)
            assert len({lines[order] for order in held}) == len(held)
    for other in (story.replayed(), pickle.loads(pickle.dumps(state))):
        assert {e.memory.id: memory_view(other, e) for e in other.memories.in_order} == rows


@pytest.mark.parametrize("seed", [*range(scaled(60)), 132])
def test_retracting_the_latest_memory_undoes_it_and_restoring_it_redoes_it(seed):
    story, chance, reference = Story(), random.Random(seed), Reference()
    for _ in range(25):
        count, before = len(reference.memories), [story.holding(day) for day in ASKED]
        try:
            step(story, chance, reference)
        except (Conflict, InvalidRequest):
            continue
        if len(reference.memories) > count:
            latest, after = list(reference.memories)[-1], [story.holding(day) for day in ASKED]
            start, end = story.state.memories.period(story.state.memories.entries[latest])
            story.agent("retract", id=latest)
            assert [story.holding(day) for day in ASKED] == before
            if start == end:
                return  # It never held, so it cannot be restored.
            story.agent("restore", id=latest)
            assert [story.holding(day) for day in ASKED] == after


@pytest.mark.parametrize("seed", range(scaled(60)))
def test_repeats_merges_and_late_approvals_never_give_a_key_two_values(seed):
    story, chance, rows = Story(), random.Random(seed), {}
    state = story.state
    story.owner("configure", policy="review")
    story.owner("remember", text="A")
    for _ in range(60):
        one, other = chance.choices(list(state.memories.entries), k=2)
        said = {"text": chance.choice("ABC"), "key": chance.choice(["a", "b", None, None])}
        said |= {
            name: chance.choice([None, None, *DATES[::4]]) for name in ("valid_from", "valid_to")
        }
        operation, fields = chance.choice(
            [
                ("remember", said),
                ("remember", said | {"supersedes": one}),
                ("correct", said | {"id": one}),
                ("merge", {"id": one, "into": other}),
                (chance.choice(["retract", "restore"]), {"id": one}),
                ("approve", {"id": chance.choice([*state.proposals.pending] or ["none"])}),
            ]
        )
        give = story.owner if operation == "approve" else chance.choice([story.owner, story.agent])
        with suppress(Conflict, InvalidRequest, NotFound):
            give(operation, **fields)
        for (name,) in state.take_touched()["memories"]:
            rows[name] = memory_view(state, state.memories.entries[name])

    replayed = story.replayed()
    assert rows == {e.memory.id: memory_view(replayed, e) for e in replayed.memories.in_order}
    for day in ASKED:
        held = [e for e in state.memories.in_order if state.memories.holds(e, micros(day))]
        keys = [entry.memory.key for entry in held if entry.memory.key]
        assert len(keys) == len(set(keys))


def test_fixing_a_date_again_does_not_visit_the_earlier_fixes(monkeypatch):
    story, visited = Story(), []
    orbit = story.owner("remember", text="Orbit", valid_from=DATES[0]).id
    nova = story.owner("remember", text="Nova", supersedes=orbit, valid_from=DATES[1]).id
    for days in range(1, 60):
        nova = story.owner("correct", id=nova, valid_from=DATES[1] + days * DAY).id
    before = Timelines._before
    monkeypatch.setattr(Timelines, "_before", lambda *given: visited.append(1) or before(*given))

    nova = story.owner("correct", id=nova, valid_from=DATES[2]).id

    assert 0 < len(visited) < 10
    assert [story.holding(DATES[2] + n * DAY) for n in (-1, 0)] == [["Orbit"], ["Nova"]]
    story.owner("retract", id=nova)
    assert story.holding(DATES[2]) == ["Orbit"]
