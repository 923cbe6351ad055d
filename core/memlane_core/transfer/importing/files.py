"""Lists the files in a folder or archive.

Archives are read within a size budget, and never extracted.
"""

import gzip
import io
import json
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import charset_normalizer

from memlane.errors import InvalidRequest, TooLarge
from memlane_core.base.compression import zstd
from memlane_core.base.json_values import fields, string
from memlane_core.capture.transcripts import opencode
from memlane_core.transfer.importing.cut_zips import salvage

# Real exports unpack to about ten times their size, and a run of one byte to a thousand.
UNPACKED_RATIO = 500
UNPACKED_ALLOWANCE = 32 << 20
ARCHIVE_DEPTH = 3
VAULT_SETTINGS = ".obsidian"
# ChatGPT's export gives such names to the files that were uploaded or pasted into a conversation.
UPLOAD = re.compile(r"\Afile[-_][A-Za-z0-9]{20,}-?")
# Newer exports call each of them `ID.dat`, and list their names in this file.
_UPLOAD_NAMES = "conversation_asset_file_names.json"
WHOLE_FILE_BYTES = 512 << 20
_HEAD_CHARACTERS = 16_000
DAMAGE = (OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": lambda packed: gzip.GzipFile(fileobj=packed),
    b"\x28\xb5\x2f": zstd.ZstdFile,
}
_DOCUMENTS = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub", ".jar", ".whl")
_NOT_CONTENT = ("__MACOSX", "node_modules", "tool-results")
_AGENT_HOMES = (".claude", ".codex", ".gemini")

Opener = Callable[[], IO[bytes]]


@dataclass
class UnpackBudget:
    """How much one file on disk may unpack to, with all the archives inside it."""

    name: str
    left: int
    cut_off: bool = False
    """Whether one of those archives lacks its end."""

    def check(self, size: int) -> None:
        if size > self.left:
            raise TooLarge(
                f"{self.name} unpacks to more than {UNPACKED_RATIO} times its size, as a zip bomb "
                "does. If you trust it, unpack it yourself and import the result."
            )


class _Metered(io.RawIOBase):
    """A stream that reports how many bytes have been read from it."""

    def __init__(self, stream: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._stream, self._on_read, self._count = stream, on_read, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._count += len(data)
        self._on_read(self._count)
        return len(data)


@dataclass(frozen=True)
class File:
    """A file to import, which can be opened more than once.

    `path` starts at the imported folder or archive.
    """

    path: PurePosixPath
    size: int
    opener: Opener
    budget: UnpackBudget
    on_disk: Path | None = None
    modified: float = 0
    """In seconds since 1970."""

    @contextmanager
    def binary(self, on_read: Callable[[int], None] = lambda _: None) -> Iterator[Any]:
        """Open the file, decompressed. `on_read` is told how much of `size` has been read."""
        with self.opener() as stored:
            stream = io.BufferedReader(_Metered(stored, on_read), 1 << 16)
            if unpack := _COMPRESSED.get(stream.peek(3)[:3]):
                stream = io.BufferedReader(_Metered(unpack(stream), self.budget.check), 1 << 16)
            yield stream

    @contextmanager
    def text(self, on_read: Callable[[int], None] = lambda _: None) -> Iterator[IO[str]]:
        """Open the file as text.

        Invalid bytes become lone surrogates, so one bad line does not lose the rest.
        """
        with self.binary(on_read) as stream:
            encoding = json.detect_encoding(stream.peek(4)[:4])
            yield io.TextIOWrapper(stream, encoding, errors="surrogateescape")

    def head(self) -> str:
        with self.text() as stream:
            return stream.read(_HEAD_CHARACTERS)

    def content(self) -> bytes:
        """Read the whole file, for the formats that cannot be streamed."""
        with self.binary() as stream:
            content: bytes = stream.read(WHOLE_FILE_BYTES + 1)
        if len(content) > WHOLE_FILE_BYTES:
            raise OSError(f"a file of this kind is limited to {WHOLE_FILE_BYTES >> 20} MiB")
        return content

    def saved_text(self) -> str:
        """Read the whole of a file that a spreadsheet or an editor may have saved on Windows."""
        content = self.content()
        try:
            return content.decode(json.detect_encoding(content))
        except UnicodeError:
            # Other code pages cannot be told apart reliably, so they are refused.
            if found := charset_normalizer.from_bytes(content, cp_isolation=["cp1252"]).best():
                return str(found)
        raise OSError("it is not UTF-8; save the file as UTF-8")


def _is_content(name: str) -> bool:
    return name not in _NOT_CONTENT and (not name.startswith(".") or name in _AGENT_HOMES)


def readable(path: Path) -> PurePosixPath:
    """Decode a path in the same way in every locale."""
    return PurePosixPath(os.fsencode(path).decode(errors="backslashreplace"))


def _name_of(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    # macOS writes UTF-8 without saying so, which zipfile then reads as code page 437.
    with suppress(UnicodeError):
        name = name if member.flag_bits & _UTF8_NAME else name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))


