"""What users expect to come first, in a space of a few turns and among many others."""

import unicodedata

import pytest

from tests.support.turns import ids, texts

WAIT = {"wait": 25}
CHATTER = """The boiler makes a knocking noise in the mornings.
I need to renew my passport before the summer.
We had pasta with pesto for dinner.
My sister is moving to a bigger flat.
The bus was twenty minutes late again.
I have been reading a long novel about whalers.
The neighbours got a new puppy.
I should really clean the gutters.
The quarterly report took all afternoon.
I tried a new yoga class and liked it.
Our tomatoes are finally ripening.
The printer is out of ink.""".splitlines()


def said(text, speaker=None, at="2024-03-01T10:00:00Z", role="user", **fields):
    return {"role": role, "speaker": speaker, "text": text, "at": at, **fields}


async def record(memlane, thread, *turns, **scope):
    numbered = [{"id": f"{thread}{n}"} | turn for n, turn in enumerate(turns, 1)]
    await memlane.record(thread, numbered, **scope)


async def apart(memlane, *turns):
    """Each in a thread of its own."""
    for n, turn in enumerate(turns):
        await record(memlane, f"own{n}-", turn)


async def first(memlane, query, **fields):
    [hit] = (await memlane.recall(query, limit=1, **WAIT, **fields)).hits
    return hit


@pytest.fixture(params=["new", "lived in"])
async def memlane(request, owner):
    if request.param == "lived in":
        for month in range(1, 6):
            at = f"2022-0{month}-10T09:00:00Z"
            await record(owner, f"chatter{month}-", *(said(text, at=at) for text in CHATTER))
    return owner


async def test_what_the_assistant_recommended_is_the_assistants_turn(memlane):
    await record(
        memlane,
        "t",
        said("I need a tent for my trek in Norway. Which one should I buy?"),
        said("I would go for the Hilleberg Akto: it is light and stormproof.", role="assistant"),
        said("Thanks, I will order the tent tonight."),
    )

    for query in ("What tent did you recommend?", "remind me which tent u suggested for Norway"):
        assert (await first(memlane, query)).id == "t2"
    assert (await first(memlane, "Where am I going trekking?")).id == "t1"


async def test_the_assistants_answer_is_found_when_it_is_asked_for_as_a_thing(memlane):
    await record(
        memlane,
        "t",
        said("My bread keeps coming out flat. What is wrong?"),
        said("Prove the dough for longer, somewhere warm.", role="assistant"),
    )

    assert (await first(memlane, "What was your fix for my flat bread?")).id == "t2"


async def test_a_paraphrase_with_no_shared_word_beats_a_threads_opening(memlane):
    by_query = {
        "Who is coming to supper?": "I'm cooking for eight on Saturday, so I will start early.",
        "Which food is dangerous for me?": "My sister is vegetarian, and I have a peanut allergy.",
        "What are my phobias?": "Spiders terrify me.",
        "What car do I drive?": "The Subaru needs new brake pads.",
        "Who am I married to?": "My wife is called Ingrid.",
    }
    await record(memlane, "t", *map(said, by_query.values()))

    for query, text in list(by_query.items())[1:]:
        assert (await first(memlane, query)).text == text


async def test_an_identifier_is_matched_exactly(memlane):
    names = [
        *("db-prod-02.internal", "db-prod-03.internal", "ERR_CONN_RESET", "ERR_CONN_REFUSED"),
        *("/etc/nginx/sites/a.conf", "/etc/nginx/sites/b.conf", "E4012", "E4021", "10.0.3.7"),
        *("10.0.7.3", "us-east-1", "eu-east-1"),
    ]
    logged = (said(f"The deploy failed at {name}.", role="assistant") for name in names)
    await record(memlane, "t", said("Why did my deploy fail? What happened?"), *logged)

    for name in names:
        for query in (name, f"what happened with {name}?"):
            assert (await first(memlane, query)).text == f"The deploy failed at {name}."


