"""Whether two texts claim the same, with no server."""

import pytest

from memlane_core.text.equivalence import rephrases, same_statement, undermines


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The meeting is in room 101", "The meeting is in room 102"),
        ("Ada eats meat", "Ada doesn't eat meat"),
        ("Send the report to Ada", "Send the report to Noor"),
        ("Use Postgres instead of MySQL", "Use MySQL instead of Postgres"),
        ("Ada likes tea", "Ada hates tea"),
        ("Bob reports to Alice", "Alice reports to Bob"),
        ("Turn on the firewall", "Turn off the firewall"),
        ("Ada is allergic to peanuts", "Ada's son is allergic to peanuts"),
        ("Ada is allergic to peanuts", "Ada is allergic to peanuts and shellfish"),
        ("Write the service in C++", "Write the service in C#"),
        ("Deploy on Friday", "Deploy before Friday"),
        ("Enable the cache in production", "Disable the cache in production"),
    ],
)
def test_close_vectors_do_not_make_different_claims_the_same(one, other):
    assert not rephrases(one, other, cosine=0.97)


@pytest.mark.parametrize(
    ("later", "cosine"),
    [
        ("Let's just switch our database to MongoDB!", 0),
        ("we should switch the databases to mongodb", 0),
        ("Migrate the database to MongoDB", 0.93),
    ],
)
def test_nearly_the_same_words_are_the_rephrases(later, cosine):
    assert rephrases("Switch the database to MongoDB", later, cosine)


@pytest.mark.parametrize(
    ("after", "undermined"),
    [
        ("Hello. My flight is on Tuesday. Thanks", True),
        ("Hello. My flight is not on Monday. Thanks", True),
        ("Hello. Thanks", True),
        ("", True),
        ("Hi there! My flight is on Monday. Cheers", False),
        ("hello.  My flight is on monday. Thanks a lot, and goodbye.", False),
    ],
)
def test_an_edit_undermines_a_claim_only_where_it_touches_its_sentences(after, undermined):
    before = "Hello. My flight is on Monday. Thanks"

    assert undermines(before, after, claim="Ada's flight leaves on Monday") == undermined


def test_any_change_undermines_a_claim_in_other_words():
    assert undermines("Yes.", "No.", claim="Ada is vegetarian")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Likes tea.", " Likes  tea\n"),
        ("Ada's caf\u00e9", "Ada\u2019s cafe\u0301"),
        ("我喜欢茶。", "我喜欢茶"),
    ],
)
def test_differences_that_carry_no_meaning_leave_one_statement(one, other):
    assert same_statement(one, other)


@pytest.mark.parametrize(
    ("rejected", "later"),
    [
        ("The link runs at 100 Mb/s", "The link runs at 100 MB/s"),
        ("Clean up with git branch -D", "Clean up with git branch -d"),
        ("The dose is 5 mg", "The dose is .5 mg"),
        ("Assert that x = 0", "Assert that x != 0"),
        ("Ada doesn't eat meat", "Ada doesn't eat much meat"),
        ("Lan thích dưa", "Lan thích dừa"),
        ("Always migrate, restart, verify", "Always restart, verify, migrate"),
    ],
)
def test_a_rejection_does_not_turn_away_a_look_alike(rejected, later):
    assert not rephrases(rejected, later, cosine=0.99)


def test_long_texts_are_never_guessed_to_be_alike():
    long = "Move the billing service to the new cluster. " * 200

    assert rephrases(long, long + " ", cosine=0)
    assert not rephrases(long, f"Maybe {long}", cosine=0.99)
