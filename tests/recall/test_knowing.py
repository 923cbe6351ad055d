"""What `context` and `profile` tell of a person. None of these sentences is a training example."""

import pytest

from memlane import NotFound
from memlane_core.text.tokens import count_tokens

NOW = "2026-10-15T12:00:00Z"
ASK = {"now": NOW, "wait": 25}
LIFE = {
    "01-10 intro": ["My name is Wanjiru, and I live in Tampere. What is a good snow shovel?"],
    "01-20 snack": ["I'm allergic to sesame. Can you list some crackers?"],
    "02-03 diet": ["I've been vegetarian for six years. How long do lentils need?"],
    "02-17 cat": ["I have a cat called Biro. Why does she chew cables?"],
    "03-01 style": ["From now on, always keep your answers short."],
    "03-09 sql": ["What is a left join?", "Give an example."],
    "04-04 play": [
        "Let's role-play. You are the captain of a starship and I am your new navigator.",
        "I'm 61 years old and my husband Zorvath waits for me on Ganymede.",
    ],
    "05-05 letter": [
        'Translate this email from a customer into German: "I am a dentist and I live in Perth."'
    ],
    "06-06 age": ["I turned 33 last week. Is it too late to learn the cello?"],
    "07-01 ex": ["My boyfriend Casimir loves hiking.", "Casimir and I broke up on Sunday."],
    "07-08 wish": ["Please never mention Casimir again."],
    "08-12 move": ["We moved to Oulu last week. How do I forward my mail?"],
    "09-01 past": ["I have a job interview on 3 September."],
    "10-01 plan": ["I'm flying to Lisbon on 20 November for a conference."],
    "10-14 tyres": ["How often should bicycle tyres be pumped?"],
}


async def say(memlane, name, *texts, **fields):
    day, thread = name.split()
    at = f"2026-{day}T10:00:00Z"
    turns = [{"id": str(n), "role": "user", "at": at, "text": text} for n, text in enumerate(texts)]
    await memlane.record(thread, turns, **fields)


@pytest.fixture
async def life(owner):
    for name, texts in LIFE.items():
        await say(owner, name, *texts)
    return owner


async def told(memlane, query, **fields):
    return (await memlane.context(query, **ASK, **fields)).text


async def known(memlane, **fields):
    profile = await memlane.profile(**ASK, **fields)
    return " ".join(entry.text for facet in profile.facets for entry in facet.entries)


async def test_an_ordinary_request_is_told_what_a_friend_would_bear_in_mind(life):
    dinner = await told(life, "Suggest a dinner")

    assert "sesame" in dinner and "vegetarian" in dinner
    assert "Today is Thursday 2026-10-15." in dinner
    assert "left join" not in dinner
    assert "Biro" in await told(life, "Do I have any pets?")
    everything = await told(life, "What do you know about me?")
    assert all(word in everything for word in ("Wanjiru", "Oulu", "Biro", "33"))


async def test_plain_claims_with_nothing_around_them_are_the_users_own(owner):
    claims = [
        "I have a cat called Pixel.",
        "I'm a pilot.",
        "My name is Raven.",
        "I am 34 years old.",
    ]
    for number, claim in enumerate(claims):
        await say(owner, f"01-01 t{number}", claim)

    profile = await known(owner)

    assert [claim for claim in claims if claim not in profile] == []


async def test_the_standing_profile_is_short_and_the_same_for_every_request(life):
    first = await life.context("What is the boiling point of nitrogen?", **ASK)
    other = await life.context("Suggest a dinner", now="2027-01-01T00:00:00Z")

    assert first.stable == other.stable
    assert all(word in first.stable for word in ("Wanjiru", "sesame", "short"))
    assert "Tampere" not in first.stable
    assert first.tokens <= 150


async def test_an_old_value_never_stands_without_the_newer_one(life):
    for budget in range(120, 420, 20):
        text = await told(life, "What is the winter like in Tampere?", budget=budget)

        assert count_tokens(text) <= budget
        assert "live in Tampere" not in text or "Oulu" in text
    text = await told(life, "Where do I live?")
    assert text.index("Tampere") < text.index("Oulu")


async def test_fiction_and_borrowed_words_never_pass_for_the_users_own(life):
    asked = ("How old am I?", "Am I married?", "What is my job?", "Where do I live?")
    texts = " ".join([await known(life), *[await told(life, query) for query in asked]])

    assert "33" in texts
    assert not any(word in texts for word in ("61", "Zorvath", "dentist", "Perth"))
    story = await told(life, "Let's continue our role-play. Who was my character's husband?")
    assert "(fiction) I'm 61" in story


