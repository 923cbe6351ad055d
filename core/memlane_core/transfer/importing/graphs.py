"""Compares a file of undated memories with what was imported from other copies of it.

Such a file holds the whole of a graph, so what a newer copy lacks has been deleted. Only the
file's own time of modification tells which copy is newer.
"""

from collections import defaultdict
from typing import NamedTuple

from memlane_schemas.storage.backup import StoredNote


class Verdict(NamedTuple):
    source: str
    """The hash that its new memories are stored with."""
    is_older: bool
    deleted: set[str]


def compare(ids: set[str], source: str, modified: int, stored: list[StoredNote]) -> Verdict:
    """`ids` are those that the file's memories have or would get, and `source` hashes its path."""
    graphs: defaultdict[str, list[StoredNote]] = defaultdict(list)
    for note in stored:
        graphs[note.folder or ""].append(note)
    for graph, notes in sorted(graphs.items(), key=lambda each: not each[0].startswith(source)):
        held = {note.id for note in notes}
        shared = len(held & ids)
        is_same = 2 * shared > len(held) or (shared and graph.startswith(source))
        is_older = modified < max(note.revision for note in notes)
        if is_older and (is_same or 2 * shared > len(ids)):
            return Verdict(graph, True, set())
        if is_same:
            return Verdict(graph, False, held - ids)
    return Verdict(f"{source}-{modified}", False, set())
