"""Rules for editing blocks."""

from memlane.errors import Conflict, InvalidRequest, NotFound, TooLarge
from memlane_core.domain.decide.memories import check_sources
from memlane_core.domain.decide.rules import Decision, DecisionContext, rule
from memlane_core.domain.state import State
from memlane_schemas import limits
from memlane_schemas.blocks import Block, BlockEdit, BlockWritten, EditBlock, RevertBlock
from memlane_schemas.memories import Source


def _edited(block: Block, edit: BlockEdit) -> str:
    if edit.mode == "rewrite":
        return edit.text
    if edit.old is None:
        return "\n".join(filter(None, (block.text, edit.text)))
    if (count := block.text.count(edit.old)) != 1:
        raise Conflict(f"old: must occur once in the block {block.name}, not {count} times")
    return block.text.replace(edit.old, edit.text)


def next_version(
    block: Block, edit: BlockEdit, limit: int, sources: tuple[Source, ...] = ()
) -> BlockWritten:
    text = _edited(block, edit)
    if len(text) > limit:
        raise TooLarge(
            f"text: the block {block.name} would have {len(text)} characters; its limit is {limit}"
        )
    return BlockWritten(
        name=block.name,
        version=block.version + 1,
        text=text,
        limit=limit,
        edit=None if edit.mode == "rewrite" else edit,
        sources=sources,
    )


def check_version(block: Block, version: int | None) -> None:
    if version not in (None, block.version):
        raise Conflict(
            f"version: the block has changed since you read version {version}. "
            f"Read version {block.version}, and save again"
        )


def _unless_same(block: Block, written: BlockWritten) -> Decision:
    same = (written.text, written.limit) == (block.text, block.limit)
    return Decision(() if same else (written,), block.name)


@rule.register
def edit_block(command: EditBlock, state: State, context: DecisionContext) -> Decision:
    block = state.blocks.current(command.name)
    check_version(block, command.version)
    if command.mode == "rewrite" and command.version is None and block.text:
        raise InvalidRequest("version: a rewrite needs the version of the block that you read")
    if command.name not in state.blocks.versions and len(state.blocks.versions) >= limits.BLOCKS:
        raise TooLarge(f"name: a space is limited to {limits.BLOCKS} blocks")
    check_sources(command.sources, state, context)
    edit = BlockEdit(mode=command.mode, text=command.text, old=command.old or None)
    written = next_version(block, edit, command.limit or block.limit, command.sources)
    return _unless_same(block, written)


@rule.register
def revert_block(command: RevertBlock, state: State, context: DecisionContext) -> Decision:
    block = state.blocks.current(command.name)
    earlier = state.blocks.versions.get(command.name, {}).get(command.to_version)
    if earlier is None and command.to_version:
        raise NotFound(f"to_version: the block {command.name} has no version {command.to_version}")
    check_version(block, command.version)
    if command.version is None and block.version > command.to_version + 1:
        raise Conflict(
            f"version: the block is at version {block.version}; to undo more than one version, "
            "give the version that you read"
        )
    edit = BlockEdit(mode="rewrite", text=earlier.text if earlier else "")
    return _unless_same(block, next_version(block, edit, max(block.limit, len(edit.text))))