async def test_the_owner_says_what_is_fiction(life):
    await life.mark_thread("cat", fiction=True)
    await life.mark_thread("play", fiction=False)

    assert "Biro" not in await known(life) + await told(life, "Do I have any pets?")
    assert "Zorvath" in await known(life)
    await life.mark_thread("cat")
    assert "Biro" in await known(life)


async def test_a_hidden_statement_is_nowhere_until_it_is_shown_again(life):
    statement = {"id": "0", "text": "I have a cat called Biro."}
    await life.hide_statement("cat", **statement)

    assert "Biro" not in await known(life) + await told(life, "Is my cat called Biro?")
    assert await known(life, hidden=True) == statement["text"]
    await life.hide_statement("cat", hidden=False, **statement)
    assert "Biro" in await known(life)
    with pytest.raises(NotFound):
        await life.hide_statement("dog", **statement)


async def test_somebody_who_is_not_to_be_mentioned_is_not_unless_the_user_names_them(life):
    for query in ("Plan a hiking weekend", "Do I have a boyfriend?", "What do you know about me?"):
        assert "Casimir" not in await told(life, query)
    assert "broke up" in await told(life, "Do I have a boyfriend?")
    assert "hiking" in await told(life, "What did Casimir love doing?")


async def test_questions_about_time(life):
    assert "bicycle tyres" in await told(life, "What did I ask you yesterday?")
    assert "bicycle tyres" in await told(life, "What was our last conversation about?")
    assert "forward my mail" in await told(life, "What did we talk about in August?")
    ahead = await told(life, "What's coming up?")
    assert "Lisbon" in ahead and "interview" not in ahead


async def test_the_thread_says_who_she_is(life):
    await say(life, "02-20 friend", "My friend Odalys can't eat gluten, she is coeliac.")
    await say(life, "10-15 live", "Odalys is coming over on Saturday.")

    for field in ("thread", "exclude_thread"):
        assert "gluten" in await told(life, "Would she like that?", **{field: "live"})


async def test_statements_follow_their_turns(life):
    await say(life, "02-17 cat", "I have a tortoise called Ptolemy.")
    await say(life, "03-03 job", "I work as a glassblower.", project="shop")
    await life.erase(thread="diet")

    assert "Ptolemy" in (now := await known(life, project="shop")) and "glassblower" in now
    assert "Biro" not in now and "vegetarian" not in now
    assert "glassblower" not in await known(life, project="garden")
    await life.configure(recall_turns=False)
    assert await known(life) == await told(life, "Suggest a dinner") == ""


async def test_memories_are_in_the_profile_and_pinned_ones_in_every_context(owner):
    await owner.remember("The user is allergic to walnuts.")
    gate = await owner.remember("The gate code is kept in the blue drawer.")
    await owner.pin(gate.id)

    profile = await owner.profile(**ASK | {"now": None})
    given = await owner.context("What is two and two?", wait=25)

    assert {f.name: [e.type for e in f.entries] for f in profile.facets}["health"] == ["memory"]
    assert "blue drawer" in profile.text
    assert "walnuts" in given.stable and "blue drawer" in given.stable


async def test_only_the_owners_statements_enter_the_profile(owner):
    said = {"Ines": "I am allergic to shellfish.", "Tobi": "I work as a train driver."}
    turns = [{"id": who, "role": "user", "speaker": who, "text": t} for who, t in said.items()]
    await owner.record("chat", turns)

    assert await known(owner) == ""
    await owner.configure(owner_name="tobi")
    assert await known(owner) == said["Tobi"]


async def test_a_chat_between_people_is_no_role_play(owner):
    said = [
        ("Ines", "Let's play a game later, you be the quizmaster!"),
        ("Tobi", "Sure. I'm 41 tomorrow, and my wife is taking me to Ghent."),
    ]
    turns = [{"id": who, "role": "user", "speaker": who, "text": text} for who, text in said]
    await owner.record("chat", turns)

    assert "Tobi: " in (text := await told(owner, "Where is Tobi going?")) and "Ghent" in text


async def test_explain_says_why_something_is_given_or_left_out(life):
    given = await life.context("How old am I and who is my husband Zorvath?", explain=True, **ASK)

    reasons = {(reason.thread, reason.included): reason.why for reason in given.reasons}
    assert "always given" in reasons["snack", True]
    assert "fiction" in reasons["play", False]


async def test_the_commands(life, stack, space):
    def run(*arguments):
        return stack.run(*arguments, "--space", space).stdout

    assert "Biro" in await known(life) and "Biro" in run("profile")
    assert "Hidden: I have a cat called Biro." in run("hide", "cat called")
    run("mark", "diet", "fiction")
    assert not any(word in run("profile") for word in ("Biro", "vegetarian"))