def _modified(member: zipfile.ZipInfo) -> float:
    try:
        return datetime(*member.date_time).timestamp()  # noqa: DTZ001 - A zip holds local times.
    except ValueError:
        return 0


def _with_upload_names(files: list[File]) -> list[File]:
    """Name uploads as older exports do, since a document's kind and title come from its name."""
    named: dict[PurePosixPath, PurePosixPath] = {}
    for listing in (file for file in files if file.path.name == _UPLOAD_NAMES):
        with suppress(*DAMAGE, ValueError, RecursionError):
            for stored, name in fields(json.loads(listing.content())).items():
                path, name = listing.path.parent / stored, string(name).rpartition("/")[2]
                named[path] = path.with_name(f"{path.stem}-{name}")
    return [replace(file, path=named[file.path]) if file.path in named else file for file in files]


def _refuse(error: OSError) -> None:
    raise InvalidRequest(f"Cannot read {error.filename}: {error.strerror}.")


def _on_disk(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for folder, folders, names in os.walk(root, onerror=_refuse):
        folders[:] = sorted(filter(_is_content, folders))
        paths = (Path(folder, name) for name in sorted(filter(_is_content, names)))
        yield from filter(Path.is_file, paths)


def _failing(error: Exception) -> Opener:
    def fail() -> IO[bytes]:
        raise OSError(str(error))

    return fail


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise OSError("it is encrypted; unpack it first")
    # zipfile puts no bound on what one read of the other methods unpacks to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise OSError("it is packed with another method than deflate; unpack it first")
    try:
        return archive.open(member)
    except (NotImplementedError, ValueError) as error:
        raise OSError(str(error)) from error


def _sessions_as_lines(database: Path) -> IO[bytes]:
    lines = tempfile.TemporaryFile()  # noqa: SIM115
    lines.writelines(f"{json.dumps(each)}\n".encode() for each in opencode.sessions_in(database))
    lines.seek(0)
    return lines


def _open_archive(file: File, held: ExitStack) -> zipfile.ZipFile | None:
    if file.path.suffix.lower() in _DOCUMENTS or UPLOAD.match(file.path.name):
        return None
    with file.opener() as stream:
        if stream.read(4) not in _ZIP:
            return None
    if file.on_disk and zipfile.is_zipfile(file.on_disk):
        return held.enter_context(zipfile.ZipFile(file.on_disk))
    # Seeking backwards in a packed member unpacks it again from its start.
    copy = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with file.opener() as stream:
        shutil.copyfileobj(stream, copy)
    if not zipfile.is_zipfile(copy):
        whole, copy = copy, held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        salvage(whole, copy, file.budget.check)
        file.budget.cut_off = True
    return held.enter_context(zipfile.ZipFile(copy))


def _is_wanted_member(name: PurePosixPath) -> bool:
    parts = (part for part in name.parts if part != VAULT_SETTINGS or name.suffix != ".json")
    return bool(name.parts) and all(map(_is_content, parts))


def _unpacked(file: File, held: ExitStack, depth: int = 0) -> Iterator[File]:
    try:
        archive = _open_archive(file, held)
    except (*DAMAGE, NotImplementedError, ValueError) as error:
        cause = f"a damaged or unfinished zip ({error})"
        yield replace(
            file, opener=_failing(error if isinstance(error, OSError) else OSError(cause))
        )
        return
    if archive is None:
        yield file
        return
    if depth == ARCHIVE_DEPTH:
        raise TooLarge(f"{file.budget.name} nests archives more than {ARCHIVE_DEPTH} deep.")
    members = sorted(archive.infolist(), key=lambda member: member.filename)
    file.budget.check(unpacked := sum(member.file_size for member in members))
    file.budget.left -= unpacked
    for member in members:
        name = _name_of(member)
        if not member.is_dir() and _is_wanted_member(name):
            opener = partial(_member, archive, member)
            inner = File(
                file.path / name, member.file_size, opener, file.budget, None, _modified(member)
            )
            yield from _unpacked(inner, held, depth + 1)


@contextmanager
def files_in(root: Path) -> Iterator[list[File]]:
    """List the files. Archives are measured first, so a refusal leaves nothing half done."""
    root = root.expanduser().resolve()
    try:
        root.stat()
    except OSError as error:
        _refuse(error)
    if not root.is_dir() and not root.is_file():
        raise InvalidRequest(f"{root} is not a file or a folder. Save a pipe to a file first.")
    with ExitStack() as held:
        found: list[File] = []
        for path in _on_disk(root):
            stat, name = path.stat(), readable(path.relative_to(root.parent))
            size = stat.st_size
            budget = UnpackBudget(str(name), UNPACKED_ALLOWANCE + UNPACKED_RATIO * size)
            opener = cast(Opener, partial(path.open, "rb"))
            if path.match("opencode*.db"):
                found.append(File(name, size, partial(_sessions_as_lines, path), budget, path))
            else:
                found += _unpacked(File(name, size, opener, budget, path, stat.st_mtime), held)
        yield _with_upload_names(found)
