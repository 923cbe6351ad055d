"""Names the project of a folder, from Git's own files and without running Git.

A project is `NAME@PLACE`. For a repository with a remote these come from the remote's address, as
in `shop@github.com/acme`. Otherwise they come from where it is, as in `shop@~/code`.
"""

import os
import re
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from memlane_core.domain.projects import SEPARATOR
from memlane_schemas import limits

_REMOTE = re.compile(r'^\s*\[remote "([^"]*+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.M | re.I)
# The user, password and port are left out: they differ between clones, and may be secret.
_ADDRESS = re.compile(
    r"(?:[\w+.-]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/]*@)?([^/:]{2,}):(?!//))([^?#]*)"
)
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_INNER_WORKTREE = re.compile(r"[\\/](?:\.\w+[\\/]worktrees|\.worktrees)[\\/].*")
_CLONES_FOLLOWED = 5
_NO_PROJECT = "~"
_NAME_CHARACTERS = limits.NAME_CHARACTERS // 3


class Project(NamedTuple):
    name: str | None
    """None in the home folder, which is no project."""
    root: str
    earlier_names: tuple[str, ...] = ()
    """Other names under which its memories may have been filed, such as its folder's."""
    is_repository: bool = False

    @property
    def all_names(self) -> str:
        """The `project` of a request that reads. Without one it would see every project."""
        names = list(dict.fromkeys((self.name or _NO_PROJECT, *self.earlier_names)))
        while len(names) > 1 and len(SEPARATOR.join(names)) > limits.NAME_CHARACTERS:
            names.pop()
        return SEPARATOR.join(names)


def pure_path(written: str) -> PurePath:
    """Read a path that may come from another operating system."""
    return (PureWindowsPath if _WINDOWS.match(written) else PurePosixPath)(written)


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except (OSError, ValueError):
        return ""


def _git_folder(folder: Path) -> Path | None:
    if (pointer := _text(folder / ".git")).startswith("gitdir:"):
        return (folder / pointer.removeprefix("gitdir:").strip()).resolve()
    return folder / ".git" if os.path.isdir(folder / ".git") else None


def _checkout(directory: str) -> tuple[Path, Path] | None:
    """Return the working tree around a folder, and its Git folder."""
    start = Path(directory)
    for folder in (start, *start.parents) if start.is_absolute() else ():
        if folder == Path.home():
            break
        if git := _git_folder(folder):
            return folder, git
    return None


def _shared_folder(git: Path) -> Path:
    """Return the Git folder that all of a repository's worktrees share."""
    return git.parent.parent if git.parent.name == "worktrees" else git


def _qualified(name: str, place: str) -> str:
    return f"{name}@{place if '/' in place else place + '/'}"[:_NAME_CHARACTERS]


def _by_place(folder: Path) -> str:
    folder, home = folder.resolve(), Path.home().resolve()
    place = folder.parent
    if place.is_relative_to(home):
        place = "~" / place.relative_to(home)
    return _qualified(folder.name.removesuffix(".git"), place.as_posix())


def _by_address(url: str) -> str | None:
    if not (address := _ADDRESS.match(url.strip())):
        return None
    *owners, name = address[3].strip("/").removesuffix(".git").split("/")
    return _qualified(name, "/".join([address[1] or address[2], *owners]).lower())


def _main_folder(shared: Path) -> Path:
    return shared.parent if shared.name in (".git", ".bare") else shared


def _repository_name(shared: Path) -> str:
    """A clone of another folder on this machine has that folder's project."""
    for _ in range(_CLONES_FOLLOWED):
        remotes = dict(reversed(_REMOTE.findall(_text(shared / "config"))))
        if not (url := remotes.get("origin") or next(reversed(remotes.values()), None)):
            break
        if name := _by_address(url):
            return name
        source = (_main_folder(shared) / url.strip().removeprefix("file://")).resolve()
        shared = _shared_folder(_git_folder(source) or source)
    return _by_place(_main_folder(shared))


def _of_checkout(root: Path, git: Path) -> Project:
    shared = _shared_folder(git)
    folder_name = shared.parent.name if shared.name == ".git" else root.name
    earlier = (folder_name[:_NAME_CHARACTERS], _by_place(_main_folder(shared)))
    return Project(_repository_name(shared), str(root), earlier, is_repository=True)


def _of_removed_worktree(folder: Path, branch: str) -> Project | None:
    """Recognise `shop-feat` on the branch `feat` as a worktree of the repository beside it."""
    for gone in (folder, *folder.parents):
        if os.path.exists(gone):
            break
        for cut in reversed([found.start() for found in re.finditer(r"(?<=\w)[-_.]", gone.name)]):
            main, ending = gone.with_name(gone.name[:cut]), gone.name[cut + 1 :]
            if not (git := _git_folder(main)):
                continue
            listed = (_text(file) for file in git.glob("worktrees/*/gitdir"))
            if ending in re.sub(r"\W", "-", branch) or str(gone / ".git") in listed:
                return _of_checkout(main, git)._replace(root=str(gone))
    return None


def project_of(directory: str, remote: str = "", branch: str = "") -> Project:
    """`remote` and `branch` are what a transcript says, for a folder that may be gone."""
    if checkout := _checkout(directory):
        return _of_checkout(*checkout)
    if name := _by_address(remote):
        return Project(name, directory, is_repository=True)
    folder = Path(directory)
    if not folder.name or folder == Path.home():
        return Project(None, directory)
    if os.path.isdir(folder):
        return Project(_by_place(folder), directory, (folder.name[:_NAME_CHARACTERS],))
    with suppress(OSError, ValueError):
        if found := _of_removed_worktree(folder, branch):
            return found
    name = pure_path(_INNER_WORKTREE.sub("", directory)).name[:_NAME_CHARACTERS]
    return Project(name or None, directory)


def moved_to(
    project: Project | None, directory: str, remote: str = "", branch: str = ""
) -> Project:
    """Return a conversation's project, which it keeps in subfolders and submodules."""
    inside = project and pure_path(directory).is_relative_to(pure_path(project.root))
    if project and (not directory or (inside and project.is_repository)):
        return project
    found = project_of(directory, remote, branch)
    return project if project and inside and not found.is_repository else found


def place_of(directory: str) -> tuple[str, Path] | None:
    """Return the name that a repository has by its location, and its Git folder."""
    if not (checkout := _checkout(directory)):
        return None
    shared = _shared_folder(checkout[1]).resolve()
    return _by_place(_main_folder(shared)), shared


def branch_of(directory: str) -> str:
    checkout = _checkout(directory)
    head = _text(checkout[1] / "HEAD") if checkout else ""
    return head.partition("ref: refs/heads/")[2]
