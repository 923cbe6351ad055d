"""Conversations that branch wherever a message was edited or an answer regenerated."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from memlane_core.base.json_values import Object, fields, name
from memlane_core.transfer.importing.formats.shapes import ABANDONED
from memlane_core.transfer.importing.items import ImportedTurn, Skipped

Reader = Callable[[str, Object], ImportedTurn | Skipped | None]


@dataclass(frozen=True)
class MessageTree:
    nodes: Mapping[str, Object]
    parent_field: str

    def _parent(self, key: str) -> str:
        return name(fields(self.nodes[key]).get(self.parent_field))

    def newest_leaf(self, time_of: Callable[[Object], Any]) -> str:
        """Return the newest leaf, or the last of several that are equally new."""
        parents = set(map(self._parent, self.nodes))
        leaves = [key for key in self.nodes if key not in parents] or list(self.nodes)
        return max(reversed(leaves), key=lambda key: time_of(fields(self.nodes[key])), default="")

    def branch(self, leaf: str) -> dict[str, Object]:
        """Return the messages from the root to `leaf`, without the abandoned branches."""
        chain: dict[str, Object] = {}
        while leaf in self.nodes and leaf not in chain:
            chain[leaf], leaf = fields(self.nodes[leaf]), self._parent(leaf)
        return dict(reversed(chain.items()))

    def abandoned(self, branch: Mapping[str, Object]) -> Iterator[Skipped]:
        return (ABANDONED for key in self.nodes if key not in branch)

    def read(
        self, branch: Mapping[str, Object], read: Reader
    ) -> dict[str, ImportedTurn | Skipped | None]:
        """Read a branch's messages, and give each its `rivals` from the other branches."""
        shown = {key: read(key, node) for key, node in branch.items()}
        if len(shown) == len(self.nodes):
            return shown
        children = defaultdict(list)
        for key in self.nodes:
            children[parent if (parent := self._parent(key)) in self.nodes else None].append(key)
        # Rivals are matched by the number of prompts so far, and of answers since the last prompt.
        rivals: defaultdict[tuple[int, int], list[ImportedTurn]] = defaultdict(list)
        walk = [(key, 0, 0) for key in children[None]]
        for key, prompts, answers in walk:
            said = shown[key] if key in shown else read(key, fields(self.nodes[key]))
            if isinstance(said, ImportedTurn) and not said.attached:
                is_prompt = said.role == "user"
                prompts, answers = prompts + is_prompt, 0 if is_prompt else answers + 1
                if key in shown:
                    said.rivals = rivals[prompts, answers]
                else:
                    rivals[prompts, answers].append(said)
            walk += [(child, prompts, answers) for child in children[key]]
        return shown
