"""Compares a file of undated memories with what was imported from other copies of it.

Such a file holds the whole of a graph, so what a newer copy lacks has been deleted. The file's time
of modification tells which copy is newer, but copying an old file gives it a new time. So the owner
is asked before a file from another place deletes memories or brings deleted ones back.
"""

from collections import defaultdict
from typing import NamedTuple

from memlane_core.transfer.questions import Choice, ImportQuestion, NeedsAnswer
from memlane_schemas.storage.backup import StoredNote


class GraphFile(NamedTuple):
    name: str
    source: str
    """The hash of its path."""
    modified: int
    ids: set[str]
    """The ids that its memories have or would get."""
    returning: int
    """How many of its memories were withdrawn because another copy lacked them."""


class Verdict(NamedTuple):
    source: str
    """The hash that its new memories are stored with."""
    is_older: bool
    deleted: set[str]


def _question(file: GraphFile, deleted: int) -> ImportQuestion:
    effects = [f"withdraw {deleted}"] if deleted else []
    effects += [f"bring back {file.returning}"] if file.returning else []
    return ImportQuestion(
        "newer",
        f"{file.name} is another copy of a file that you have imported, and holds no dates. "
        f"Importing it would {' and '.join(effects)} of your memories. Is it the newer copy?",
        (Choice(True, "It is newer"), Choice(False, "It is older")),
    )


def compare(file: GraphFile, stored: list[StoredNote], newer: bool | None) -> Verdict:
    """`newer` is the owner's answer, which counts for more than the file's time."""
    graphs: defaultdict[str, list[StoredNote]] = defaultdict(list)
    for note in stored:
        graphs[note.folder or ""].append(note)
    for graph in sorted(graphs, key=lambda each: not each.startswith(file.source)):
        held = {note.id for note in graphs[graph]}
        shared, is_same_path = len(held & file.ids), graph.startswith(file.source)
        is_same = 2 * shared > len(held) or (shared and is_same_path)
        if not is_same and 2 * shared <= len(file.ids):
            continue
        looks_older = file.modified < max(note.revision for note in graphs[graph])
        if looks_older if newer is None else not newer:
            return Verdict(graph, True, set())
        deleted = held - file.ids
        if newer is None and not is_same_path and (file.returning or (is_same and deleted)):
            raise NeedsAnswer(_question(file, len(deleted)))
        if is_same:
            return Verdict(graph, False, deleted)
    return Verdict(f"{file.source}-{file.modified}", False, set())
