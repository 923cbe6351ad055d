"""Reading and writing files, within the folders that the owner listed."""

import asyncio
import os
import secrets
import stat
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from memlane.redaction import REDACTED
from memlane_assistant.tools import RESULT_CHARACTERS, SystemText, Tool, ToolFailed, typed
from memlane_schemas.base import Request

FILE_BYTES = 16 << 20
_PAGE = RESULT_CHARACTERS - 1_000


class PathArgument(Request):
    path: SystemText = Field(description="Absolute, or within the first folder.")


class Read(PathArgument):
    offset: int = Field(default=0, ge=0, description="Characters to skip.")


class Write(PathArgument):
    text: str
    append: bool = Field(default=False, description="Add to the file, instead of replacing it.")


Asked = TypeVar("Asked", bound=PathArgument)


def _bytes(name: str, folder: int) -> bytes:
    with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        return file.read(FILE_BYTES)


def _regular(name: str, folder: int) -> os.stat_result:
    about = os.stat(name, dir_fd=folder, follow_symlinks=False)
    if not stat.S_ISREG(about.st_mode):
        raise ToolFailed("path: is not an ordinary file")
    if about.st_size > FILE_BYTES:
        raise ToolFailed(f"path: files are limited to {FILE_BYTES} bytes")
    return about


def _page(text: str, offset: int) -> str:
    end = offset + _PAGE
    return text[offset:end] + (f"\n[There is more: use offset {end}.]" if end < len(text) else "")


class Folders:
    """The folders that tools may use.

    `barred` is Memlane's home, whose credentials would let a model approve its own actions.
    """

    def __init__(self, roots: Sequence[Path], barred: Path) -> None:
        self.roots = [Path(os.path.realpath(root)) for root in roots]
        self._barred = barred

    def locate(self, asked: PathArgument) -> tuple[Path, tuple[str, ...]]:
        """Return the listed folder that holds a path, and the names that lead from there."""
        real = Path(os.path.realpath(self.roots[0] / os.path.expanduser(asked.path)))
        root = next((root for root in self.roots if real.is_relative_to(root)), None)
        if root is None:
            raise ToolFailed(f"path: is outside {', '.join(map(str, self.roots))}")
        # Folders are compared by identity, since a file system may ignore case.
        if any(os.path.exists(up) and up.samefile(self._barred) for up in (real, *real.parents)):
            raise ToolFailed("path: Memlane's own folder is closed to tools")
        return root, real.relative_to(root).parts

    @contextmanager
    def _enter(self, root: Path, names: Sequence[str], create: bool = False) -> Iterator[int]:
        """Open a folder without following links, which could be made after the check."""
        with ExitStack() as opened:
            folder = os.open(root, os.O_DIRECTORY)
            opened.callback(os.close, folder)
            for name in names:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                opened.callback(os.close, folder)
            yield folder

    def list(self, asked: Read) -> str:
        with self._enter(*self.locate(asked)) as folder, os.scandir(folder) as entries:
            names = sorted(e.name + "/" * e.is_dir(follow_symlinks=False) for e in entries)
        listing = os.fsencode("\n".join(names)).decode(errors="replace")
        return _page(listing, asked.offset) or "The folder is empty."

    def read(self, asked: Read) -> str:
        root, names = self.locate(asked)
        *parents, name = names or (".",)
        with self._enter(root, parents) as folder:
            _regular(name, folder)
            return _page(_bytes(name, folder).decode("utf-8-sig", "replace"), asked.offset)

    def write(self, asked: Write) -> str:
        root, names = self.locate(asked)
        *parents, name = names or (".",)
        with self._enter(root, parents, create=True) as folder:
            mode, before = 0o600, b""
            with suppress(FileNotFoundError):
                mode, before = stat.S_IMODE(_regular(name, folder).st_mode), _bytes(name, folder)
            if before and not asked.append and REDACTED in asked.text:
                raise ToolFailed(f"text: this would write {REDACTED} over a real credential")
            # The file is replaced in one step, so that a failure leaves the old one whole.
            draft = f".memlane-{secrets.token_hex(6)}"
            try:
                with open(draft, "xb", opener=partial(os.open, dir_fd=folder)) as file:
                    os.fchmod(file.fileno(), mode)
                    file.write((before if asked.append else b"") + asked.text.encode())
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
        return f"Wrote {len(asked.text)} characters to {root.joinpath(*names)}."


def file_tools(folders: Folders) -> list[Tool]:
    where = f"Only within {', '.join(map(str, folders.roots))}."

    def tool(name: str, about: str, request: type[Asked], work: Callable[[Asked], str]) -> Tool:
        def run(asked: Asked) -> Awaitable[str]:
            return asyncio.to_thread(work, asked)

        return typed(name, f"{about} {where}", request, run, folders.locate)

    return [
        tool("list_files", "List a folder.", Read, folders.list),
        tool("read_file", "Read a text file.", Read, folders.read),
        tool("write_file", "Write a text file.", Write, folders.write),
    ]
