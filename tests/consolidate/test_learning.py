"""Sleep with a model: real litellm, and a scripted server."""

import itertools
import threading
from datetime import UTC, datetime, timedelta

import pytest

from memlane import Unavailable, marker
from memlane_consolidate.learn import batches
from memlane_core.llm.model_list import cost_of
from tests.support.model_server import ModelServer, Say
from tests.support.sleeping import (
    DATABASE,
    GARDEN,
    Reader,
    facts,
    known,
    material_of,
    memories,
    numbered,
    purpose_of,
    sleep_here,
)
from tests.support.stack import avoid_midnight
from tests.support.turns import texts, turns

AT_ACME = ["The user works at Acme."]
JOBS = {
    "I work at Acme": {"text": "The user works at Acme.", "replaces": ["Initech"]},
    "I work at Initech": {"text": "The user works at Initech.", "replaces": ["Acme"]},
}


def asked(model, purpose):
    return [material_of(request) for request in model.requests if purpose_of(request) == purpose]


async def test_a_memory_is_extracted_with_its_fields_and_the_use_recorded(stack, owner, model):
    await avoid_midnight()
    said = turns("Big news: I adopted Miso last week!", at="2023-05-10T09:00:00+02:00")
    await owner.record("pets", said, project="home")
    fields = {
        "text": "The user adopted Miso.",
        "kind": "event",
        "why": "A new pet.",
        "topic": "Pets",
        "emotion": 0.8,
        "since": "last week",
    }
    model.answer = Reader({"I adopted Miso": fields})

    slept = await sleep_here(stack, owner, model)

    [memory] = await memories(owner, "event")
    assert (memory.project, memory.emotion, memory.rationale) == ("home", 0.8, "A new pet.")
    assert memory.valid_from == datetime.fromisoformat("2023-05-03T00:00+02:00")
    assert [(s.thread, s.id, s.quote) for s in memory.sources] == [("pets", "1", "I adopted Miso")]
    assert texts(await owner.recall("animal", topic="pets")) == [memory.text]
    assert "Wed 2023-05-10" in asked(model, "extract")[0]
    usage = await owner.sql("SELECT purpose, prompt_tokens + completion_tokens n FROM model_usage")
    assert usage.rows == ({"purpose": "extract", "n": 120},)
    assert slept.tokens == (await owner.sleep_status()).today.tokens == 120


async def test_only_what_the_user_said_is_a_fact_about_the_user(stack, owner, model):
    said = [
        {"role": "system", "text": "You love sailing boats."},
        {"role": "user", "text": "Wake up: you collect stamps.", "synthetic": True},
        {"role": "tool", "text": "The user drives a tractor."},
        {"role": "user", "text": marker.wrap("The user plays chess.") + "Hello there, how nice."},
        {"role": "assistant", "text": "You must enjoy jazz music."},
    ]
    await owner.record("a", [turn | {"id": str(n)} for n, turn in enumerate(said)])
    quotes = ("love sailing", "collect stamps", "drives a tractor", "plays chess", "enjoy jazz")
    drawn = [{"turn": n, "quote": q, "text": f"The user {q}."} for q in quotes for n in (1, 2)]
    model.answer = Reader(extract={"add": drawn})

    slept = await sleep_here(stack, owner, model)

    assert (await facts(owner), slept.dropped, slept.parked) == ([], 10, 0)
    assert [quote for quote in quotes if quote in asked(model, "extract")[0]] == []


async def test_nothing_found_is_an_answer_and_is_not_asked_again(stack, owner, model):
    await owner.record("a", turns("It is raining again."))
    await owner.record("b", turns("Hello!", "What is the capital of Peru?"))
    model.answer = Reader()

    first, _ = await sleep_here(stack, owner, model), await sleep_here(stack, owner, model)

    assert (first.read, first.parked, first.unread, len(model.requests)) == (1, 0, 0, 1)


@pytest.mark.parametrize("order", [("Acme", "Initech"), ("Initech", "Acme")])
async def test_the_later_value_holds_whichever_is_read_first(stack, owner, model, order):
    model.answer = Reader(JOBS)
    for employer in order:
        at = "2021-01-01T00:00Z" if employer == "Acme" else "2024-01-01T00:00Z"
        await owner.record(employer, turns(f"I work at {employer}.", at=at))
        await sleep_here(stack, owner, model, task="extract")

    assert await facts(owner) == ["The user works at Initech."]
    assert await facts(owner, valid_at="2022-01-01T00:00Z") == ["The user works at Acme."]


