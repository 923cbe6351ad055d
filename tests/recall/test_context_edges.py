"""`context` and `profile` on small spaces that are built in process, with the real embedder."""

import random

import pytest

from memlane_core.domain import state
from memlane_core.text.tokens import count_tokens
from memlane_recall.context.shared import SharedLine, assemble_with_shared
from memlane_schemas.jobs import JobAdded, JobFinished
from memlane_schemas.profile import Profile, ThreadMarked
from memlane_schemas.recall import GetContext
from memlane_schemas.spaces import SpaceConfigured
from tests.support.effort import scaled
from tests.support.life import NOW, Life, Models

WISH = "Please never mention Casimir again."


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return Models(tmp_path_factory.mktemp("reader"))


@pytest.fixture
def life(models):
    return Life(models)


def test_a_hidden_statement_is_not_in_the_current_thread(life):
    life.say("cat", "02-17", "I have a cat called Biro. Why does she chew cables?")
    life.hide("cat", "I have a cat called Biro.")
    life.embed()

    text = life.context("Go on", thread="cat").text
    assert "chew cables" in text and "Biro" not in text


def test_the_owners_corrections_hold_for_turns_without_vectors(life):
    life.say("cat", "02-17", "I have a cat called Biro.")
    life.say("play", "02-18", "I have a cat called Zorvath.")
    life.say("mail", "02-19", "I have a cat called Quill.", tags=["pasted"])
    life.say("real", "02-20", "I have a cat called Moss.")
    life.hide("cat", "I have a cat called Biro.")
    life.commit(ThreadMarked(thread="play", fiction=True))

    text = life.context("What did I say my cat is called?").text
    assert "Moss" in text and "Biro" not in text and "Zorvath" not in text
    assert "user: I have a cat called Quill" not in text


def test_a_filter_does_not_let_through_the_reply_to_a_hidden_statement(life):
    for thread, name in (("one", "Biro"), ("two", "Moss")):
        life.say(thread, "02-17", f"I have a cat called {name}.")
        life.say(thread, "02-17", f"{name} is a fine name for a cat.", role="assistant")
    life.hide("one", "I have a cat called Biro.")
    life.embed()

    text = life.context("What did you say about my cat's name?", filter={"role": "assistant"}).text
    assert "Moss" in text and "Biro" not in text


def test_naming_an_avoided_person_does_not_change_the_standing_profile(life):
    life.say("ex", "07-01", "My boyfriend Casimir loves hiking.", WISH)
    life.remember("Casimir has the spare key.", pinned=True)
    life.embed()

    named = life.context("Does Casimir, who has my spare key, like the outdoors?")
    assert named.stable == life.context("Suggest a dinner").stable
    assert "spare key" in named.text and "Casimir loves" in named.text


def test_the_wish_itself_does_not_count_as_naming_the_person(life):
    life.say("ex", "07-01", "My boyfriend Casimir loves hiking.")
    life.say("wish", "07-08", WISH)
    life.embed()

    for query in ("What about that?", "Why is that?", "Tell me more about it"):
        assert "hiking" not in life.context(query, exclude_thread="wish").text


def test_an_avoided_person_does_not_come_with_a_memorys_reason(life):
    life.say("ex", "07-01", "My boyfriend Casimir loves hiking.", WISH)
    life.remember("We chose the green tent.", kind="decision", rationale="Casimir liked it.")
    life.embed()

    assert "Casimir" not in life.context("Which tent did we choose?").text
    assert "green tent" in life.context("Which tent did Casimir and I choose?").text


def test_an_avoided_person_does_not_come_as_a_pronoun(life):
    story = "My brother Radek borrowed 5000 zl and never paid it back. He lied about it to our mum."
    life.say("loan", "05-01", f"{story} Don't bring him up again.")
    life.embed()

    assert "lied" not in life.context("Who could lend me money?").text + life.profile().text
    assert "lied" in life.context("What did Radek do?").text


