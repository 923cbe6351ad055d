"""Which versions of a memory an erasure takes, decided without a log."""

import pytest

from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_ingest.erasure.reach import ErasedChanges, order_for
from memlane_schemas.erasure import Erase
from memlane_schemas.events import ChangesCommitted
from tests.support.story import Story, year

interrupted = pytest.mark.parametrize("crash", [0, 1, 2])


def erase(story, memory, crash):
    """Gives the texts that are left, and their statuses. It stops once, after `crash` messages."""
    records = [
        Record(n, n, "s", at, ChangesCommitted.model_validate_json(stored))
        for n, (at, stored) in enumerate(story.log, 1)
    ]
    ids = set()
    for only in (crash, None):
        erased = ErasedChanges(order_for(Erase(memory=memory), "e"), 10**6, records, ids)
        done, ids = dict(sorted(erased.remains.items(), reverse=True)[:only]), erased.ids
        records = list(filter(None, (done.get(record.sequence, record) for record in records)))
    state = State()
    for record in records:
        state.evolve(record)
    return {entry.memory.text: entry.status for entry in state.memories.in_order}


@interrupted
def test_earlier_versions_go_and_earlier_periods_and_look_alikes_stay(crash):
    story = Story()
    first = story.owner("remember", text="10 Mb", valid_from=year(2015)).id
    typo = story.owner("remember", text="1000 Mb", supersedes=first, valid_from=year(2020)).id
    story.owner("retract", id=story.owner("correct", id=typo, text="1 Mb").id)
    latest = story.owner("correct", id=typo, text="100 Mb").id
    story.owner("remember", text="100 MB")

    assert erase(story, latest, crash) == {"10 Mb": "superseded", "100 MB": "active"}


@interrupted
def test_every_earlier_import_of_a_note_goes(crash):
    story = Story()
    for key, text in (("a.md", "one"), ("b.md", "other"), ("a.md", "two"), ("a.md", "three")):
        story.owner("import_notes", notes=[{"text": text, "key": key}])

    assert erase(story, story.state.memories.in_order[-1].memory.id, crash) == {"other": "active"}


@interrupted
def test_erasing_a_retracted_correction_leaves_what_holds_again(crash):
    story = Story()
    okafor = story.owner("remember", text="Okafor").id
    smith = story.owner("correct", id=okafor, text="Smith").id
    story.owner("retract", id=smith)

    assert erase(story, smith, crash) == {"Okafor": "active"}


@interrupted
def test_erasing_an_earlier_version_leaves_its_correction(crash):
    story = Story()
    wrong = story.owner("remember", text="The code is 4711").id
    story.owner("correct", id=wrong, text="The code is in the safe")

    assert erase(story, wrong, crash) == {"The code is in the safe": "active"}
