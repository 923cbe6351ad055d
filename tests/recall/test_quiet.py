import pytest

from memlane_recall.context.coding.quiet import is_question


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("why did we drop Redis", True),
        ("ok what did we do to cart.py", True),
        ("can you remind me of the reason?", True),
        ("¿por qué descartamos GraphQL?", True),
        ("we had a cache once, can you put it back?", False),
        ("oh no, we lost the footer", False),
    ],
)
def test_a_task_that_mentions_the_past_is_no_question(prompt, asks):
    assert is_question(prompt) == asks
