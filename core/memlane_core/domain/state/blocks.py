"""Blocks and all their versions."""

from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.blocks import Block, BlockWritten

DEFAULT_BLOCKS = ("persona", "human", "state", "ideas")
DEFAULT_LIMIT = 2_000


class BlockState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.versions: dict[str, dict[int, Block]] = {name: {} for name in DEFAULT_BLOCKS}

    def apply(self, change: Change, stamp: Stamp) -> None:
        if isinstance(change, BlockWritten):
            self.versions.setdefault(change.name, {})[change.version] = Block(
                name=change.name,
                text=change.text,
                version=change.version,
                limit=change.limit,
                author=change.author or stamp.author,
                recorded_at=stamp.at,
            )
            self._touched["block_versions"].add((change.name, change.version))

    def current(self, name: str) -> Block:
        """Return the block's latest version, or an empty version 0 if it was never written."""
        if versions := self.versions.get(name):
            return next(reversed(versions.values()))
        return Block(name=name, text="", version=0, limit=DEFAULT_LIMIT)

    def all(self) -> list[Block]:
        return [self.current(name) for name in self.versions]
