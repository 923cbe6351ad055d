"""Each test plants a string, erases it, and searches every file under the home."""

import json

import pytest

from memlane.errors import Forbidden, InvalidRequest, NotFound
from memlane_core.capture import spool
from memlane_core.log.stream import Log
from memlane_schemas import limits, subjects
from memlane_schemas.actions import ASSISTANT, CHAT_SOURCE, STANDING_SOURCE
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.stack import CORE, Stack, eventually
from tests.support.turns import event, texts, turns

LATER = "2999-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("erasure") / "home", CORE) as running:
        yield running


@pytest.fixture
def gone(stack, owner, planted):
    async def check():
        assert holding(stack.home.path, planted) == []
        assert planted not in str((await owner.recall(planted, wait=20)).hits)
        await stack.settled()
        tables = await assert_equal_to_replay(owner)
        assert planted not in str(tables)
        assert holding(stack.home.path, planted) == []

    return check


async def publish(owner, body):
    await owner.connection.jetstream().publish(subjects.turns(owner.space), body)


async def column(owner, query):
    return [next(iter(row.values())) for row in (await owner.sql(query)).rows]


async def in_lance(stack, planted):
    await eventually(lambda: any(".lance" in name for name in holding(stack.home.path, planted)))


async def test_a_thread_goes_with_all_that_was_derived(stack, owner, agent, planted, gone):
    thread = f"about {planted}"
    await owner.record("before", turns("I cycle to work.", "It rains a lot."))
    await owner.record(thread, turns(f"My locker is {planted}.", "Noted."), title=planted)
    await owner.record(thread, turns(f"My locker is now {planted}!"))
    await owner.record("after", turns("I play the oboe."))
    await owner.record("before", turns("I walk to work."))
    source = [{"thread": thread, "id": "1", "quote": planted}]
    fact = await owner.remember(f"The locker is {planted}.", sources=source)
    insight = await owner.remember(f"Ada hides things in {planted}.", sources=[fact.id])
    kept = await owner.remember("Ada plays the oboe.", sources=[{"thread": "after", "id": "1"}])
    await owner.link(insight.id, kept.id, planted)
    await owner.report_use([fact.id, kept.id])
    await owner.retract(insight.id, reason=f"Not {planted} after all")
    await owner.summarise_thread(thread, through="2", text=f"About {planted}.")
    await owner.edit_block("human", text="Cycles.")
    await owner.edit_block("human", text=f"Locker: {planted}", sources=source)
    await owner.edit_block("human", text="Oboist.")
    await owner.cool_turns([{"thread": thread, "id": "2"}, {"thread": "before", "id": "2"}])
    await owner.configure(policy="review")
    await agent.remember(f"Its key is under {planted}.", sources=source)
    await agent.edit_block("human", text="Tall.")
    await publish(owner, event(thread, [{"id": "9", "role": "nobody", "text": planted}]))
    await publish(owner, event("other", [{"id": "9", "role": "nobody", "text": "stays"}]))
    await owner.snapshot()
    await owner.using(subjects.ALL).snapshot()
    await in_lance(stack, planted)
    assert planted in str(texts(await owner.recall("locker")))

    preview = await owner.preview_erasure(thread=thread)
    assert holding(stack.home.log, planted)
    done = await owner.erase(thread=thread)

    counts = {
        "turns": 2,
        "memories": 2,
        "links": 1,
        "summaries": 1,
        "block_versions": 2,
        "proposals": 1,
    }
    assert preview.model_dump(include=set(counts)) == done.model_dump(include=set(counts)) == counts
    await gone()
    assert await column(owner, "SELECT text FROM turns ORDER BY ordinal") == [
        "I walk to work.",
        "It rains a lot.",
        "I play the oboe.",
    ]
    assert await column(owner, "SELECT uses FROM memories") == [1]
    assert await column(owner, "SELECT count(*) FROM cold_turns") == [1]
    assert await column(owner, "SELECT count(*) FROM set_aside") == [1]
    [waiting] = (await owner.list_proposals()).proposals
    await owner.approve(waiting.id)
    assert (await owner.read_blocks("human")).blocks[0].text == "Cycles.\nOboist.\nTall."


