"""Finds the project of the Markdown notes that Claude Code keeps beside its transcripts."""

from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from memlane_core.base.json_values import fields, string
from memlane_core.capture.repositories import project_of
from memlane_core.transfer.importing.files import DAMAGE, File
from memlane_core.transfer.importing.records import records

_RECORDS_TO_FIND_FOLDER = 200


def notes_folder(note: File) -> PurePosixPath | None:
    """Return FOLDER if this is one of Claude Code's own notes, in `projects/FOLDER/memory/`."""
    path = PurePosixPath(note.on_disk or note.path)
    for memory in path.parents:
        # FOLDER is a whole path, with dashes in place of its separators.
        if memory.match("projects/-*/memory") or memory.match("projects/?--*/memory"):
            return memory.parent
    return None


def project_in(folder: PurePosixPath, files: list[File]) -> str | None:
    """Find a folder's project in its transcripts.

    The folder's name is lossy, so it is the last resort.
    """
    for file in files:
        if PurePosixPath(file.on_disk or file.path).parent == folder:
            with suppress(*DAMAGE), file.text() as stream:
                for record in islice(records(stream), _RECORDS_TO_FIND_FOLDER):
                    if directory := string(fields(record.value).get("cwd")):
                        return project_of(directory).name
    return folder.name
