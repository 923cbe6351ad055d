"""Proposals: changes and actions that wait for the owner."""

import json
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from memlane_schemas.base import Change, Model, Name, Outcome, Page, Paged, Prose, Time
from memlane_schemas.blocks import BlockWritten
from memlane_schemas.links import LinkAdded, LinkRemoved
from memlane_schemas.memories import (
    MemoryAsserted,
    MemoryPinned,
    MemoryRestored,
    MemoryRetracted,
    MemorySuperseded,
    Reasoned,
)
from memlane_schemas.operation import Caller, Operation

Proposable = Annotated[
    MemoryAsserted
    | MemorySuperseded
    | MemoryRetracted
    | MemoryRestored
    | MemoryPinned
    | LinkAdded
    | LinkRemoved
    | BlockWritten,
    Field(discriminator="type"),
]
Verdict = Literal["pending", "approved", "rejected"]


class Action(Model):
    """A tool call, exactly as it will run."""

    tool: Name
    arguments: dict[str, JsonValue]
    thread: Name
    expires_at: Time

    def spelt_out(self) -> str:
        """Write the call as JSON, with an escape for every character that would not show."""
        call = {"tool": self.tool, "arguments": self.arguments}
        return "".join(
            sign if sign.isprintable() or sign == "\n" else json.dumps(sign)[1:-1]
            for sign in json.dumps(call, ensure_ascii=False, indent=2)
        )


class ProposalOpened(Change):
    type: Literal["proposal.opened.v1"] = "proposal.opened.v1"
    id: Name
    group: Name | None = None
    changes: tuple[Proposable, ...] = ()
    action: Action | None = None


class ProposalApproved(Change):
    """The proposal's changes, as approved, follow in the same commit."""

    type: Literal["proposal.approved.v1"] = "proposal.approved.v1"
    id: Name
    reason: Prose | None = None


class ProposalRejected(Change):
    type: Literal["proposal.rejected.v1"] = "proposal.rejected.v1"
    id: Name
    reason: Prose | None = None


class Approve(Reasoned):
    text: Prose | None = Field(
        default=None, description="Approve the memory or block with this text."
    )
    rationale: Prose | Literal[""] | None = Field(
        default=None, description="Approve the memory with this rationale, or with none if empty."
    )
    version: int | None = Field(
        default=None,
        ge=0,
        description="The version of the block that you read. Needed to approve a rewrite of a "
        "block that has changed since the proposal.",
    )


class Reject(Reasoned):
    pass


class Proposal(Model):
    id: str
    status: Verdict
    group: str | None
    author: str
    changes: tuple[Proposable, ...]
    edited: bool = Field(default=False, description="`changes` has the owner's wording.")
    action: Action | None
    description: tuple[str, ...] = Field(description="What would change, in words.")
    reason: str | None
    proposed_at: datetime
    decided_at: datetime | None


class ListProposals(Paged):
    status: Verdict | Literal["all"] = "pending"
    id: Name | None = Field(default=None, description="Only this proposal or group.")
    latest_first: bool = False


class Proposals(Page):
    proposals: tuple[Proposal, ...]


class ProposalOperations(Caller):
    list_proposals = Operation(
        ListProposals, Proposals, "List proposals, oldest first.", worker="recall"
    )
    approve = Operation(
        Approve,
        Outcome,
        "Approve a proposal or a group of them, or overrule a rejection.",
        worker="ingest",
        owner_only=True,
    )
    reject = Operation(
        Reject, Outcome, "Reject a proposal or a group of them.", worker="ingest", owner_only=True
    )