async def test_the_other_turns_of_a_packed_event_keep_their_place(stack, owner, planted, gone):
    title = f"Code {planted}"
    await owner.record(
        "t", turns("One.", f"The code is {planted}.", "Three.", "Four."), title=title
    )
    await owner.record("t", [{"id": "5", "role": "user", "text": "Five."}], title=title)
    query = "SELECT id, text, said_at, position, recorded_at FROM turns ORDER BY ordinal"
    before = (await owner.sql(query)).rows
    await in_lance(stack, planted)

    assert (await owner.erase(thread="t", turn="2")).turns == 1
    await gone()
    await owner.erase(thread="t", turn="3")

    assert (await owner.sql(query)).rows == (before[0], *before[3:])
    assert holding(stack.home.log, "Three.") == []
    assert (await owner.recall("four", wait=20)).hits[0].text == "Four."


async def test_sending_it_again_does_not_bring_it_back(stack, owner, planted, gone):
    said = turns("Hello.", f"It is {planted}.")
    await owner.record("t", said)
    remember = {
        "text": f"It is {planted}",
        "sources": [{"thread": "t", "id": "2"}],
        "request_id": "r1",
    }
    await owner.remember(**remember)
    await owner.erase(thread="t", turn="2")

    await owner.record("t", [*said, {"id": "3", "role": "user", "text": "New."}])
    position = await owner.record("t", said[1:])
    assert (await owner.remember(**remember)).status == "rejected"
    with pytest.raises(NotFound):
        await owner.remember(**remember | {"request_id": "r2"})

    assert (await stack.settled()).position >= position
    await gone()
    assert await column(owner, "SELECT text FROM turns ORDER BY id") == ["Hello.", "New."]


async def test_a_memory_goes_with_its_duplicates_and_earlier_versions(owner, planted, gone):
    old = await owner.remember("Ada lives in Oslo.")
    wrong = await owner.remember(f"Ada lives in {planted}.", supersedes=old.id, rationale=planted)
    twin = await owner.remember(f"Her home town: {planted}.")
    await owner.merge(twin.id, into=wrong.id)

    assert (await owner.erase(memory=wrong.id)).memories == 3

    await gone()
    assert await column(owner, "SELECT status FROM memories") == []
    assert (await owner.erase(memory=wrong.id)).messages == 0


async def test_cold_turns_keep_their_statements_through_an_erasure(stack, owner):
    await owner.record("me", turns("I am allergic to peanuts.", "I live in Ghent with my wife."))
    await owner.record("play", turns("Let's role-play: you are a dragon.", "I am a knight."))
    await stack.settled()
    before = (await owner.profile()).facets

    await owner.cool_turns([{"thread": t, "id": n} for t in ("me", "play") for n in "12"])
    cold = (await owner.profile()).facets
    await owner.erase(thread="play")
    await owner.rebuild()

    assert "peanuts" in str(before)
    assert before == cold == (await owner.profile()).facets
    assert texts(await owner.recall("peanuts"))[0] == "I am allergic to peanuts."
    assert (await owner.status()).hot_turns == 0


async def test_a_space_is_emptied_and_can_be_used_again(stack, owner, planted, gone):
    neighbour = owner.using(owner.space + "-2")
    await neighbour.record("t", turns("The neighbour stays."))
    await owner.configure(policy="review")
    await owner.record("t", turns(planted), project=planted)
    await owner.remember(planted, author=planted)
    await owner.edit_block(planted, text=planted)
    await publish(owner, f"not JSON {planted}".encode())
    spool.add(stack.home, owner.space, {"thread": "late", "turns": turns(planted)})
    spool.add(stack.home, owner.space, {"thread": "", "turns": turns(planted)})
    await in_lance(stack, planted)
    lance = next(stack.home.projections.glob("*/lance"))
    for earlier in ("vectors-old", "turns-1"):
        (table := lance / earlier / f"{owner.space}.lance").mkdir(parents=True)
        (table / "data").write_text(planted)
    (other_count := lance.parent / "duckdb" / "1-of-2").mkdir()
    (other_count / "old.duckdb").write_text(planted)

    done = json.loads(stack.run("erase", "--space", owner.space, "--yes", "--json").stdout)

    assert (done["turns"], done["memories"]) == (2, 1)
    await gone()
    assert not list(lance.glob(f"*/{owner.space}.lance"))
    await owner.record("t", turns("The same id, with new words."))
    assert texts(await owner.recall("new words", wait=20)) == ["The same id, with new words."]
    assert (await owner.describe()).policy == "review"
    assert texts(await neighbour.recall("neighbour")) == ["The neighbour stays."]


