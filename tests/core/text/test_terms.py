"""Keywords in every script."""

import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlane_core.text.terms import terms
from memlane_schemas import unicode


@pytest.mark.parametrize(
    ("one", "other"),
    [("दाल", "दिल"), ("काम", "कम"), ("কাল", "কুল"), ("பால்", "பல்"), ("కాలు", "కల"), ("𑄌𑄋𑄴𑄟", "𑄌𑄋𑄨𑄟")],
)
def test_words_that_differ_in_a_vowel_sign_share_no_keyword(one, other):
    assert len(terms(one)) == len(terms(other)) == 1
    assert terms(one) != terms(other)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("كَتَبَ الوَلَدُ", "كتب الولد"),
        ("أحمد", "احمد"),
        ("جمـــيل", "جميل"),
        ("کتاب", "كتاب"),
        ("שָׁלוֹם", "שלום"),
        ("Tromsø", "Tromso"),
        ("Łodzi", "Lodzi"),
        ("Đà Nẵng", "Da Nang"),
        ("Diyarbakır", "DIYARBAKIR"),
        ("Þórshöfn", "Thorshofn"),
        ("Ærø", "Aero"),
        ("sœur", "soeur"),
        ("Ħamrun", "Hamrun"),
        ("𝐁𝐨𝐥𝐝", "bold"),
        ("Donau\u00addampfer", "Donaudampfer"),
        ("क्\u200dषमा", "क्षमा"),
    ],
)
def test_a_word_is_found_as_people_type_it(written, typed):
    assert terms(written) == terms(typed) != []


@pytest.mark.parametrize(("sentence", "word"), [("ខ្ញុំចូលចិត្តកាហ្វេ", "កាហ្វេ"), ("ฉันชอบกาแฟ", "กาแฟ")])
def test_a_word_is_found_in_a_script_without_spaces(sentence, word):
    assert set(terms(word)) < set(terms(sentence))


@given(st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]), st.text(max_size=60))
def test_ordinary_text_is_normalised_as_the_standard_says(form, text):
    assert unicode.normalize(form, text) == unicodedata.normalize(form, text)


def test_no_long_run_of_marks_reaches_the_quadratic_normaliser(monkeypatch):
    everything = map(chr, range(sys.maxunicode + 1))
    marks = [c for c in everything if unicodedata.combining(unicodedata.normalize("NFKD", c)[0])]
    lengths = []
    monkeypatch.setattr(unicodedata, "normalize", lambda _, text: lengths.append(len(text)) or text)

    for mark in marks:
        unicode.normalize("NFKD", "a" + mark * 300)

    assert max(lengths) <= 64