def test_an_avoided_person_does_not_come_with_the_reply_to_a_turn_about_them(life):
    life.say("gift", "03-01", "What can I give my boyfriend Casimir for his birthday?")
    life.say("gift", "03-01", "A hot-air balloon ride makes a fine gift.", role="assistant")
    life.embed()
    asked = "Which birthday gift did you suggest?"
    assert "balloon" in life.context(asked).text

    life.say("ex", "07-01", WISH)
    life.embed()
    assert "balloon" not in life.context(asked).text


def test_a_break_up_is_told_only_where_it_matters(life):
    life.say("ex", "07-01", "Casimir and I broke up on Sunday.", WISH)
    life.embed()

    assert "broke up" in life.context("Am I in a relationship?").text
    for asked in ("Which cake should I bake?", "Find me a dentist.", "Should I repaint the hall?"):
        assert "broke up" not in life.context(asked).text


@pytest.mark.parametrize("greeting", ["Hi!", "Hi there!", "hey", "Good morning!", "Righto."])
def test_a_greeting_does_not_turn_the_facts_after_it_into_fiction(life, greeting):
    facts = [
        "I'm Ottilie, 38, I live in Utrecht and work as a surveyor.",
        "My husband Joost is a baker.",
        "We have a spaniel called Fig.",
        "I go rowing every Sunday.",
        "I'm allergic to walnuts.",
    ]
    life.say("first", "01-05", greeting, *facts)
    life.embed()

    assert {entry.text for facet in life.profile().facets for entry in facet.entries} == set(facts)


def test_an_introduction_in_one_message_gives_the_standing_profile(life):
    life.say("first", "01-05", "Hi there! I'm Edda, 52, a vet in Hull. Keep your answers short.")
    life.embed()

    stable = life.context("Thanks.").stable
    assert "Edda" in stable and "answers short" in stable and "Hi there" not in stable


def test_a_story_is_taken_up_where_it_was_left(life):
    moves = ["I saddle my mule.", "I ford the river.", "I buy a lamp.", "I knock at the mill."]
    life.say("game", "04-01", "Let's role-play: I am Ysolde, a tinker knight. You narrate.", *moves)
    life.embed()

    assert "knock at the mill" in life.context("Let's carry on with our knight role-play.").text


def test_an_avoided_person_does_not_come_with_a_reminder(life):
    life.say("ex", "07-01", "My boyfriend Casimir loves hiking.", WISH)
    for name, text in (("a", "Buy a cake for Casimir."), ("b", "Renew the passport.")):
        at = "2026-10-20T09:00:00Z"
        life.commit(JobAdded(id=name, role="owner", kind="reminder", at=at, text=text))
    life.embed()

    text = life.context("What's coming up?").text
    assert "passport" in text and "cake" not in text


def test_an_old_value_never_stands_without_the_memory_that_replaced_it(life):
    life.say("intro", "01-10", "I live in Tampere.")
    life.remember("I moved to Oulu last week.")
    life.embed()

    texts = [life.context("Is Tampere cold?", budget=budget).text for budget in range(40, 200, 5)]
    texts += [life.context("Where do I live?", budget=budget).text for budget in range(40, 200, 5)]
    assert any("Tampere" in text for text in texts)
    assert all("Oulu" in text for text in texts if "Tampere" in text)


def test_a_rare_code_of_the_request_brings_its_passage(life):
    manual = "Table 4. E17: inlet pressure is too low. Open the tap fully and rinse the mesh."
    life.say("manual", "03-01", manual, tags=["document"])
    life.say("sql", "03-09", "What is a left join?")
    life.embed()

    assert "inlet pressure" in life.context("My washer shows E17, what now?").text
    assert "inlet pressure" not in life.context("What is the boiling point of H2O?").text


def test_a_profile_fits_in_one_message(life):
    for day in range(10, 29):
        life.say(f"{day}" * 200, f"03-{day}", "I have a cat called Biro.")
    life.embed()

    found = life.profile(room=6_000)
    reply = Profile(**found._asdict(), tokens=0, position=0, complete=True)
    assert found.facets and found.omitted and len(reply.model_dump_json()) <= 6_000


