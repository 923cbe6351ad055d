"""Printing, installing and undoing a program's configuration."""

import json
import shutil
from pathlib import Path
from typing import Literal

from memlane.errors import InvalidRequest, MemlaneError
from memlane.home import Home, write_private
from memlane_cli.connect.clients import AFTERWARDS, edits_for
from memlane_cli.connect.edits import Edit
from memlane_cli.render.output import note, say

Mode = Literal["print", "install", "undo"]


def _backup(path: Path) -> Path:
    return path.with_name(f"{path.name}.before-memlane")


def _read(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else ""


def _changed(edit: Edit, mode: Mode) -> str | None:
    """Return the file's new text, or None if it stays as it is."""
    try:
        text = _read(edit.path)
        undone = mode == "undo"
        new = edit.removed(text, _read(_backup(edit.path))) if undone else edit.added(text)
    except (ValueError, OSError) as error:
        raise InvalidRequest(f"Cannot read {edit.path}: {error}. Nothing was changed.") from None
    return None if new == text else new


def _replace(path: Path, text: str) -> None:
    real = path.resolve()  # people keep these files as links into a repository
    mode = real.stat().st_mode if real.exists() else 0o600
    real.parent.mkdir(parents=True, exist_ok=True)
    write_private(real, text)
    real.chmod(mode)


def _install(path: Path, text: str) -> None:
    # The backup is of the file before the first install, and is empty if there was none.
    if not _backup(path).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            shutil.copy2(path, _backup(path))
        else:
            _backup(path).touch()
    _replace(path, text)


def _undo(path: Path, text: str) -> None:
    if not text and not path.is_symlink():
        path.unlink()
    elif text and text == _read(_backup(path)):
        shutil.copyfile(_backup(path), path)
    else:
        _replace(path, text)
    _backup(path).unlink(missing_ok=True)


def _print(edits: list[Edit], as_json: bool) -> None:
    texts = {str(edit.path): edit.added("") for edit in edits}
    if as_json:
        print(json.dumps({"files": texts}))
        return
    for path, text in texts.items():
        say(f"==> {path} <==\n{text}")
    note("Add --install to merge this into those files.")


def connect(client: str, space: str | None, mode: Mode, as_json: bool) -> None:
    edits = edits_for(client, space, Home.from_environment())
    if mode == "print":
        _print(edits, as_json)
        return
    # All are read before any is written, so that one bad file leaves no half of a setup.
    changes = {edit.path: text for edit in edits if (text := _changed(edit, mode)) is not None}
    for path, text in changes.items():
        try:
            (_install if mode == "install" else _undo)(path, text)
        except OSError as error:
            raise MemlaneError(f"Cannot write {path}: {error.strerror}.") from None
        note(f"Changed {path}")
    if as_json:
        print(json.dumps({"changed": list(map(str, changes))}))
    if not changes:
        note("There was nothing to change.")
    elif mode == "install":
        note(AFTERWARDS[client])
