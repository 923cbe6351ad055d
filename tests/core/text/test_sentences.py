import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.text.sentences import LONGEST, sentence_spans, sentences, without_code


@pytest.mark.parametrize(
    "expected",
    [
        ["I saw Dr. Amin at 9.30.", "It went well!"],
        ['She said "no."', "Really?!", "Wait...", "ok"],
        ["1. Open example.org/a.b first.", "Then wait."],
        ["J. R. Hartley wrote it.", "So did I.", "Odd."],
        ["我住在成都。", "你呢？"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


@given(st.lists(st.sampled_from(["a", "b" * 150, " ", ", ", ". ", "\n", "。", "?"])).map("".join))
def test_nothing_but_spaces_is_lost_and_no_sentence_is_too_long(text):
    found = sentences(text)

    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(sentence) <= LONGEST for sentence in found)


def test_code_is_left_out_and_positions_are_kept():
    text = "It fails:\n```py\nx = 1. \n```\nWhy?"

    assert [text[a:b] for a, b in sentence_spans(without_code(text))] == ["It fails:", "Why?"]
