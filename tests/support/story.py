"""Given, when, then: the pure rules with no server."""

from datetime import UTC, datetime, timedelta

from memlane_core.base.times import NEVER, micros
from memlane_core.domain.decide import DecisionContext, decide, outcome
from memlane_core.domain.state import State
from memlane_core.log.records import Record
from memlane_schemas.events import ChangesCommitted, Commit
from memlane_schemas.operations import OPERATIONS

START = datetime(2026, 6, 1, tzinfo=UTC)


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


class Story:
    """`story.owner("remember", text=...)` decides, commits and replies. Each takes a minute."""

    def __init__(self):
        self.state = State()
        self.log = []
        self.now = START
        self.cosines = {}

    def owner(self, operation, /, **fields):
        return self._give("owner", operation, fields)

    def agent(self, operation, /, **fields):
        return self._give("agent", operation, fields)

    def _give(self, role, operation, fields):
        self.now += timedelta(minutes=1)
        position = len(self.log) + 1
        command = OPERATIONS[operation].request(**fields)
        has_turn = lambda thread, turn_id: thread != "unknown"  # noqa: E731
        context = DecisionContext(
            self.now, role, role, f"m{position}", has_turn, self.cosines, operation
        )
        decision = decide(self.state, command, context)
        if decision.changes:
            commit = Commit(
                author=role,
                role=role,
                operation=operation,
                request_id=command.request_id,
                result=decision.result,
                changes=decision.changes,
            )
            event = ChangesCommitted(id=str(position), source="tests", data=commit)
            self.log.append((self.now, event.model_dump_json()))
            self.state.evolve(Record(position, position, "s", self.now, event))
        return outcome(self.state, command, decision.result, len(self.log))

    def replayed(self):
        state = State()
        for position, (at, stored) in enumerate(self.log, 1):
            event = ChangesCommitted.model_validate_json(stored)
            state.evolve(Record(position, position, "s", at, event))
        return state

    def holding(self, valid_at=None, known_at=None):
        memories = self.state.memories
        times = micros(valid_at or self.now), micros(known_at) if known_at else NEVER
        return [entry.memory.text for entry in memories.in_order if memories.holds(entry, *times)]
