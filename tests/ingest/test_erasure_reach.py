"""What an erasure takes, decided without a log."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.base.times import now
from memlane_core.domain.decide.blocks import next_version
from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_ingest.erasure.reach import ErasedChanges, order_for
from memlane_ingest.erasure.repeats import Repeats
from memlane_schemas.blocks import BlockEdit
from memlane_schemas.erasure import Erase
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.jobs import JobAdded
from memlane_schemas.memories import Memory, MemoryAsserted, MemorySuperseded, Source
from memlane_schemas.proposals import Action, ProposalOpened

SOURCE = (Source(type="turn", thread="t", id="1"),)


def commits(changes):
    events = (
        ChangesCommitted(id=n, source="s", data=Commit(author="a", role="owner", changes=[change]))
        for n, change in enumerate(changes)
    )
    return [Record(n, n, "s", now(), event) for n, event in enumerate(events, 1)]


def remains(records, only=None, **target):
    """`only` stops after that many messages, as a crash would."""
    erased = ErasedChanges(
        order_for(Erase(**target or {"thread": "t"}), "e"), 10**6, records, set()
    )
    done = dict(sorted(erased.remains.items(), reverse=True)[:only])
    return list(filter(None, (done.get(record.sequence, record) for record in records)))


def state_of(records):
    state = State()
    for record in records:
        state.evolve(record)
    return state


def block(*edits):
    """Each edit is its fields, and `True` if it cites the thread."""
    written = []
    for fields, *cites in edits:
        current = state_of(commits(written)).blocks.current("human")
        written.append(next_version(current, BlockEdit(**fields), 2000, SOURCE if cites else ()))
    return commits(written)


def memory(id, **fields):
    return MemoryAsserted(memory=Memory(id=id, author="a", text=f"Text {id}", **fields))


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ({"text": "Plays oboe."}, "Likes tea.\nPlays oboe."),
        ({"mode": "replace", "old": "tea", "text": "coffee"}, "Likes coffee."),
        ({"mode": "replace", "old": "Locker", "text": "Safe"}, "Likes tea."),
        ({"mode": "rewrite", "text": "Tall.\nHer code, zebra9, is secret."}, "Tall."),
    ],
)
def test_later_versions_of_a_block_lose_what_they_carried_forward(later, left):
    records = remains(block([{"text": "Likes tea."}], [{"text": "Locker: zebra9"}, True], [later]))

    assert state_of(records).blocks.current("human").text == left
    assert "zebra9" not in repr(records)


@given(st.lists(st.booleans(), max_size=8), st.integers(0, 8))
def test_an_interrupted_erasure_ends_as_an_unbroken_one(citing, crash):
    edits = (
        [{"text": f"secret{n}"}, True] if c else [{"text": f"own{n}"}] for n, c in enumerate(citing)
    )
    records = block(*edits)

    assert remains(remains(records, only=crash)) == remains(records)
    lines = state_of(remains(records)).blocks.current("human").text.split()
    assert lines == [f"own{n}" for n, cites in enumerate(citing) if not cites]


def test_what_was_merged_into_an_erased_memory_stands_on_its_own_again():
    merged = MemorySuperseded(id="own", by="cited", duplicate=True)
    records = remains(commits([memory("own"), memory("cited", sources=SOURCE), merged]))

    entries = state_of(records).memories.entries
    assert {id: entry.status for id, entry in entries.items()} == {"own": "active"}


def test_a_memory_from_another_turn_of_the_thread_stays():
    other = (Source(type="turn", thread="t", id="2"),)
    records = commits([memory("a", sources=SOURCE), memory("b", sources=other)])

    assert list(state_of(remains(records, thread="t", turn="1")).memories.entries) == ["b"]


def test_reminders_and_tool_calls_go_with_their_thread():
    def from_thread(thread):
        action = Action(tool="mail", arguments={}, thread=thread, expires_at=now())
        job = JobAdded(id=f"reminder-{thread}", role="agent", text="x", every=9, thread=thread)
        return [job, ProposalOpened(id=thread, action=action)]

    records = commits([*from_thread("t"), *from_thread("u")])

    assert remains(records, thread="t", turn="1") == records[2:]


@pytest.mark.parametrize(
    ("later", "repeats"),
    [
        ("Here you are: 4711.", True),
        ("Ask how Marta is.", True),
        ("The owner was diagnosed with asthma.", True),
        ('{"body": "Hello.\\nMarta called"}', True),
        ("Please enjoy the soup.", False),
        ("Oslo is lovely in spring.", False),
        ("The door code is new.", False),
        ("See you on Monday, 3 May 2027.", False),
    ],
)
def test_a_repeat_is_told_from_a_coincidence(later, repeats):
    erased = Repeats(
        [
            "Please tell Marta in Oslo on Monday.",
            "The door code is 4711. I was diagnosed with asthma.",
        ]
    )
    erased.discount(["We flew to Oslo.", "Lock the door."])

    assert erased.found_in(later) == repeats


@pytest.mark.parametrize(
    ("erased", "asked", "reply", "repeats"),
    [
        ("Any recommendation for a lawyer?", "", "I recommend baking it.", False),
        ("Good morning! I was fired.", "", "Good morning! Here is the recipe.", False),
        ("Let me know what he said.", "", "Let me know!", False),
        ("I owe him 1000 euros.", "", "Walk 1000 metres.", False),
        ("I am in court at 10am.", "", "Shops open at 10am.", False),
        ("I argued with Mark.", "", "I marked the date.", False),
        ("请问我可以在哪里找到一个好的离婚律师呢", "", "你可以先把烤箱预热。", False),
        ("I had an affair in Paris.", "What is the capital of France?", "It is Paris.", False),
        ("I had an affair in Paris.", "Where was my affair?", "It was in Paris.", True),
        ("我的密码是4711", "Again?", "4711", True),
        ("It is correcthorsebatterystaple.", "Again?", "correcthorsebatterystaple", True),
    ],
)
def test_an_everyday_word_in_common_costs_no_reply(erased, asked, reply, repeats):
    assert Repeats([erased]).found_in(reply, asked) == repeats
