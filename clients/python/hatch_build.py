"""Adds the client's code to a build. A source distribution has its own copy already."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeClient(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if Path(self.root, "memlane").is_dir():
            return
        repository = Path(self.root).parents[1]
        for package in ("src/memlane", "schemas/memlane_schemas"):
            build_data["force_include"][str(repository / package)] = Path(package).name