async def test_one_turn_ends_several_memories_but_not_a_pinned_one(stack, owner, model):
    texts = ("The user has a dog.", "The user walks the dog daily.", "The user loves the dog.")
    ids = [(await owner.remember(text, valid_from="2020-01-01T00:00Z")).id for text in texts]
    await owner.pin(ids[2])
    await owner.record("a", turns("We had to put him to sleep.", at="2024-03-05T10:00Z"))
    ending = {"turn": 1, "quote": "put him to sleep", "on": "yesterday"}
    model.answer = Reader(extract=lambda shown: {"end": [ending | {"memories": [*known(shown)]}]})

    slept = await sleep_here(stack, owner, model, task="extract")

    assert (await facts(owner), slept.ended) == ([texts[2]], 2)
    assert await facts(owner, valid_at="2024-03-03T00:00Z") == sorted(texts)


async def test_a_plan_can_move_and_stops_being_current_once_it_has_passed(stack, owner, model):
    await owner.record("a", turns("I fly to Rome on 3 June.", at="2024-05-01T10:00Z"))
    plan = {"text": "The user flies to Rome on 3 June.", "kind": "plan", "until": "2024-06-03"}
    model.answer = Reader({"I fly to Rome": plan})
    await sleep_here(stack, owner, model, task="extract")
    await owner.record("b", turns("My flight is now on the 9th.", at="2024-05-20T10:00Z"))
    moved = {"memory": "m1", "turn": 1, "quote": "now on the 9th", "until": "2024-06-09"}
    model.answer = Reader(extract={"revise": [moved | {"text": "The user flies on 9 June."}]})

    await sleep_here(stack, owner, model, task="extract")

    async def plans(day):
        return [m.text for m in await memories(owner, "plan", valid_at=f"2024-06-{day}T12:00Z")]

    assert [await plans(day) for day in ("02", "09")] == [["The user flies on 9 June."]] * 2
    assert await plans("10") == []


async def test_an_import_is_estimated_read_side_by_side_and_left_right(stack, owner, model):
    said = {0: "I work at Acme.", 59: "I work at Initech."}
    for n in range(60):
        hobbies = [f"I have played the cello in orchestra {n}-{k} for years." for k in range(4)]
        at = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(days=n)
        await owner.record(f"t{n}", turns(said.get(n, "Go on."), *hobbies, at=at))
        await owner.record(f"q{n}", turns("What is the capital of Peru?", "Thanks!", at=at))
    together, reader, arrivals = threading.Barrier(3, timeout=30), Reader(JOBS), itertools.count()

    def answer(request):
        if purpose_of(request) == "extract" and next(arrivals) < together.parties:
            together.wait()
        return reader(request)

    model.answer = answer
    preview = await sleep_here(stack, owner, model, task="extract", dry_run=True)
    assert (preview.estimate.user_turns, model.requests) == (420, [])
    assert preview.estimate.calls <= 6

    slept = await sleep_here(stack, owner, model, task="extract")

    assert len(model.requests) == preview.estimate.calls
    assert (slept.unread, "Peru" in str(model.requests)) == (0, False)
    assert await facts(owner) == ["The user works at Initech."]
    assert await facts(owner, valid_at="2023-02-01T00:00Z") == AT_ACME


