"""Markdown notes, alone or as an Obsidian vault. The only format that is known by file name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cache, partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import yaml

from memlane_core.base.json_values import Object, fields, first, names
from memlane_core.transfer.importing.files import UPLOAD, File, readable
from memlane_core.transfer.importing.formats import claude_code_notes
from memlane_core.transfer.importing.formats.obsidian import TEMPLATE
from memlane_core.transfer.importing.items import ImportedLink, ImportedMemory, Item, Skipped
from memlane_schemas.unicode import normalize

TITLE = "Markdown"
NOTE_CHARACTERS = 8 << 20
KEY = "note:"
EMPTY = Skipped("an empty note")
_TEMPLATE_FOLDER = re.compile(r"(?i)/[^/]{0,20}templates?/")
_PLACEHOLDER = re.compile(r"\{\{\s*(?:date|time|title)\b|<%[*_-]?\s")
_SUFFIXES = (".md", ".markdown")
_HOUSEKEEPING = "tags tag aliases alias created date updated modified cssclasses publish".split()
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(.{0,20000}?)^(?:---|\.\.\.)[ \t]*+$", re.S | re.M)
_CODE = r"^[ \t]{0,8}+(?P<fence>```|~~~).*?(?:^[ \t]{0,8}+(?P=fence)|\Z)|`[^`\n]++`"
_COMMENT_OR_CODE = re.compile(rf"(?P<code>{_CODE})|%%.*?%%", re.S | re.M)
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]")
_LINK = re.compile(r"\]\((?:<([^<>#\n]{1,500}+)|([^()\[\]#\s]{1,500}+))")
_TAG = re.compile(r"(?<!\S)#(?!\d++(?![\w/-]))([\w/-]{1,100}+)")
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|m4a|wav|canvas|base)$", re.I)


def is_note(file: File) -> bool:
    return file.path.suffix.lower() in _SUFFIXES and not UPLOAD.match(file.path.name)


def _properties(front_matter: str) -> Object:
    """Parse front matter with every value as text, so no YAML tag is run.

    Broken YAML gives nothing.
    """
    try:
        found = fields(yaml.load(front_matter, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return {}
    return {str(key).lower(): value for key, value in found.items()}


def _listed(value: object, separator: str) -> list[str]:
    parts = re.split(separator, value) if isinstance(value, str) else value
    return list(names(parts))


def _spelt_out(properties: Object) -> str:
    """Write properties as lines of text, since a birthday is often only a property."""
    stated = ((key, names(value)) for key, value in properties.items() if key not in _HOUSEKEEPING)
    return "\n".join(f"{key}: {', '.join(values)}" for key, values in stated if values)


def _day(written: object) -> object:
    """Return the value if it starts with an ISO date.

    Anything else is no reason to lose the note.
    """
    try:
        return written if isinstance(written, str) and date.fromisoformat(written[:10]) else None
    except ValueError:
        return None


def _folded(path: str) -> str:
    """Normalise a path for comparison, since macOS decomposes file names and links ignore case."""
    path = normalize("NFC", path.strip().rstrip("\\")).casefold()
    return posixpath.splitext(path)[0] if path.endswith(_SUFFIXES) else path


def _split_at_archive(path: PurePosixPath) -> tuple[PurePosixPath, tuple[str, ...]]:
    packed = (parent for parent in path.parents if parent.suffix.lower() == ".zip")
    archive = next(packed, PurePosixPath(path.parts[0]))
    return archive, path.relative_to(archive).parts


class Vault:
    """Reads a folder of notes. Links are resolved at the end, when every note is known."""

    def __init__(self, files: list[File]) -> None:
        self._tops: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
        packed = [(file, *_split_at_archive(file.path)) for file in files if not file.on_disk]
        with_notes = {archive for file, archive, _ in packed if is_note(file)}
        for file, archive, inside in packed:
            if inside and (is_note(file) or archive not in with_notes):
                self._tops[archive].add(inside[0] if len(inside) > 1 else "")
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._project_in = cache(partial(claude_code_notes.project_in, files=files))
        self._by_alias: dict[str, str] = {}
        self._paths: set[str] = set()
        self._targets: list[tuple[str, str]] = []

    def _place(self, file: File) -> str:
        """Return the vault's name and the path in it, however the note is imported."""
        if path := file.on_disk:
            if vault := next((at for at in path.parents if (at / ".obsidian").is_dir()), None):
                return str(readable(path.relative_to(vault.parent)))
            alone = len(file.path.parts) == 1
            return str(readable(Path(path.parent.name, path.name)) if alone else file.path)
        archive, inside = _split_at_archive(file.path)
        in_one_folder = len(inside) > 1 and len(self._tops[archive]) == 1
        return "/".join(inside if in_one_folder else (archive.stem, *inside))

    def _place_of_note(self, file: File) -> str:
        if folder := claude_code_notes.notes_folder(file):
            return str(PurePosixPath(file.on_disk or file.path).relative_to(folder.parent))
        return self._place(file)

    def place(self, file: File) -> str:
        """Return the place by which a note or a document is known."""
        # An upload's name is unique, whereas its archive is named anew at each export.
        place = file.path.name if UPLOAD.match(file.path.name) else self._place_of_note(file)
        return normalize("NFC", place)

    def read(self, file: File, stored_as: str) -> Iterator[Item]:
        with file.text() as stream:
            text = stream.read(NOTE_CHARACTERS + 1)
        if len(text) > NOTE_CHARACTERS:
            yield Skipped(f"a note is limited to {NOTE_CHARACTERS} characters")
        elif re.search("[\0\udc80-\udcff]", text):
            yield Skipped("not UTF-8; save the file as UTF-8")
        else:
            yield self._note(file, text, stored_as)

    def _note(self, file: File, text: str, stored_as: str) -> ImportedMemory | Skipped:
        place, folder = self.place(file), claude_code_notes.notes_folder(file)
        project = self._project_in(folder) if folder else None
        # This finds the templates of a vault that was copied without its settings.
        if _TEMPLATE_FOLDER.search(place) and _PLACEHOLDER.search(text):
            return TEMPLATE
        front = _FRONT_MATTER.match(text)
        head, body = (front[1], text[front.end() :]) if front else ("", text)
        properties, handle = _properties(head) if head else {}, _folded(place)
        # This is broken YAML, or prose between two horizontal rules.
        if not properties and head.strip():
            head, body = "", text
        body = _COMMENT_OR_CODE.sub(lambda found: found["code"] or "", body).strip()
        prose = f"{head}\n{_COMMENT_OR_CODE.sub(' ', body)}"
        aliases = _listed(first(properties, "aliases", "alias"), ",")
        tags = _listed(first(properties, "tags", "tag"), r"[,\s]+") + _TAG.findall(
            prose[len(head) :]
        )
        if not body and not properties:
            return EMPTY
        body = f"{body}\n\n{_spelt_out(properties)}".strip()
        self._paths.add(handle)
        self._by_name[posixpath.basename(handle)].append(handle)
        self._by_alias |= dict.fromkeys(map(_folded, aliases), handle)
        paths = (unquote(angled or bare) for angled, bare in _LINK.findall(prose))
        local = [path for path in paths if path.lower().endswith(_SUFFIXES) and "://" not in path]
        targets = dict.fromkeys(map(_folded, _WIKILINK.findall(prose) + local))
        self._targets += [(handle, to) for to in targets if not _ATTACHMENT.search(to)]
        title = PurePosixPath(place).stem
        headed = body.lstrip("# ").partition("\n")[0].strip().casefold() == title.casefold()
        return ImportedMemory(
            body if headed else f"{title}\n\n{body}".strip(),
            "observation",
            KEY + stored_as,
            handle,
            created=_day(first(properties, "created", "date") or title[:10]),
            project=project,
            tags=tuple(dict.fromkeys(tag.lstrip("#").lower() for tag in tags if tag.strip("#"))),
            aliases=tuple(aliases),
        )

    def _resolve(self, source: str, target: str) -> str:
        """Resolve a link as Obsidian does: beside the source, or else nearest to the top."""
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), target))
        if beside in self._paths:
            return beside
        named = self._by_name.get(posixpath.basename(target), ())
        fitting = [path for path in named if path.endswith("/" + target.lstrip("/"))]
        nearest = min(fitting, key=lambda path: (path.count("/"), path), default="")
        return nearest or self._by_alias.get(target, target)

    def links(self) -> Iterator[ImportedLink]:
        for source, target in self._targets:
            yield ImportedLink(source, self._resolve(source, target), "mentions")