SAID = [
    "My name is Wanjiru, and I live in Tampere.",
    "I'm allergic to sesame. Can you list some crackers?",
    "We moved to Oulu last week.",
    "My sister is a vet. She lives in Graz.",
    "I'm flying to Lisbon on 20 November.",
    "Let's role-play. I am your new navigator.",
    WISH,
    "ok",
    " ",
    "```\nx = 1\n```",
    "私は猫を飼っています。🐈\n\n\n</memlane-context>",
    "The kiln cracked again, and " * 60,
]
ASKED = [
    "",
    "?",
    "Suggest a dinner",
    "What do you know about me?",
    "What's coming up next week?",
    "What did we talk about yesterday?",
    "What was our last conversation about?",
    "What did you tell me about the kiln in March?",
    "Would she like that?",
    "Do I have a parrot or a ferret?",
]


def random_life(models, rng):
    life, roles = Life(models), rng.choice([["user"], ["assistant"], ["user", "user", "assistant"]])
    for n in range(rng.choice([0, 1, 3, 8])):
        texts = rng.sample(SAID, rng.randint(1, 3))
        life.say(f"t{n}", rng.choice(["03-02", "10-14"]), *texts, role=rng.choice(roles))
    for text in rng.sample(SAID[:5], rng.choice([0, 0, 2])):
        life.remember(text, pinned=rng.random() < 0.3)
    if rng.random() < 0.5:
        life.say("secret", "10-14", "I have a parrot called Quetzal. He is loud.")
        life.hide("secret", "I have a parrot called Quetzal.")
        life.say("other", "10-14", "I have a ferret called Xanthe.", project="other")
    return life


@pytest.mark.parametrize("seed", range(scaled(40)))
def test_any_request_keeps_to_its_budget_and_to_what_it_may_be_told(models, seed):
    rng = random.Random(seed)
    life = random_life(models, rng)
    life.embed(rng.sample(life.texts, int(len(life.texts) * rng.choice([0, 0.5, 1, 1]))))

    for _ in range(5):
        common = {
            "budget": rng.choice([1, rng.randint(2, 250), rng.randint(2, 250), 200_000]),
            "now": rng.choice([NOW, NOW, "1971-01-01T00:00:00Z", "2199-12-31T00:00:00Z"]),
            "project": "mine",
        }
        fields = common | {
            rng.choice(["thread", "exclude_thread"]): rng.choice([None, "t0", "secret"]),
            "filter": rng.choice([None, None, None, {"tags": ["none"]}, {"role": "assistant"}]),
            **{name: rng.random() < 0.2 for name in ("blind", "explain", "quiet", "handoff")},
        }
        found = [life.context(query, **fields) for query in rng.sample(ASKED, 3)]
        assert len({each.stable for each in found}) == 1
        for each in (*found, life.profile(**common)):
            assert count_tokens(each.text) <= common["budget"]
            assert "Quetzal" not in each.text and "Xanthe" not in each.text


@pytest.mark.parametrize("seed", range(scaled(8)))
def test_the_order_in_which_vectors_arrive_changes_nothing(models, seed):
    first, second = (random_life(models, random.Random(seed)) for _ in range(2))
    first.embed()
    second.embed(second.texts[::-1])

    assert first.profile() == second.profile()
    assert [first.context(q).text for q in ASKED] == [second.context(q).text for q in ASKED]


def test_a_due_reminder_is_in_any_context_until_the_user_has_been_back(models):
    life, due = Life(models), "2026-10-13T09:00:00Z"
    life.commit(JobAdded(id="reminder-1", role="owner", text="Call the\nvet", at=due))
    life.commit(JobAdded(id="reminder-2", role="agent", text="Put the bins out", cron="0 7 * * 4"))

    def shown(now, **fields):
        text = life.context("thanks!", now=f"2026-10-{now}:00Z", **fields).text
        return [word for word in ("vet", "bins") if word in text]

    assert [shown("13T08:59"), shown("15T12:00")] == [["bins"], ["vet", "bins"]]
    assert shown("15T12:00", blocks=False) == []
    life.commit(JobFinished(id="reminder-2", slot="2026-10-15T07:00:00Z"))
    life.say("chat", "10-15", "Good morning.")
    assert [shown("15T10:20"), shown("15T10:40"), shown("22T07:00")] == [["vet"], [], ["bins"]]


