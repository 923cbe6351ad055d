"""A stored commit is read even if no request could have made it. Requests stay strict."""

import json

import pytest
from pydantic import ValidationError

from memlane_core.base.times import stored_zone
from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_schemas import limits
from memlane_schemas.blocks import EditBlock
from memlane_schemas.events import CHANGES, ChangesCommitted
from memlane_schemas.memories import Remember
from memlane_schemas.spaces import Configure
from tests.support.story import START

LONG = "x" * (limits.BLOCK_CHARACTERS + 1)
MANY = [str(number) for number in range(limits.LIST_ITEMS + 1)]


def test_a_commit_from_another_release_or_host_is_folded_whole():
    source = {"type": "turn", "thread": "t", "id": "1", "quote": LONG, "offset": 3}
    memory = {"id": "m", "author": "a", "text": LONG, "tags": MANY, "sources": [source], "mood": 1}
    block = {"name": "human", "version": 1, "text": LONG, "limit": 10**6, "edit": {"text": LONG}}
    job = {"id": "reminder-1", "role": "owner", "text": LONG, "cron": "0 9 * * *"}
    changes = [
        {"type": "memory.asserted.v1", "memory": memory},
        {"type": "memories.used.v1", "ids": ["m", *MANY]},
        {"type": "block.written.v1", **block, "sources": [source]},
        {"type": "space.configured.v1", "timezone": "Mars/Olympus"},
        {"type": "job.added.v1", **job, "timezone": "Mars/Olympus"},
    ]
    stored = {
        "id": "1",
        "source": "s",
        "data": {"author": LONG, "role": "owner", "changes": changes},
    }
    state = State()

    state.evolve(Record(1, 1, "s", START, ChangesCommitted.model_validate_json(json.dumps(stored))))

    assert (state.memories.entries["m"].uses, state.blocks.current("human").text) == (1, LONG)
    assert stored_zone(state.configuration.timezone).key == "UTC"


@pytest.mark.parametrize("change", CHANGES)
def test_no_change_forbids_fields_or_limits_a_text(change):
    schema = json.dumps(change.model_json_schema())

    assert '"additionalProperties": false' not in schema
    assert f'"maxLength": {limits.MEMORY_CHARACTERS}' not in schema
    assert f'"maxItems": {limits.LIST_ITEMS}' not in schema


@pytest.mark.parametrize(
    ("request_type", "fields"),
    [
        (Remember, {"text": LONG}),
        (Remember, {"text": " "}),
        (Remember, {"text": "x", "tags": MANY}),
        (Remember, {"text": "x", "sources": [{"url": "https://a.example", "qoute": "x"}]}),
        (Remember, {"text": "x", "sources": [{"id": "m", "quote": LONG}]}),
        (EditBlock, {"name": "human", "text": LONG}),
        (Configure, {"timezone": "Mars/Olympus"}),
    ],
)
def test_requests_keep_their_limits(request_type, fields):
    with pytest.raises(ValidationError):
        request_type(**fields)
