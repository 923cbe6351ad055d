"""What a rule is given, what it returns, and the table in which rules are registered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import singledispatch

from memlane_core.domain.state import State
from memlane_schemas.base import Change, Command, Role


@dataclass(frozen=True)
class DecisionContext:
    """Everything that a decision needs from outside the state."""

    now: datetime
    role: Role
    author: str
    fresh_id: str
    has_turn: Callable[[str, str], bool]
    cosines: Mapping[int, float] = field(default_factory=dict)
    """The cosines of the stored texts closest to the text of a `remember`, by digest."""
    operation: str | None = None


@dataclass(frozen=True)
class Decision:
    """The changes to commit. There are none if there is nothing to do, which is not an error."""

    changes: tuple[Change, ...] = ()
    result: str | None = None


@singledispatch
def rule(command: Command, state: State, context: DecisionContext) -> Decision:
    """Return what a command would change if it needed no approval."""
    raise NotImplementedError(type(command).__name__)