async def test_chinese_japanese_and_accented_text_is_found_by_keyword(memlane):
    by_query = {
        "北京": "我下个月要去北京出差",
        "寿司": "昨日は友達と寿司を食べました",
        "Kubernetes": "我们用Kubernetes部署服务",
        "上海的天气怎么样": "上海最近天气很热",
        "zurich cafe": "Wir trafen uns im Café in Zürich",
        unicodedata.normalize("NFD", "naïveté"): "Sa naivete me surprend",
    }
    await record(memlane, "t", *map(said, by_query.values()))

    for query, text in by_query.items():
        assert (await first(memlane, query)).text == text


async def test_a_word_in_a_script_that_the_model_cannot_read_is_found_by_its_spelling(memlane):
    by_query = {
        "काम": "मुझे काम पसंद है",
        "कम": "मुझे कम चाहिए",
        "المدرسة": "ذَهَبْتُ إِلَى المَدْرَسَةِ",
        "שלום": "שָׁלוֹם לכולם",
        "கால்": "கால் வலி",
        "கல்": "கல் வீடு",
    }
    await record(memlane, "t", *map(said, [*by_query.values(), "Vi dro til Bodø", "Đà Nẵng trip"]))

    assert [(await first(memlane, query)).text for query in by_query] == [*by_query.values()]


async def test_punctuation_in_a_query_is_data(memlane):
    await apart(memlane, said("I write C++ at the observatory."), said("I bake sourdough."))

    for query in ('"observatory', "observatory AND (NOT *", "-observatory:^~ \\", "%observatory';"):
        assert "observatory" in (await first(memlane, query)).text
    assert (await memlane.recall("?!*", **WAIT)).complete


async def test_relative_dates_are_read_against_now(memlane):
    days = ["2023-03-14", "2024-01-20", "2024-03-12", "2024-04-02", "2024-05-08", "2024-05-14"]
    await apart(memlane, *(said("I went swimming.", at=f"{day}T12:00:00Z") for day in days))

    for when, now, day in [
        ("last week", "2024-05-15", "2024-05-08"),
        ("last week", "2024-01-24", "2024-01-20"),
        ("yesterday", "2024-05-15", "2024-05-14"),
        ("in March", "2024-05-15", "2024-03-12"),
        ("in March", "2023-12-01", "2023-03-14"),
        ("in March", "2031-01-01", "2024-03-12"),
        ("on 02.04.2024", "2024-05-15", "2024-04-02"),
    ]:
        hit = await first(memlane, f"Did I swim {when}?", now=f"{now}T12:00:00Z")
        assert (when, f"{hit.at:%F}") == (when, day)


async def test_days_begin_in_the_askers_time_zone(memlane):
    await apart(
        memlane,
        said("I called the dentist.", at="2024-05-13T20:00:00Z"),
        said("I called the dentist.", at="2024-05-14T20:00:00Z"),
    )
    asked = {"query": "Who did I call yesterday?", "now": "2024-05-15T08:00:00Z"}

    assert (await first(memlane, **asked)).at.day == 14
    assert (await first(memlane, **asked, timezone="Asia/Tokyo")).at.day == 13


async def test_a_turn_is_found_by_the_day_that_it_speaks_of(memlane):
    await apart(
        memlane,
        said("I went to a concert last Friday.", at="2024-05-14T12:00:00Z"),
        said("I went to a concert last Friday.", at="2024-07-02T12:00:00Z"),
    )

    assert (await first(memlane, "Which concert was I at on 10 May 2024?")).at.month == 5


@pytest.mark.parametrize("older", ["My locker code is 4417.", "My locker code is 9902."])
async def test_of_two_tellings_the_newer_comes_first_in_whatever_order_they_came(memlane, older):
    await record(memlane, "new", said("Hello."), said("My locker code is 4417.", id="newer"))
    await record(memlane, "old", said(older, at="2023-03-01T10:00:00Z", id="older"))

    assert ids(await memlane.recall("What is my locker code?", **WAIT))[:2] == ["newer", "older"]


async def test_a_named_speakers_turn_comes_first_by_name_or_by_nickname(memlane):
    await record(memlane, "a", said("hey Kate how r u", "Elisabeth"), said("good thx", "emi_92"))
    await apart(
        memlane, said("i work as a nurse", "emi_92"), said("i work as a pilot", "Elisabeth")
    )

    nurses = [("Kate", "nurse"), ("Emily", "nurse")]
    for name, job in [("Elisabeth", "pilot"), ("Elis", "pilot"), *nurses]:
        assert job in (await first(memlane, f"What does {name} do for work?")).text


