from hypothesis import given
from hypothesis import strategies as st

from memlane.keywords import KeywordFinder

# So few letters make keywords that overlap and lie inside each other.
LETTERS = st.sampled_from("ab \0é密😀\udc80")


@given(
    st.lists(st.lists(LETTERS, min_size=1, max_size=3).map("".join), min_size=1),
    st.lists(LETTERS).map("".join),
)
def test_it_finds_what_a_search_for_each_keyword_would(keywords, text):
    expected = [keyword for keyword in dict.fromkeys(keywords) if keyword in text]

    assert KeywordFinder(keywords).within(text) == expected
