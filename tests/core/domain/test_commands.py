"""How a command is read and refused, with no server."""

import pytest

from memlane import Conflict, InvalidRequest, NotFound
from tests.support.story import year


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"kind": "decision"}, InvalidRequest, "rationale"),
        ({"kind": "incident"}, InvalidRequest, "cause"),
        ({"kind": "runbook"}, InvalidRequest, "steps"),
        ({"valid_from": year(2025), "valid_to": year(2024)}, InvalidRequest, "valid_to"),
        ({"supersedes": "nothing"}, NotFound, "supersedes"),
        ({"sources": [{"thread": "unknown", "id": "1"}]}, NotFound, "sources.0"),
        ({"sources": ["https://example.org", "nothing"]}, NotFound, "sources.1"),
    ],
)
def test_a_bad_command_names_its_field_and_appends_nothing(story, fields, error, named):
    with pytest.raises(error, match=f"^{named}:"):
        story.agent("remember", text="Something", **fields)

    assert story.log == []


@pytest.mark.parametrize("time", ["2019", 2019, 20190301, "1.5e9"])
def test_a_number_is_not_a_time(story, time):
    with pytest.raises(ValueError, match="RFC 3339"):
        story.agent("remember", text="Something", valid_from=time)


def test_null_is_the_same_as_leaving_a_field_out(story):
    story.agent("remember", text="Something", kind=None, sources=None, importance=None)

    assert story.holding() == ["Something"]


def test_a_request_id_of_another_operation_is_an_error(story):
    story.agent("remember", text="Something", request_id="1")

    with pytest.raises(Conflict, match="an earlier remember"):
        story.owner("configure", policy="review", request_id="1")


def test_a_folded_memory_is_still_written_out_whole(story):
    story.agent("remember", text="Something", key="k", tags=["t"])
    [memory] = [entry.memory for entry in story.replayed().memories.in_order]

    assert memory.model_dump(exclude_unset=True) == memory.model_dump()
