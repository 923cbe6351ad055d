"""Recognises a repository that has no remote after it has been moved or renamed.

Its first commit alone cannot name it, because copies of one template share that. So the home folder
has a note of each place where a first commit was seen. A repository that turns up in a new place
has come from those that are now empty.
"""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

from memlane.home import Home, write_private
from memlane_core.capture.identity import fingerprint
from memlane_core.capture.repositories import Project, place_of

_GIT_SECONDS = 1


def _first_commit(git: Path) -> str:
    command = ["git", f"--git-dir={git}", "rev-list", "--first-parent", "--max-parents=0", "HEAD"]
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS, check=True)
        return found.stdout.decode().strip()
    return ""


def _write_note(file: Path, name: str, git: Path) -> None:
    """Take over the notes of the places that the repository has left."""
    notes = {each: json.loads(each.read_bytes()) for each in file.parent.glob(f"{file.stem}.*")}
    left = {each: note for each, note in notes.items() if not Path(note["git"]).exists()}
    names = [name, *(earlier for note in left.values() for earlier in note["names"])]
    for folder in reversed(file.parents[:2]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(file, json.dumps({"git": str(git), "names": names}))
    for each in left:
        each.unlink()


def with_earlier_places(project: Project, home: Home) -> Project:
    """Add the names that a repository had in other places."""
    if not (place := place_of(project.root)):
        return project
    name, git = place
    folder, own = home.path / "repositories", fingerprint(str(git))
    with suppress(OSError, ValueError):
        file = next(folder.glob(f"*.{own}"), None)
        if not file and project.name == name and (commit := _first_commit(git)):
            _write_note(file := folder / f"{commit}.{own}", name, git)
        if file:
            names = dict.fromkeys([*project.earlier_names, *json.loads(file.read_bytes())["names"]])
            return project._replace(earlier_names=tuple(names))
    return project
