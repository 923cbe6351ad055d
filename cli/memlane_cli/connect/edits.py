"""Adding Memlane to the text of another program's file, and taking it out again."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import tomlkit

Kind = TypeVar("Kind")


def _part(document: Any, name: str, empty: Kind) -> Kind:
    part = document.setdefault(name, empty)
    if not isinstance(part, type(empty)):
        raise ValueError(f"{name} is not {'a list' if empty == [] else 'an object'}")
    return part


@dataclass(frozen=True)
class Edit:
    """A change to a configuration file's text, which is empty if there is no file.

    Its methods raise ValueError if the text cannot be read.
    """

    path: Path

    def parse(self, text: str) -> Any:
        if self.path.suffix == ".toml":
            return tomlkit.parse(text)
        document = json.loads(text.strip() or "{}")
        if not isinstance(document, dict):
            raise ValueError("it does not hold a JSON object")
        return document

    def _written(self, document: Any) -> str:
        if self.path.suffix == ".toml":
            return tomlkit.dumps(document)
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def _add(self, document: Any) -> None:
        raise NotImplementedError

    def _remove(self, document: Any, original: Any) -> None:
        raise NotImplementedError

    def added(self, text: str) -> str:
        self._add(document := self.parse(text))
        return text if document == self.parse(text) else self._written(document)

    def removed(self, text: str, original: str) -> str:
        """Take the edit out again, and keep what others have changed since.

        If nothing else has changed, the result is exactly `original`.
        """
        self._remove(document := self.parse(text), before := self.parse(original))
        if document == self.parse(text):
            return text
        return original if document == before else self._written(document)


@dataclass(frozen=True)
class ServerEntry(Edit):
    table: str
    name: str
    entry: dict[str, Any]

    def _add(self, document: Any) -> None:
        _part(document, self.table, {})
        document[self.table][self.name] = self.entry

    def _remove(self, document: Any, original: Any) -> None:
        if "memlane_cli" not in str(dict(document.get(self.table, {})).get(self.name)):
            return
        if self.name in original.get(self.table, {}):
            document[self.table][self.name] = original[self.table][self.name]
        else:
            del document[self.table][self.name]
            if not document[self.table] and self.table not in original:
                del document[self.table]


def _is_ours(handler: Any) -> bool:
    command = str(handler.get("command")) if isinstance(handler, dict) else ""
    return "-m memlane_cli hook" in command


@dataclass(frozen=True)
class Hooks(Edit):
    events: tuple[str, ...]
    handler: dict[str, Any]

    def _others(self, hooks: dict[str, Any], event: str) -> list[Any]:
        kept = []
        groups: list[Any] = _part(hooks, event, [])
        for group in groups:
            handlers = group.get("hooks", []) if isinstance(group, dict) else []
            if not any(map(_is_ours, handlers)):
                kept.append(group)
            elif others := [handler for handler in handlers if not _is_ours(handler)]:
                kept.append(group | {"hooks": others})
        return kept

    def _add(self, document: Any) -> None:
        hooks: dict[str, Any] = _part(document, "hooks", {})
        for event in self.events:
            hooks[event] = [*self._others(hooks, event), {"hooks": [self.handler]}]

    def _remove(self, document: Any, original: Any) -> None:
        hooks: dict[str, Any] = _part(document, "hooks", {})
        for event in self.events:
            hooks[event] = self._others(hooks, event)
            if not hooks[event] and event not in original.get("hooks", {}):
                del hooks[event]
        if not hooks and "hooks" not in original:
            del document["hooks"]


@dataclass(frozen=True)
class Permissions(Edit):
    """Rules in Claude Code's list of what may run without asking."""

    rules: tuple[str, ...]

    def _add(self, document: Any) -> None:
        allowed: list[Any] = _part(_part(document, "permissions", {}), "allow", [])
        allowed += [rule for rule in self.rules if rule not in allowed]

    def _remove(self, document: Any, original: Any) -> None:
        permissions: dict[str, Any] = _part(document, "permissions", {})
        before = original.get("permissions", {})
        added = [rule for rule in self.rules if rule not in before.get("allow", ())]
        allowed: list[Any] = _part(permissions, "allow", [])
        allowed[:] = [rule for rule in allowed if rule not in added]
        if not allowed and "allow" not in before:
            del permissions["allow"]
        if not permissions and "permissions" not in original:
            del document["permissions"]


@dataclass(frozen=True)
class Default(Edit):
    """A setting that is written only if the owner has not chosen a value."""

    name: str
    value: Any
    table: str | None = None

    def _settings(self, document: Any) -> Any:
        return _part(document, self.table, {}) if self.table else document

    def _add(self, document: Any) -> None:
        self._settings(document).setdefault(self.name, self.value)

    def _remove(self, document: Any, original: Any) -> None:
        settings, before = (
            self._settings(document),
            original.get(self.table, {}) if self.table else original,
        )
        if self.name not in before and settings.get(self.name) == self.value:
            del settings[self.name]
        if self.table and not settings and self.table not in original:
            del document[self.table]


@dataclass(frozen=True)
class Several(Edit):
    """Edits of one file."""

    edits: tuple[Edit, ...]

    def _add(self, document: Any) -> None:
        for edit in self.edits:
            edit._add(document)

    def _remove(self, document: Any, original: Any) -> None:
        for edit in self.edits:
            edit._remove(document, original)


@dataclass(frozen=True)
class WholeFile(Edit):
    text: str

    def added(self, text: str) -> str:
        return self.text

    def removed(self, text: str, original: str) -> str:
        return original if text == self.text else text
