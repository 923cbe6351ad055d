import pyarrow as pa

from memlane_core.domain.turns import TurnVersions, to_table
from memlane_core.log.records import Stored, decode
from memlane_ingest.projection.turn_mirror import _for_recall
from tests.support.turns import event, turns


def test_reusing_the_keywords_of_identical_turns_takes_memory_in_proportion():
    turn_versions, said = (
        TurnVersions(),
        turns(*["ok"] * 499, "something else", at="2026-01-01T00:00:00Z"),
    )
    messages = (Stored(n, "s", "turns", "", 0, event(f"t{n}", said)) for n in range(16))
    rows = to_table([row for stored in messages for row in turn_versions.admit(decode(stored))])
    known = _for_recall("s", rows, None)
    before = pa.default_memory_pool().total_bytes_allocated()

    again = _for_recall("s", rows.slice(1), known)

    assert again == known.slice(1)
    assert pa.default_memory_pool().total_bytes_allocated() - before < 100 << 20
