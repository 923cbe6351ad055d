"""Which files of a vault are not notes, according to Obsidian's own settings."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from memlane_core.base.json_values import Object, fields, names
from memlane_core.transfer.importing.files import DAMAGE, VAULT_SETTINGS, File
from memlane_core.transfer.importing.items import Skipped
from memlane_schemas.unicode import normalize

TEMPLATE = Skipped("a template")
EXCLUDED = Skipped("a file that Obsidian's settings exclude")
# Each settings file, with its fields that name a template or a folder of templates.
_TEMPLATES = {
    "templates.json": ("folder",),
    "daily-notes.json": ("template",),
    "zk-prefixer.json": ("template",),
    "note-composer.json": ("template",),
    "plugins/templater-obsidian/data.json": ("templates_folder",),
    "plugins/quickadd/data.json": ("templateFolderPath",),
    "plugins/periodic-notes/data.json": ("template", "templatePath"),
}


def _folded(path: str) -> str:
    return normalize("NFC", path).casefold().replace("\\", "/").lstrip("/")


class _Rules:
    def __init__(self, read: Callable[[str], Object]) -> None:
        self._templates = [
            _folded(path).rstrip("/").removesuffix(".md")
            for file, keys in _TEMPLATES.items()
            for settings in [read(file)]
            for section in (settings, *map(fields, settings.values()))
            for key in keys
            for path in names(section.get(key))
        ]
        self._excluded: list[re.Pattern[str]] = []
        # A filter is the start of a path, or a regular expression between slashes.
        for each in names(read("app.json").get("userIgnoreFilters")):
            is_pattern = len(each) > 2 and each[0] == each[-1] == "/"
            with suppress(re.error, OverflowError):
                pattern = each[1:-1] if is_pattern else "^" + re.escape(_folded(each) or "/")
                self._excluded.append(re.compile(pattern, re.IGNORECASE))

    def verdict(self, inside: str) -> Skipped | None:
        path = _folded(inside)
        if any(f"{path.removesuffix('.md')}/".startswith(f"{each}/") for each in self._templates):
            return TEMPLATE
        return EXCLUDED if any(each.search(path) for each in self._excluded) else None


def _settings(content: Callable[[], bytes]) -> Object:
    with suppress(*DAMAGE, ValueError, RecursionError):
        return fields(json.loads(content()))
    return {}


class VaultSettings:
    """`packed` are the settings files that came inside archives."""

    def __init__(self, packed: list[File]) -> None:
        self._packed = {file.path: file.content for file in packed}
        self._packed_vaults = {
            PurePosixPath(*file.path.parts[: file.path.parts.index(VAULT_SETTINGS)])
            for file in packed
        }
        self._rules = cache(self._rules_of)

    def _rules_of(self, folder: Path | PurePosixPath) -> _Rules | None:
        settings = folder / VAULT_SETTINGS
        if isinstance(settings, Path):
            if settings.is_dir():
                return _Rules(lambda name: _settings((settings / name).read_bytes))
        elif folder in self._packed_vaults:
            return _Rules(lambda name: _settings(self._packed.get(settings / name, bytes)))
        return None

    def leaves_out(self, file: File) -> Skipped | None:
        path = file.on_disk or file.path
        for folder in path.parents:
            if rules := self._rules(folder):
                return rules.verdict(path.relative_to(folder).as_posix())
        return None
