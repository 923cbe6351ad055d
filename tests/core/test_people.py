import pytest

from memlane_core.statements.people import avoided_words, people_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("havent told my gf anke yet", [("anke", "partner")]),
        ("going w ravi, best mate since school", [("ravi", "best friend")]),
        ("Fine. My boss Henrike met our cat Zorbo.", [("Henrike", "boss"), ("Zorbo", "pet")]),
        ("Meine Schwester Wiebke wohnt in Kiel.", [("Wiebke", "sibling")]),
        ("I owe Marit Olsen a dinner.", [("Marit Olsen", None)]),
        ("POST returns 500 on Tuesday in Lisbon", []),
        ("Who was Ada Lovelace's father?", []),
        ("My wife works at Spotify.", []),
        ("```\nmy wife Anna\n```", []),
        ("我有一个问题", []),
        ("", []),
    ],
)
def test_people_are_found_with_their_relation(text, expected):
    found = people_in(text)

    assert [(person.name, person.relation) for person in found] == expected
    assert all(text[person.start : person.end] == person.name for person in found)


@pytest.mark.parametrize("piece", ["a", "my ", "'", "é\u0301", "\ud800", ".\n"])
def test_a_long_run_of_anything_is_read(piece):
    assert people_in(piece * 5_000 + "\nMy son Ivo is ill.")[-1].name == "Ivo"


@pytest.mark.parametrize(
    ("asked", "earlier", "expected"),
    [
        ("stop mentioning my divorce", [], ["divorce"]),
        ("please don't bring him up", ["my son Ivo", "my ex wojtek texted me", "hm"], ["wojtek"]),
        ("dont mention my ex again", ["my ex wojtek rang", "my son Ivo is ill"], ["ex", "wojtek"]),
        ("please don't bring him up", ["what a day"], []),
        ("Never talk about that again.", ["I like the new one."], []),
    ],
)
def test_the_subject_that_is_not_to_be_brought_up_is_named(asked, earlier, expected):
    assert avoided_words(asked, earlier) == expected


def test_only_the_two_ends_of_a_huge_text_are_read():
    filler = "The report goes on at some length. " * 3_000
    text = f"My sister Maren sent this. {filler} My boss Gustav agrees. {filler} My son Ivo is ill."

    assert [text[each.start : each.end] for each in people_in(text)] == ["Maren", "Ivo"]