async def test_an_answer_in_a_burst_is_found_by_the_question_before_it(memlane):
    await record(
        memlane,
        "t",
        said("the rain today is unreal", "Noor"),
        said("ikr", "Ben"),
        said("btw whats ur fav board game", "Ben"),
        said("hmm", "Noor"),
        said("probably Carcassonne tbh", "Noor"),
    )

    found = await memlane.recall("What is Noor's favourite board game?", limit=2, **WAIT)

    assert "t5" in ids(found) and "t4" not in ids(found)


async def test_a_thread_is_found_by_its_latest_title(memlane):
    opening = said("Which tiles go with oak?")
    await record(memlane, "t", opening, said("Green ones.", role="assistant"), title="Scullery")
    await record(memlane, "t", said("Thanks.", id="later"), title="Pantry refit")
    await record(memlane, "u", said("The hallway needs a coat of paint."), title="Odd jobs")

    assert (await first(memlane, "What did we decide about the pantry?")).thread == "t"
    explained = await memlane.recall("scullery", explain=True, **WAIT)
    by_title = [s.value for hit in explained.hits for s in hit.signals if s.name == "title"]
    assert not any(by_title)


async def test_a_memory_outranks_the_turn_that_it_came_from(memlane):
    await record(memlane, "t", said("By the way, I am allergic to peanuts, so be careful."))
    await memlane.remember("Is allergic to peanuts")

    found = await memlane.recall("What am I allergic to?", **WAIT)

    assert [hit.type for hit in found.hits[:2]] == ["memory", "turn"]


async def test_a_memory_that_only_repeats_turns_takes_no_turns_place(owner):
    await record(owner, "t", said("I keep bees on the roof."), said("The invoice is overdue."))
    await owner.remember("I keep bees on the roof.", kind="summary", tags=["extractive"])

    found = await owner.recall("bees on the roof", **WAIT)

    assert [hit.type for hit in found.hits] == ["turn", "turn", "memory"]
    assert (await first(owner, "bees on the roof", types=["memory"])).kind == "summary"


async def test_a_cold_turn_is_still_found_by_its_words(memlane):
    await apart(memlane, said("I lent my theodolite to the surveyor."), said("I borrowed a drill."))
    await memlane.cool_turns([{"thread": "own0-", "id": "own0-1"}])

    assert "surveyor" in (await first(memlane, "Who has my theodolite?")).text


async def test_explain_names_the_signals_and_changes_no_score(memlane):
    await apart(memlane, said("I keep bees.", "Ada"), said("I keep goats.", "Bo"))

    plain = await memlane.recall("Does Ada keep bees?", **WAIT)
    explained = await memlane.recall("Does Ada keep bees?", explain=True, **WAIT)

    assert [hit.score for hit in plain.hits] == pytest.approx([h.score for h in explained.hits])
    for hit in explained.hits:
        assert sum(signal.share for signal in hit.signals) == pytest.approx(1, abs=0.01)
        assert sum(signal.value for signal in hit.signals) == pytest.approx(hit.score, abs=0.01)
    helped = {signal.name for signal in explained.hits[0].signals if signal.share > 0}
    assert {"keywords", "speaker"} <= helped


async def test_what_a_filter_hides_has_no_effect_on_what_is_shown(owner):
    query = {"query": "Which kiln did Mo buy in March?", "now": "2024-06-01T00:00:00Z", **WAIT}
    await record(owner, "t", said("Which kiln did you buy?", "Ann"), said("The red one.", "Moira"))
    before = await owner.recall(**query, project="mine")
    [row] = (await owner.sql("SELECT max(recorded_at) AS latest FROM turn_versions")).rows

    secret = (said(f"Thanks Mo, the kiln is kiln {n}.", "Mo", id=f"x{n}") for n in range(5))
    await record(owner, "t", *secret, project="theirs")

    assert (await owner.recall(**query, project="mine")).hits == before.hits
    assert (await owner.recall(**query, known_at=row["latest"])).hits == before.hits
    assert len(texts(await owner.recall(**query))) == 7
