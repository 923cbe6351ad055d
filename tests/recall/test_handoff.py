"""What a coding agent is told about the earlier conversations in its project."""

from itertools import count

import pytest

from memlane_core.capture import work
from memlane_core.capture.narration import left_open
from tests.support.life import Life, Models


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return Models(tmp_path_factory.mktemp("reader"))


@pytest.fixture
def life(models):
    return Life(models)


def converse(life, day, *exchanges):
    """Each exchange is a prompt, its answer, and the files that it changed."""
    ids = map(str, count())

    def say(text, role, **fields):
        life.say(f"codex:{day}", day, text, role=role, project="shop", id=next(ids), **fields)

    for prompt, answer, *files in exchanges:
        say(prompt, "user")
        say(answer, "assistant")
        if files:
            changes = work.written((work.CHANGED, file) for file in files)
            say(changes, "tool", tags=[work.TAG], synthetic=True)
    life.embed()


def handoff(life):
    return life.context("", project="shop", handoff=True).text


ROUNDING = (
    "Invoice totals are off by a cent, please fix the rounding",
    "Totals are now whole cents.\n\nRemaining:\n- `refunds.py` rounds too.\n- Old invoices need a "
    "backfill.\n- The yen has no cents.\n\nShall I go on?",
    "totals.py",
)


@pytest.mark.parametrize(
    ("answer", "items"),
    [
        ("Done. I haven't tested the retries. All else passes.", ["I haven't tested the retries."]),
        (
            "## Next steps\n\n1. Add an index\n2. Deploy\n\nFiles:\n- a.py",
            ["Add an index", "Deploy"],
        ),
        ("Changes:\n- Added a cache\n\nDo you still need the old one?", []),
    ],
)
def test_open_items_are_read_from_sentences_and_lists(answer, items):
    assert left_open(answer) == items


def test_what_an_earlier_exchange_left_open_stays_until_it_is_taken_up(life):
    converse(
        life,
        "10-01",
        ROUNDING,
        ("yes", "That is done as well.", "src/refunds.py"),
        ("What about the yen, which has no cents?", "It would need its own rule."),
        ("Add a search box to the header of the page", "I added the box.", "header.html"),
    )
    assert "- Left open: Old invoices need a backfill; The yen has no cents\n" in handoff(life)

    converse(life, "10-02", ("Backfill the old invoices", "All 900 are updated."))
    assert "- Left open: The yen has no cents\n" in handoff(life)


def test_quick_questions_do_not_push_out_the_work(life):
    converse(life, "10-01", ROUNDING)
    for day in range(2, 6):
        converse(life, f"10-0{day}", (f"What is {day} squared?", str(day * day)))

    told = handoff(life)

    assert "off by a cent" in told and "5 squared" in told and "2 squared" not in told


def test_a_closing_remark_is_not_the_conclusion(life):
    converse(life, "10-01", ROUNDING, ("We never use floats for money, remember that", "Saved."))

    assert "Concluded: Totals are now whole cents." in handoff(life)


def test_a_why_question_about_todays_code_gets_the_reason(life):
    reason = "Swapped. It stays synchronous because the bank allows one request a second."
    converse(life, "10-01", ("Swap requests for httpx in the payment client", reason), ROUNDING)

    told = life.context("why is the payment client synchronous?", project="shop", quiet=True)

    assert "one request a second" in told.text