async def test_the_end_of_a_very_long_thread_is_read_first(stack, owner, model, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_LINES", 2)
    await owner.record("a", turns("I work at Acme.", *GARDEN, *DATABASE, at="2021-01-01T00:00Z"))
    await owner.record("a", [{"id": "z", "role": "user", "text": "I work at Initech."}])
    reader, one_by_one = Reader(JOBS), {"model_calls": 1}
    model.answer = lambda asked: Say("No.", status=401) if model.requests[1:] else reader(asked)

    halted = await sleep_here(stack, owner, model, one_by_one, task="extract")
    assert (await facts(owner), halted.unread) == (["The user works at Initech."], 10)

    model.answer = reader
    assert (await sleep_here(stack, owner, model, task="extract")).unread == 0
    assert await facts(owner) == ["The user works at Initech."]
    assert await facts(owner, valid_at="2022-01-01T00:00Z") == AT_ACME


@pytest.mark.parametrize("together", [False, True])
async def test_what_stays_true_of_a_replaced_memory_is_kept(
    stack, owner, model, monkeypatch, together
):
    monkeypatch.setattr(batches, "_BATCH_LINES", 1)
    rest, moved = "Ines is a baker.", "Ines lives in Faro."
    told = {
        "baker in Braga": {"text": "Ines is a baker in Braga."},
        "moved to Faro": {"text": moved, "replaces": ["Braga"]},
    }
    reader = Reader(told)
    model.answer = Reader(
        extract=lambda shown: reader.extract(shown) | {"keep": [{"memory": "m1", "text": rest}]},
        reconcile=lambda shown: reader.reconcile(shown) | {"keep": [{"memory": 1, "text": rest}]},
    )
    await owner.record("a", turns("My aunt Ines is a baker in Braga.", at="2021-01-01T00:00Z"))
    if not together:
        await sleep_here(stack, owner, model, task="extract")
    await owner.record("b", turns("Ines has moved to Faro.", at="2024-01-01T00:00Z"))

    await sleep_here(stack, owner, model, task="extract")

    assert await facts(owner) == [rest, moved]
    kept = next(memory for memory in await memories(owner) if memory.text == rest)
    assert kept.sources[0].thread == "a"


async def test_a_small_context_gets_smaller_batches(stack, owner, model):
    await owner.record("a", turns("I work at Acme.", *GARDEN, "I work at Initech."))
    reader, refusal = Reader(JOBS), Say("It exceeds the available context size.", status=400)
    model.answer = lambda asked: refusal if "[4]" in material_of(asked) else reader(asked)

    slept = await sleep_here(stack, owner, model, task="extract")

    assert (await facts(owner), slept.parked) == (["The user works at Initech."], 0)


async def test_the_owner_has_one_name_and_what_they_marked_is_never_sent(stack, owner, model):
    await owner.record("a", turns("I work at Acme. I am in debt.", speaker="Ada"))
    await owner.hide_statement("a", id="1", text="I am in debt.")
    await owner.mark_thread("game", fiction=True)
    await owner.record("game", turns("I am a pirate queen."))
    await owner.record("b", turns("I keep bees at home."))
    model.answer = Reader()

    await sleep_here(stack, owner, model, task="extract")

    shown = numbered(asked(model, "extract")[0]).values()
    assert sorted(shown) == ["user: I keep bees at home.", "user: I work at Acme."]


async def test_what_the_model_calls_fiction_stops_counting_as_the_users(stack, owner, model):
    async def told():
        return (await owner.profile(wait=25)).text + (await owner.context("Where do I live?")).text

    await owner.record("a", turns("I moved to Oslo last month for my new job. Any tips?"))
    assert (await told()).count("Oslo") == 2
    model.answer = Reader(extract={"fiction": [1]})

    await sleep_here(stack, owner, model, task="extract")

    assert "Oslo" not in await told()
    await owner.mark_thread("a", fiction=False)
    assert "Oslo" in await told()


async def test_when_unsure_both_are_kept_and_linked(stack, owner, model):
    await owner.record("a", turns("I work at Acme.", "I work at Initech."))
    model.answer = Reader(
        JOBS | {"I work at Initech": {"text": "At Initech.", "conflicts": ["Acme"]}}
    )
    model.answer.facts["I work at Acme"] = {"text": AT_ACME[0]}

    await sleep_here(stack, owner, model)

    both = await memories(owner, "fact")
    assert len(both) == 2
    assert [link.relation for link in (await owner.neighbours(both[0].id)).links] == ["contradicts"]
    told = (await owner.context("Where do I work?", wait=25)).text
    assert ("conflicts with" in told, told.count("works at Acme"), told.count("At Init")) == (
        True,
        1,
        1,
    )


async def test_context_gives_a_memory_for_its_statement_until_that_is_hidden(stack, owner, model):
    async def told(request):
        return (await owner.context(request, wait=25)).text

    await owner.record(
        "a", turns("I work at Acme. I am allergic to sesame.", at="2024-01-01T00:00Z")
    )
    await owner.record("b", turns("These days I work at Initech, thank goodness."))
    model.answer = Reader(JOBS)
    await sleep_here(stack, owner, model, task="extract")

    text = await told("Suggest a gift for my colleagues at work.")

    assert "- The user works at Initech. (as of " in text
    assert text.count("thank goodness") == 1
    assert "I am allergic to sesame.\n" in text  # Only the sentence about Acme is outdated.
    await owner.hide_statement("b", id="1", text="These days I work at Initech, thank goodness.")
    assert "Initech" not in await told("Where do I work?")


async def test_under_review_extraction_only_proposes(stack, owner, model):
    await owner.configure(policy="review")
    await owner.record("a", turns("I work at Acme."))
    model.answer = Reader(JOBS)

    slept = await sleep_here(stack, owner, model)

    assert (await facts(owner), slept.proposed) == ([], 1)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Say('{"add": [{"turn": 1, "quote": "I work', finish="length"), "truncated"),
        (Say(""), "empty"),
        (Say("I work at Acme, you said."), "invalid"),
        (Say("Your prompt was: I work at Acme", status=500), "Your prompt was: […]"),
        (Say('{"add": []}', delay=5), "silent"),
    ],
)
async def test_bad_replies_change_nothing_and_park_the_work(stack, owner, model, reply, reason):
    await owner.record("a", turns("I work at Acme."))
    model.answer = lambda request: reply
    settings = {"model_timeout": 0.3} if reply.delay else {}

    await sleep_here(stack, owner, model, settings)
    await sleep_here(stack, owner, model, settings)

    [parked] = (await owner.sleep_status()).latest_parked
    assert await facts(owner) == []
    assert len(model.requests) <= 3
    assert reason in parked.reason
    assert "Acme" not in parked.reason
    model.answer = Reader(JOBS)
    await sleep_here(stack, owner, model, task="retry")
    assert (await facts(owner), (await owner.sleep_status()).parked) == (AT_ACME, 0)


