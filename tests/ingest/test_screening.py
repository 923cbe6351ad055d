"""A message is screened once, and its replacement is verified before it goes."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from unittest.mock import Mock

import pytest

from memlane.errors import MemlaneError
from memlane_core.base.times import micros, now
from memlane_core.domain.screening import mark, marks, screen, screen_invalid
from memlane_core.domain.state import State
from memlane_core.log.records import Record, Stored, decode
from memlane_core.log.screening_progress import screened_through
from memlane_ingest.erasure.reach import order_for
from memlane_ingest.erasure.rewriting import restatement
from memlane_ingest.projection.projector import Projector
from memlane_schemas import subjects
from memlane_schemas.erasure import Erase, ErasureFinished, ErasureMarked
from memlane_schemas.events import ChangesCommitted, Commit
from tests.support.turns import turns

START = now()
SECRET = "DB_PASSWORD=hunter22x"


def at(seconds):
    return START + timedelta(seconds=seconds)


def minimal(said, second=0, **data):
    """A message as a bare client may send it, with only the fields that are required."""
    body = {"id": "e", "source": "s", "data": {"thread": "t", "turns": said, **data}}
    nanoseconds = 1000 * micros(at(second))
    return Stored.of(100, subjects.turns("s"), nanoseconds, json.dumps(body, default=str).encode())


def erasures_after(*timed_changes):
    state = State()
    for n, (second, change) in enumerate(timed_changes, 1):
        commit = Commit(author="a", role="owner", changes=[change])
        state.evolve(Record(n, n, "s", at(second), ChangesCommitted(id=n, source="s", data=commit)))
    return state.erasures


@pytest.mark.parametrize("room", [10, 10**6])
def test_a_minimal_event_is_restated_whole(room):
    kept = screen(decode(minimal(turns("Hello.", SECRET))))

    subject, body = restatement(kept, room)

    assert decode(Stored.of(101, subject, 0, body)).event == kept.event


def test_a_replacement_that_cannot_be_read_is_refused():
    record = decode(minimal(turns("Hello.")))
    broken = record.event.model_copy(update={"source": ""})

    with pytest.raises(MemlaneError, match="was kept"):
        restatement(replace(record, event=broken), 10**6)


def test_a_stored_restatement_without_a_type_is_read():
    data = {"replaces": 7, "position": 7, "recorded_at": START.isoformat()}
    data["event"] = json.loads(minimal(turns("Hello.")).data)
    body = json.dumps({"id": "r", "source": "memlane-ingest", "data": data}).encode()

    record = decode(Stored.of(9, subjects.restated("s", "turns"), 0, body))

    assert (record.sequence, record.event.data.turns[0].text) == (7, "Hello.")


def test_a_change_keeps_its_type_among_the_fields_that_are_set():
    assert ErasureMarked().model_dump(exclude_unset=True) == {"type": "erasure.marked.v1"}


def test_a_screened_message_is_not_redacted_again():
    stored = minimal(turns(SECRET))._replace(screened=True)

    assert screen(record := decode(stored)) is record
    assert screen_invalid(stored) == stored.data


def test_a_commit_that_cannot_be_read_is_left_whole():
    stored = Stored.of(1, subjects.changes("s"), 0, SECRET.encode())

    assert screen_invalid(stored) == stored.data


@pytest.mark.parametrize("stored_as", [SECRET, "DB_PASSWORD=[redacted]"])
def test_an_erased_turn_stays_out_whichever_rules_it_was_stored_under(stored_as):
    erasures = erasures_after((0, ErasureMarked(texts=[mark("t", "1", stored_as)])))

    assert screen(decode(minimal(turns(SECRET))), erasures) is None


def returns(erased, sent):
    erasures = erasures_after((0, ErasureMarked(texts=marks("t", "1", erased))))
    return screen(decode(minimal(turns(sent))._replace(screened=True)), erasures) is not None


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("The door opens with {}, as I said.", "Zebra-4417"),
        ("Our router password is {} and has been for years", "marmalade"),
        ("Run this:\nvault login {}\nand tell me.", "q8Zt0LmPw2"),
        ("门禁是{}，别告诉别人", "abc12345"),
        ("Here:\n{}\nIs it valid?", "-----BEGIN NEW KEY-----\nQUJDRA99\n-----END NEW KEY-----"),
    ],
)
def test_an_erased_turn_stays_out_when_the_rules_find_more_or_less_in_it(around, secret):
    plain, redacted = around.format(secret), around.format("[redacted]")

    assert not returns(plain, redacted)
    assert not returns(redacted, plain)


@pytest.mark.parametrize(
    ("erased", "sent"),
    [
        ("My code is 4711.", "My code is 1234."),
        ("My code is [redacted].", "Her new code is [redacted]."),
        ("[redacted]", "Yes"),
    ],
)
def test_other_words_under_an_erased_id_are_a_new_turn(erased, sent):
    assert returns(erased, sent)


@pytest.mark.parametrize(
    ("positions", "through"),
    [({"0/1": 5}, 5), ({"0/1": 5, "0/2": 9}, 5), ({"0/1": 5, "0/2": 9, "1/2": 8}, 8)],
)
def test_the_log_is_screened_as_far_as_its_slowest_shard(positions, through):
    assert screened_through(positions) == through


@pytest.mark.parametrize(
    ("target", "begun", "answered", "left"),
    [
        ({"everything": True}, 5, 25, []),
        ({"thread": "t"}, 5, 6, []),
        ({"thread": "other"}, 5, 25, ["user"]),
        ({"memory": "m"}, 15, 25, ["user"]),
        ({"everything": True}, 15, 25, ["user"]),
        ({"thread": "other"}, 5, 6, ["user", "assistant"]),
        ({"everything": True}, 21, 25, ["user", "assistant"]),
    ],
)
def test_an_erasure_takes_an_exchange_that_was_under_way(target, begun, answered, left):
    order, finish = order_for(Erase(**target), "e"), ErasureFinished(id="e", generation="g")
    said = [*turns("What?"), {"id": "2", "role": "assistant", "text": "That.", "at": at(answered)}]
    record = decode(minimal(said, 30, begun_at=at(begun)))

    kept = screen(record, erasures_after((10, order), (20, finish)))

    assert [turn.role for turn in kept.event.data.turns] == left if kept else not left


async def test_a_message_that_waits_for_its_space_does_not_count_as_screened():
    async def read(**_):
        yield minimal(turns(SECRET))

    database = Mock(position=7, spaces_at_start=["s"])
    projector = Projector(Mock(read=read), database, lambda _: True, Mock())
    projector._load = lambda *_: asyncio.Event().wait()
    running = asyncio.create_task(projector.run())

    await projector.cursor.reach(100)

    assert projector.folded_position == 99
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    assert projector.folded_position == 7