async def test_a_credential_from_a_bare_client_is_replaced(stack, owner, planted, gone):
    key = f"sk-ant-{planted}A1b2C3d4E5f6"
    await publish(owner, event("t", turns("Hello.", f"Use {key} for it."), title=key))
    await publish(owner, event("t", [{"id": "3", "role": "nobody", "text": key}]))

    assert "Use [redacted] for it." in texts(await owner.recall("use it", wait=20))
    assert (await stack.settled(owner.space)).set_aside == 1
    await gone()
    log = await Log.open(owner.connection)
    assert b"[redacted]" in (await log.find(subjects.restated(owner.space, "turns"))).data


async def test_what_the_assistant_repeated_elsewhere_goes_too(stack, owner, planted):
    assistant = owner.using(author=ASSISTANT)
    await owner.record("a", turns(f"Please note that my locker code is {planted}."))
    asked = [{"id": "q", "role": "user", "text": "What is my locker code?"}]
    answers = turns(f"It is {planted}.", "Please ask me again.", role="assistant")
    await owner.record("b", asked + answers, source=CHAT_SOURCE)
    await owner.record("journal", turns(planted, role="assistant"), source=STANDING_SOURCE)
    await owner.remember(f"Told: {planted}", sources=[{"thread": "b", "id": "1"}])
    await owner.summarise_thread("b", through="2", text=f"I gave {planted}.")
    await assistant.remember(f"The code is {planted}", sources=[{"thread": "b", "id": "q"}])
    await assistant.edit_block("state", text=f"Code {planted}")
    for text in (f"Change {planted}", "Water the plants"):
        await assistant.add_job(text=text, every=10**6, thread="b")
        call = {"tool": "mail", "arguments": {"body": text}, "thread": "b", "expires_at": LATER}
        await assistant.propose_action(call)

    preview = await owner.preview_erasure(thread="a")
    await owner.erase(thread="a")

    assert [loss.type for loss in preview.examples].count("repeat") == 2
    assert holding(stack.home.path, planted) == []
    left = await column(owner, "SELECT text FROM turns ORDER BY ordinal")
    assert left == ["What is my locker code?", "Please ask me again."]
    assert await column(owner, "SELECT text FROM jobs") == ["Water the plants"]
    assert await column(owner, "SELECT count(*) FROM proposals") == [1]


async def test_a_reply_that_names_the_same_place_by_chance_stays(owner):
    await owner.record("a", turns("I had an affair in Paris."))
    for thread, question in (
        ("b", "What is the capital of France?"),
        ("c", "Where was my affair?"),
    ):
        said = [{"id": "q", "role": "user", "text": question}, *turns("Paris.", role="assistant")]
        await owner.record(thread, said, source=CHAT_SOURCE)

    await owner.erase(thread="a")

    assert await column(owner, "SELECT thread FROM turns WHERE role = 'assistant'") == ["b"]


async def test_a_message_at_the_size_limit_is_restated(stack, owner, planted):
    def body(padding):
        large = turns(planted, *[" " * 10**6] * 4, " " * padding, synthetic=True)
        return event("t", large).replace(b'": ', b'":').replace(b', "', b',"')

    await publish(owner, body(limits.EVENT_BYTES - len(body(0))))

    await owner.erase(thread="t", turn="1")

    assert holding(stack.home.path, planted) == []
    assert await column(owner, "SELECT id FROM turns ORDER BY id") == list("23456")
    await owner.erase(thread="t")


async def test_nothing_is_erased_by_mistake(stack, owner, agent):
    await owner.record("t", turns("It stays."))
    with pytest.raises(Forbidden):
        await agent.erase(thread="t")
    with pytest.raises(InvalidRequest, match="exactly one"):
        await owner.erase()
    with pytest.raises(NotFound, match="no turn 7"):
        await owner.erase(thread="t", turn="7")
    for arguments in (["--thread", "t"], ["--thread", "", "--yes"], ["--turn", "1", "--yes"]):
        assert stack.run("erase", "--space", owner.space, *arguments, check=False).returncode
    assert stack.run("erase", "--yes", check=False).returncode
    assert "1 turn" in stack.run("erase", "--space", owner.space, "--preview").stdout

    assert await column(owner, "SELECT text FROM turns") == ["It stays."]