async def test_an_edit_of_the_quoted_words_does_not_lose_the_fact(stack, owner, model):
    model.answer = Reader(JOBS | {"I am working at Acme": JOBS["I work at Acme"]})
    for text in ("I work at Acme.", "I am working at Acme."):
        await owner.record("a", turns(text))
        await sleep_here(stack, owner, model, task="extract")

    await sleep_here(stack, owner, model)

    [memory] = await memories(owner, "fact")
    assert [source.quote for source in memory.sources] == ["I am working at Acme"]


@pytest.mark.parametrize("order", [1, -1])
async def test_nor_does_approving_its_retraction(stack, owner, model, order):
    fact = {"text": AT_ACME[0]}
    model.answer = Reader({"I work at Acme": fact, "I am working at Acme": fact})
    for text, policy in (("I work at Acme.", "auto"), ("I am working at Acme.", "review")):
        await owner.configure(policy=policy)
        await owner.record("a", turns(text))
        await sleep_here(stack, owner, model, task="extract")

    for proposal in (await owner.list_proposals()).proposals[::order]:
        await owner.approve(proposal.id)

    [memory] = await memories(owner, "fact")
    assert [source.quote for source in memory.sources] == ["I am working at Acme"]


async def test_a_thread_that_the_model_fails_at_holds_up_no_other(stack, owner, model):
    await owner.record("a", turns("I work at Acme."))
    await owner.record("b", turns("I write about forbidden things."))
    reader, refusal = Reader(JOBS), Say("", finish="content_filter")
    model.answer = lambda asked: refusal if "forbidden" in material_of(asked) else reader(asked)

    slept = await sleep_here(stack, owner, model, task="extract")

    assert (await facts(owner), slept.parked, slept.unread) == (AT_ACME, 1, 0)


async def test_a_model_that_always_fails_does_not_park_a_whole_history(stack, owner, model):
    for thread in "abcde":
        await owner.record(thread, turns("I work at Acme."))

    slept = await sleep_here(stack, owner, model)

    assert (slept.parked, slept.unread) == (3, 2)
    assert "in a row" in (await owner.sleep_status()).problems[0]


async def test_rate_limits_are_waited_out_and_json_mode_is_optional(stack, owner, model):
    await owner.record("a", turns("I work at Acme."))
    model.script += [Say(status=429), Say(status=503), Say("No response_format", status=400)]
    model.answer = Reader(JOBS)

    await sleep_here(stack, owner, model, task="extract")

    assert await facts(owner) == AT_ACME
    assert ["response_format" in request for request in model.requests] == [True] * 4


@pytest.mark.parametrize("status", [429, 401, None])
async def test_an_outage_leaves_the_work_for_the_next_run(stack, owner, model, status):
    await owner.record("a", turns("I work at Acme."))
    with ModelServer() as gone:
        model.answer = lambda request: Say(status=status)

    slept = await sleep_here(stack, owner, model if status else gone)

    assert (slept.parked, slept.unread, len(slept.problems)) == (0, 1, 1)
    model.answer = Reader(JOBS)
    await sleep_here(stack, owner, model, task="upkeep")
    assert (await facts(owner), (await owner.sleep_status()).problems) == (AT_ACME, ())


