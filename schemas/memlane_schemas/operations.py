"""Every operation, gathered from the topics."""

from typing import Any

from memlane_schemas.actions import ActionOperations
from memlane_schemas.blocks import BlockOperations
from memlane_schemas.erasure import ErasureOperations
from memlane_schemas.jobs import JobOperations
from memlane_schemas.links import LinkOperations
from memlane_schemas.memories import MemoryOperations
from memlane_schemas.models import ModelOperations
from memlane_schemas.operation import Operation
from memlane_schemas.profile import ProfileOperations
from memlane_schemas.proposals import ProposalOperations
from memlane_schemas.recall import RecallOperations
from memlane_schemas.sleep import SleepOperations
from memlane_schemas.spaces import SpaceOperations
from memlane_schemas.storage.backup import BackupOperations
from memlane_schemas.storage.projections import ProjectionOperations
from memlane_schemas.turns import TurnOperations


class Operations(
    RecallOperations,
    ProfileOperations,
    MemoryOperations,
    LinkOperations,
    BlockOperations,
    ProposalOperations,
    TurnOperations,
    SpaceOperations,
    JobOperations,
    SleepOperations,
    ModelOperations,
    ActionOperations,
    ErasureOperations,
    BackupOperations,
    ProjectionOperations,
):
    pass


AnyOperation = Operation[..., Any, Any]
OPERATIONS: dict[str, AnyOperation] = {
    name: declared
    for topic in Operations.__bases__
    for name, declared in vars(topic).items()
    if isinstance(declared, Operation)
}
