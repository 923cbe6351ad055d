"""The command line words an error as a sentence, in the names that were typed."""

import pytest

from memlane.errors import InvalidRequest
from memlane_cli.commands import option_names


@pytest.mark.parametrize(
    ("typed", "message", "printed"),
    [
        ("recall x", "limit: Input should be less than 201", "--limit should be less than 201."),
        ("remember x", "text: must not be blank", "TEXT must not be blank."),
        (
            "remember x",
            "valid_to: must be later than valid_from",
            "--valid-to must be later than --valid-from.",
        ),
        (
            "remember x",
            "tags.2: must not be blank; rejected_options: must be a list",
            "--tag must not be blank. --rejected must be a list.",
        ),
        (
            "remember x",
            "supersedes: there is no memory m1",
            "There is no memory m1. Check --supersedes.",
        ),
        (
            "recall x",
            "filter.colour: is not a known field",
            "The field colour of --filter is not a known field.",
        ),
        ("job add", "Give `at` or `cron`.", "Give --at or --cron."),
        ("job pause j1", "id: there is no job j1", "There is no job j1."),
        ("block append a b", "limit: must be larger", "--size must be larger."),
        ("status", "Nothing answers; try: memlane up", "Nothing answers; try: memlane up"),
    ],
)
def test_an_error_names_the_option_and_not_the_field(typed, message, printed):
    assert InvalidRequest(message).sentence_with(option_names(typed.split())) == printed
