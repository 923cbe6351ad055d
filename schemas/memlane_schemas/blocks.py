"""Blocks: named, size-limited text that is always in context."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from memlane_schemas import limits
from memlane_schemas.base import (
    Change,
    Command,
    Model,
    Name,
    Outcome,
    Page,
    Paged,
    Request,
    Unlimited,
)
from memlane_schemas.memories import Sources
from memlane_schemas.operation import Caller, Operation

# With the length in the pattern, its Unicode tables would be compiled 64 times, into megabytes.
BlockName = Annotated[str, Field(pattern=r"^[\w-]+$", max_length=64)]
BlockText = Annotated[str, Field(max_length=limits.BLOCK_CHARACTERS)]
BlockLimit = Annotated[int, Field(ge=1, le=limits.BLOCK_CHARACTERS)]


class _EditFields(Model):
    mode: Literal["append", "replace", "rewrite"] = "append"
    text: BlockText = Field(description="What to append, put in place of `old`, or rewrite to.")
    old: BlockText | None = Field(
        default=None, description="The text to replace. It must occur once."
    )


class BlockEdit(_EditFields, Unlimited):
    pass


class BlockWritten(Change):
    """The whole text of a version. `edit` lets a waiting proposal be applied to a later one."""

    type: Literal["block.written.v1"] = "block.written.v1"
    name: BlockName
    version: int
    text: BlockText
    limit: int
    edit: BlockEdit | None = None
    sources: Sources = ()
    author: Name | None = Field(default=None, description="Who proposed it. Default: the commit's.")


class EditBlock(_EditFields, Command):
    name: BlockName = Field(kw_only=False)
    version: int | None = Field(
        default=None,
        ge=0,
        description="The version you read. Needed to rewrite a block that has text.",
    )
    limit: BlockLimit | None = Field(default=None, description="A new size limit, in characters.")
    sources: Sources = ()

    @model_validator(mode="after")
    def _replace_needs_old(self) -> Self:
        if (self.mode == "replace") != bool(self.old):
            raise ValueError("old: is required for replace, and not allowed for other modes")
        return self


class RevertBlock(Command):
    name: BlockName = Field(kw_only=False)
    to_version: int = Field(kw_only=False, ge=0)
    version: int | None = Field(
        default=None, ge=0, description="The version you read. Needed to undo more than one."
    )


class Block(Model):
    name: str
    text: str
    version: int
    limit: int
    author: str | None = None
    recorded_at: datetime | None = None


class ReadBlocks(Request):
    name: BlockName | None = Field(default=None, kw_only=False, description="Default: all.")


class Blocks(Model):
    blocks: tuple[Block, ...]
    position: int


class GetBlockHistory(Paged):
    name: BlockName = Field(kw_only=False)


class BlockHistory(Page):
    versions: tuple[Block, ...]


class BlockOperations(Caller):
    read_blocks = Operation(ReadBlocks, Blocks, "Read one block or all.", worker="recall")
    edit_block = Operation(
        EditBlock, Outcome, "Append to a block, replace part of it or rewrite it.", worker="ingest"
    )
    revert_block = Operation(
        RevertBlock, Outcome, "Write an earlier version of a block again.", worker="ingest"
    )
    block_history = Operation(
        GetBlockHistory, BlockHistory, "List a block's versions, latest first.", worker="recall"
    )
