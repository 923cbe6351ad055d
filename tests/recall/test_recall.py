import asyncio
import json

import nats
import pytest

from memlane import InvalidRequest, TooLarge
from memlane_schemas import limits
from tests.support.turns import event, ids, texts, turns


async def test_a_bare_nats_client_publishes_and_recalls_by_meaning(stack, space):
    connection = await nats.connect(stack.url)
    said = turns("I start altitude training in May.", "The invoice is overdue.", speaker="Ada")

    ack = await connection.jetstream().publish(f"memlane.log.{space}.turns", event("trip", said))
    asked = json.dumps({"query": "mountain workouts", "wait": 20}).encode()
    reply = json.loads((await connection.request(f"memlane.api.{space}.recall", asked, 30)).data)
    await connection.close()

    best = reply["hits"][0]
    assert (best["type"], best["thread"], best["id"]) == ("turn", "trip", "1")
    assert reply["complete"]
    assert reply["position"] >= ack.seq


async def test_every_acknowledged_turn_is_seen_by_the_next_recall(owner):
    for number in range(30):
        await owner.record("t", [{"id": number, "role": "user", "text": f"ticket zq{number}x"}])

        assert ids(await owner.recall(f"zq{number}x", limit=1, wait=20)) == [str(number)]


async def test_an_edit_replaces_a_turn_and_a_late_repeat_does_not_undo_it(owner):
    await owner.record("t", turns("The meeting is on Monday."))
    await owner.record("t", turns("The meeting is on Friday."))
    await owner.record("t", turns("The meeting is on Monday."))

    assert texts(await owner.recall("meeting")) == ["The meeting is on Friday."]
    versions = (
        await owner.sql("SELECT text, recorded_at FROM turn_versions ORDER BY ordinal")
    ).rows
    assert len(versions) == 2
    earlier = await owner.recall("meeting", known_at=versions[0]["recorded_at"])
    assert texts(earlier) == ["The meeting is on Monday."]


async def test_filters_apply_before_ranking(owner):
    await owner.record(
        "a", turns(*(f"Deploy the server, take {n}" for n in range(40))), project="a"
    )
    await owner.record("b", turns("We ship the server on Fridays."), project="b")
    await owner.record("g", turns("Every server is in the cellar."))

    found = await owner.recall("deploy the server", project="b", limit=2, wait=20)

    assert {hit.thread for hit in found.hits} == {"b", "g"}


async def test_spaces_do_not_see_each_other(owner):
    other = owner.using(f"{owner.space}-b")
    await other.record("t", turns("The safe's code is 4711."))

    assert (await owner.recall("safe code")).hits == ()
    assert (await owner.sql("FROM turns")).rows == ()
    assert ids(await other.recall("safe code")) == ["1"]


async def test_system_and_synthetic_turns_are_kept_but_not_recalled(owner):
    await owner.record("s", turns("You are a pirate captain.", role="system"))
    await owner.record("w", turns("Wake up, pirate captain.", synthetic=True))

    assert (await owner.recall("pirate captain")).hits == ()
    assert len((await owner.sql("FROM turns")).rows) == 2


async def test_the_end_of_a_long_turn_is_found_by_meaning(owner):
    filler = "The quarterly figures were reconciled against the ledger. " * 150
    await owner.record("t", turns(filler + "My puppy chewed the sofa.", "Rain is forecast."))

    [best] = (await owner.recall("dog destroying furniture", limit=1, wait=25)).hits

    assert best.id == "1"
    assert "puppy" in best.excerpt


async def test_a_pasted_document_and_a_long_thread_are_ordinary(owner):
    document = "lorem " + "\n" * 500_000 + " xylophone"
    await owner.record("doc", turns(document))
    await owner.record("long", turns(*["ok"] * 4999, "The last word is marzipan."))

    assert texts(await owner.recall("xylophone", limit=1, wait=25)) == [document]
    assert ids(await owner.recall("marzipan", limit=1, wait=25)) == ["5000"]


async def test_replies_with_many_large_turns_are_cut_to_fit(owner):
    await owner.record("t", turns(*(f"report {n}" + " " * 900_000 for n in range(12))))

    found = await owner.recall("report", limit=12, wait=25)

    assert len(found.hits) == 12
    assert [found.hits[0].truncated, found.hits[-1].truncated] == [False, True]


async def test_concurrent_requests_get_the_same_answer(owner):
    await owner.record("t", turns(*["Same words."] * 20))
    now = "2026-01-01T00:00:00Z"

    replies = await asyncio.gather(*(owner.recall("words", now=now, wait=20) for _ in range(40)))

    assert all(reply.hits == replies[0].hits for reply in replies)
    assert len(replies[0].hits) == 10


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"query": "x" * (limits.QUERY_CHARACTERS + 1)}, f"{limits.QUERY_CHARACTERS} characters"),
        (
            {"query": "x", "limit": 10**6},
            f"limit: Input should be less than or equal to {limits.HITS}",
        ),
        ({"query": " "}, "query: must not be blank"),
        ({"query": "x", "projekt\r\n": "a"}, "projekt"),
        ({"query": "x", "now": "2026-01-01T00:00:00"}, "now: Input should have timezone"),
        ([], "object"),
    ],
)
async def test_a_bad_request_is_refused_with_its_cause(owner, body, named):
    subject = f"memlane.api.{owner.space}.recall"

    reply = await owner.connection.request(subject, json.dumps(body).encode(), 10)

    assert reply.headers["Nats-Service-Error-Code"] == "400"
    assert named in reply.headers["Nats-Service-Error"]


async def test_a_turn_past_the_limit_is_refused_before_anything_is_published(owner):
    with pytest.raises(InvalidRequest, match=f"limited to {limits.TURN_BYTES} bytes"):
        await owner.record("t", turns(*["fine"] * 600, "x" * (limits.TURN_BYTES + 1)))

    assert (await owner.describe()).turns == 0


async def test_an_event_past_the_limit_is_refused(owner):
    with pytest.raises(TooLarge, match="An event is limited to"):
        await owner.record("t", turns("\x01" * 1_000_000))


async def test_a_thread_is_listed_with_the_users_first_words(owner):
    said = [("system", "Be brief."), ("user", "What should\nI cook?"), ("user", "Quickly.")]
    await owner.record(
        "chat:1",
        [{"id": str(n), "role": role, "text": text} for n, (role, text) in enumerate(said)],
    )

    assert [each.opening for each in (await owner.list_threads()).threads] == [
        "What should I cook?"
    ]