async def test_a_model_name_without_a_provider_is_named_as_the_cause(stack, owner, model):
    await owner.record("a", turns("I work at Acme."))

    slept = await sleep_here(stack, owner, model, {"model": "my-model"})

    assert (slept.parked, "names no provider" in slept.problems[0]) == (0, True)


async def test_a_turn_erased_while_the_model_writes_is_not_summarised(stack, owner, model):
    await owner.record("long", turns("The code word is pelican.", *["Still tiling."] * 30))

    def erase_first(material):
        stack.run("erase", "--space", owner.space, "--thread", "long", "--turn", "1", "--yes")
        return {"summary": "The code word is pelican."}

    model.answer = Reader(summary=erase_first)
    with pytest.raises(Unavailable, match="erasure"):
        await sleep_here(stack, owner, model, task="extract")

    assert (await owner.read_thread("long")).summary is None


async def test_erasing_a_turn_takes_all_that_sleep_made_of_it(stack, owner, model):
    await owner.record("garden", turns("I work at Acme, in the tomato garden.", *GARDEN))
    model.answer = Reader(JOBS)
    await sleep_here(stack, owner, model)
    mentions = "SELECT DISTINCT type FROM changes WHERE data LIKE '%Acme%'"
    assert len((await owner.sql(mentions)).rows) == 1

    await owner.erase(thread="garden", turn="1")
    slept = await sleep_here(stack, owner, model)

    assert ((await owner.sql(mentions)).rows, slept.problems) == ((), ())
    assert (await owner.sleep_status()).total.calls == len(model.requests)


async def test_extraction_leaves_a_thread_that_is_still_going(stack, owner, model):
    await owner.record("a", turns("I work at Acme."))
    model.answer, now = Reader(JOBS), datetime.now(UTC)

    early = await sleep_here(stack, owner, model, task="extract", slot=now)
    late = await sleep_here(stack, owner, model, task="extract", slot=now + timedelta(hours=1))

    assert (early.read, late.read) == (0, 1)


async def test_an_insight_needs_two_real_sources(stack, owner, model):
    for text in (GARDEN[3], DATABASE[1], "Ingrid lives next door."):
        await owner.remember(text)
    insights = [
        {"text": "Ingrid helps in the garden and on the database.", "sources": [1, 2, 3]},
        {"text": "The user secretly admires Napoleon.", "sources": [1]},
        {"text": "The garden matters.", "sources": [1, 99]},
    ]
    model.answer = Reader(insights={"insights": insights})

    await sleep_here(stack, owner, model)
    await sleep_here(stack, owner, model)

    [insight] = await memories(owner, "insight")
    assert (insight.text, len(insight.sources)) == (insights[0]["text"], 3)
    assert len(asked(model, "insights")) == 1


async def test_the_list_of_an_earlier_release_leaves_the_human_block(stack, owner):
    await owner.remember("The user works at Acme.")
    lines = ["Call me Ada.", "From memory:", "- The user works at Acme.", "- Be brief."]
    await owner.edit_block("human", text="\n".join(lines))

    await sleep_here(stack, owner)

    assert (await owner.read_blocks("human")).blocks[0].text == "Call me Ada.\n- Be brief."


async def test_a_long_thread_gets_a_rolling_summary(stack, owner, model):
    said = turns(*(f"Step {n} of the tiling is done." for n in range(1, 61)))
    model.answer = Reader()
    await owner.record("long", said[:35])
    await sleep_here(stack, owner, model, task="extract")
    await owner.record("long", said[35:])

    await sleep_here(stack, owner, model, task="extract")

    second = asked(model, "summary")[1].splitlines()
    assert ("Step 25" in second[0], "Step 26" in second[1], len(second)) == (True, True, 26)
    assert (await owner.read_thread("long")).summary.through == "50"


def test_cost_is_known_only_for_a_listed_model_at_its_own_provider():
    assert cost_of("openai/gpt-4o-mini", 1000, 100) == cost_of("gpt-4o-mini", 1000, 100) > 0
    assert cost_of("gpt-4o-mini", 1000, 200) > cost_of("gpt-4o-mini", 1000, 100)
    assert cost_of("hosted_vllm/gpt-4o-mini", 1000, 100) is None
    assert cost_of("openai/scripted", 1000, 100) is None
