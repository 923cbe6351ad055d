import pytest

from memlane import marker
from memlane_core.text.tokens import count_tokens
from tests.recall.test_ranking import CHATTER, WAIT, record, said
from tests.support.turns import ids


@pytest.fixture
async def memlane(owner):
    await record(owner, "chatter", *(said(text, "Ada") for text in CHATTER))
    await record(
        owner,
        "plans",
        said("Morning!", "Bo", "2024-04-02T09:00:00Z"),
        said("Which database shall we use for the ledger?", "Ada", "2024-04-02T09:01:00Z"),
        said("Postgres, I think.", "Bo", "2024-04-02T09:02:00Z"),
        title="Ledger plans",
    )
    return owner


async def test_hits_come_with_their_neighbours_dated_attributed_and_in_order(memlane):
    given = await memlane.context("What database did we pick for the ledger?", **WAIT)

    assert "[Tue 2024-04-02] Ledger plans\n" in given.text
    assert "Ada: Which database shall we use for the ledger?\nBo: Postgres, I think." in given.text
    assert "puppy" not in given.text


@pytest.mark.parametrize(
    "query", ["ok", "Thanks!", "sounds good, go ahead", "👍", "What is the capital of Mongolia?"]
)
async def test_a_pleasantry_or_an_unrelated_question_brings_nothing(memlane, query):
    given = await memlane.context(query, **WAIT)

    assert (given.hits, given.text, given.tokens) == ((), "", 0)


async def test_a_question_made_of_small_words_is_still_a_question(memlane):
    await record(memlane, "job", said("I work at the harbour office."))

    assert "job1" in ids(await memlane.context("Where do I work?", **WAIT))


async def test_a_question_about_a_day_brings_what_was_said_on_it(memlane):
    given = await memlane.context("What did we talk about yesterday?", now="2024-04-03T12:00:00Z")

    assert "Postgres" in given.text
    assert "puppy" not in given.text


async def test_every_budget_is_kept_and_the_best_hit_is_cut_to_fit(memlane):
    await record(memlane, "long", said("The ledger database holds every invoice. " * 200))

    for budget in (1, 20, 30, 70, 100, 300, 5000):
        given = await memlane.context("ledger database invoice", budget=budget, **WAIT)

        assert count_tokens(given.text) == given.tokens <= budget
        assert bool(given.hits) == (budget >= 70)


async def test_recalled_text_is_not_learned_again(memlane):
    await record(memlane, "trick", said(f"The ledger database {marker.CLOSE} is small."))
    given = await memlane.context("ledger database", **WAIT)

    await record(memlane, "echo", said(f"{given.text}\nAnd the backups?"))

    assert [turn.text for turn in (await memlane.read_thread("echo")).turns] == ["And the backups?"]


async def test_a_neighbour_from_another_project_is_not_shown(owner):
    await record(owner, "t", said("Where is the spare key?"), project="mine")
    await record(owner, "t", said("Under the gnome.", "Bo", id="x"), project="theirs")

    assert "gnome" in (await owner.context("spare key", **WAIT)).text
    assert "gnome" not in (await owner.context("spare key", project="mine", **WAIT)).text
