"""Makes all of a run's changes to memory, and keeps a record of them for its report."""

from collections import Counter
from contextlib import aclosing
from typing import Any, NamedTuple

from memlane.client import Memlane
from memlane.errors import Conflict, InvalidRequest, NotFound, TooLarge, Unavailable
from memlane_core.base import times
from memlane_core.base.batches import batched
from memlane_core.base.hashing import digest
from memlane_core.domain import decide
from memlane_core.domain.decide import DecisionContext
from memlane_core.domain.partial_states import SLEEP
from memlane_core.domain.state import State
from memlane_core.domain.state.stamp import Stamp
from memlane_core.log.records import decode
from memlane_core.log.stream import Log, is_notice
from memlane_schemas.base import Outcome
from memlane_schemas.operations import AnyOperation, Operations
from memlane_schemas.sleep import Deed, ProgressStep

_STEPS_PER_COMMAND = 250
_DEEDS_PER_KIND = 20
_DEED_CHARACTERS = 400


class WriteResult(NamedTuple):
    id: str | None
    """It is None if the command was refused or makes nothing."""
    new: bool


def request_id(*what: object) -> str:
    return f"{SLEEP}:{digest(repr(what)) % 2**64:x}"


class MemoryWriter:
    """Writes as an agent, so that `review` and the owner's rejections apply."""

    def __init__(self, owner: Memlane, log: Log, group: str, *, dry_run: bool) -> None:
        self.owner = owner.using(author=SLEEP)
        self.dry_run = dry_run
        self.state = State()
        self.tally: Counter[str] = Counter()
        self.deeds: list[Deed] = []
        self.problems: list[str] = []
        self._agent = self.owner.using(role="agent")
        self._log = log
        self._group = group
        self.position = 0
        self._has_read = False

    def progress(self, step: str, done: int = 0, total: int = 0) -> None:
        if self.owner.progress:
            self.owner.progress(step, done, total)

    async def refresh(self) -> State:
        """Fold what has been committed since the last look, this run's own changes included."""
        erasures = self.state.erasures
        ordered = len(erasures.orders) if self._has_read else None
        commits = self._log.read(self.owner.space, "changes", after=self.position)
        async with aclosing(commits):
            async for stored in commits:
                if not is_notice(stored):
                    self.state.evolve(decode(stored))
                self.position = stored.sequence
        self.state.take_touched()
        self._has_read = True
        # This run may be holding the very text that is being erased.
        if erasures.unfinished or ordered not in (None, len(erasures.orders)):
            raise Unavailable("An erasure interrupted the run; run it again.")
        return self.state

    def has_written(self, once: tuple[object, ...]) -> bool:
        return request_id(*once) in self.state.answered

    def note(self, what: str, text: str, made: str | None = None) -> None:
        self.tally[what] += 1
        if self.tally[what] <= _DEEDS_PER_KIND:
            self.deeds.append(Deed(what=what, id=made, text=text[:_DEED_CHARACTERS]))

    async def write(
        self,
        operation: AnyOperation,
        once: tuple[object, ...],
        deed: tuple[str, str],
        **fields: Any,
    ) -> WriteResult:
        """Make a change at most once.

        `once` identifies the change, so neither a resumed run nor a later one repeats it, even if
        the owner has undone it. `deed` is the count that it adds to, and its description.
        """
        request = request_id(*once)
        if answer := self.state.answered.get(request):
            return WriteResult(answer.result, new=False)
        asked = fields | {"request_id": request, "group": self._group}
        try:
            if self.dry_run:
                outcome = self._rehearse(operation, asked)
            else:
                outcome = await self._agent.call_with(operation, asked)
        except (Conflict, InvalidRequest, NotFound, TooLarge):
            # Someone changed or erased its sources, or the fields that a model gave break a rule.
            self.tally["dropped"] += 1
            return WriteResult(None, new=False)
        if outcome.status == "rejected":
            return WriteResult(None, new=False)
        if getattr(outcome, "duplicate", False):
            return WriteResult(outcome.id, new=False)
        self.note(*deed, None if self.dry_run else outcome.id)
        self.tally["proposed"] += outcome.status == "pending"
        return WriteResult(outcome.id, new=True)

    def _rehearse(self, operation: AnyOperation, asked: dict[str, Any]) -> Outcome:
        """Apply ingest's rules to this run's state, so that a dry run sees its own changes."""
        command, now = operation.request.model_validate(asked), times.now()
        context = DecisionContext(
            now, "agent", SLEEP, asked["request_id"], has_turn=lambda *_: True
        )
        decision = decide.decide(self.state, command, context)
        for change in decision.changes:
            self.state.apply(change, Stamp(self.position + 1, now, SLEEP))
        return decide.outcome(self.state, command, decision.result, self.position)

    async def record(self, *steps: ProgressStep) -> None:
        # The steps are dumped in full, because the client omits defaults and `type` is one.
        spelt = [] if self.dry_run else [step.model_dump() for step in steps]
        for some in batched(spelt, _STEPS_PER_COMMAND):
            await self.owner.call_with(Operations.record_progress, {"steps": some})