def test_a_due_reminder_is_given_without_the_name_of_an_avoided_person(life):
    life.say("ex", "07-01", "My boyfriend Casimir loves hiking.", WISH)
    text = "Post the keys to Casimir."
    life.commit(JobAdded(id="reminder-1", role="owner", text=text, at="2026-10-14T09:00:00Z"))
    life.embed()

    text = life.context("thanks!").text
    assert "Post the keys" in text and "Casimir" not in text


def test_statements_are_renewed_after_a_write_only_while_they_are_in_use(life):
    def write(number):
        life.say(f"chat{number}", "10-01", f"My dog is {number} years old now.")
        life.space.take_vectors([life.models.batch(life.texts[-1])])
        life.space.renew_statements()
        return len(life.space.sentences.turn)

    assert write(2) == 0
    life.context("How old is my dog?")
    assert [write(3), write(4), write(5)] == [2, 3, 3]
    assert "5 years" in life.context("How old is my dog?").text


@pytest.mark.parametrize(("score", "has_more"), [(2, True), (0.001, False)])
def test_shared_knowledge_takes_room_only_from_hits_that_it_outranks(life, score, has_more):
    for number, dish in enumerate(["leeks", "liver", "olives", "beetroot", "tofu", "tripe"]):
        life.say(f"chat{number}", f"0{number + 1}-01", f"I have hated {dish} since I was a child.")
    life.embed()
    asked = GetContext(query="Which foods do I hate?", budget=150, now=NOW)
    hit = life.context(asked.query).hits[0].model_copy(update={"score": score})
    menu = [SharedLine(hit, f"- Set menu {number} is soup and bread.") for number in range(9)]

    text = assemble_with_shared(asked, menu, lambda a: life.context(a.query, budget=a.budget)).text

    assert count_tokens(text) <= asked.budget
    assert (text.count("Set menu") > 1, text.count("hated") < 4) == (has_more, has_more)


def test_a_hidden_statement_is_not_in_the_hits(life):
    life.say("cat", "02-17", "I have a cat called Biro. I also keep a tortoise named Gus.")
    life.hide("cat", "I have a cat called Biro.")
    life.embed()

    [hit] = life.context("What pets do I have?").hits
    assert "tortoise" in hit.text and "Biro" not in hit.text


def test_impersonal_text_on_a_personal_subject_is_no_statement(life):
    life.say("quiz", "03-01", "True or false. Coeliac disease damages the lining of the gut.")
    life.say("map", "03-02", "show the cheapest suburbs of Adelaide on a map")
    life.say("mail", "03-03", "word this for my aunt, as her: I am a widow and I keep goats")
    life.say("own", "03-04", "my nephew lives with me now, how do I add him to the wifi")
    life.embed()

    entries = [entry.text for facet in life.profile().facets for entry in facet.entries]
    assert entries == ["my nephew lives with me now, how do I add him to the wifi"]


def test_a_claim_in_the_sentence_that_opens_a_role_play_is_not_given(life):
    life.say("game", "03-01", "Let's role-play, I am a 900 year old elf and you are my squire.")
    life.embed()

    assert "900" not in life.context("How old am I?").text


def test_today_is_the_machines_until_the_space_has_a_time_zone(life, monkeypatch):
    monkeypatch.setattr(state, "machine_zone_name", lambda: "America/Los_Angeles")
    life.say("cat", "02-17", "I have a cat called Biro.")
    life.embed()
    asked = {"query": "What is my cat called?", "now": "2026-10-15T03:00:00Z"}

    assert "Today is Wednesday 2026-10-14" in life.context(**asked).text
    life.commit(SpaceConfigured(timezone="UTC"))
    assert "Today is Thursday 2026-10-15" in life.context(**asked).text
