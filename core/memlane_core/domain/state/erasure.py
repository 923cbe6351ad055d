"""What has been erased, by hash, so that it is not taken in again."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime

from memlane_core.base.hashing import digest, turn_key
from memlane_core.domain.state.stamp import Stamp, Touched
from memlane_schemas.base import Change
from memlane_schemas.erasure import ErasureFinished, ErasureMarked, ErasureOrdered


def _among(value: int, ordered: tuple[int, ...]) -> bool:
    place = bisect_left(ordered, value)
    return ordered[place : place + 1] == (value,)


def covers(order: ErasureOrdered, thread: str, turn_id: str | None = None) -> bool:
    """Tell whether the order takes this turn or, without `turn_id`, any turn of the thread."""
    if order.of == "turns" and turn_id is not None:
        return _among(turn_key(thread, turn_id), order.turns)
    if order.of == "turns":
        return _among(digest(thread), order.threads)
    if order.of == "turn" and turn_id is not None:
        return turn_key(thread, turn_id) == order.turn
    return order.of == "space" or digest(thread) == order.thread


@dataclass(slots=True)
class ErasureEntry:
    ordered: ErasureOrdered
    stamp: Stamp
    finished: Stamp | None = None


class ErasureState:
    def __init__(self, touched: Touched) -> None:
        self._touched = touched
        self.orders: dict[str, ErasureEntry] = {}
        self.texts: set[int] = set()
        self.requests: set[int] = set()
        self.ids: set[str] = set()

    def apply(self, change: Change, stamp: Stamp) -> None:
        match change:
            case ErasureOrdered():
                self.orders.setdefault(change.id, ErasureEntry(change, stamp))
                self._touched["erasures"].add((change.id,))
            case ErasureMarked():
                self.texts.update(change.texts)
                self.requests.update(change.requests)
                self.ids.update(change.ids)
            case ErasureFinished() if order := self.orders.get(change.id):
                order.finished = order.finished or stamp
                self._touched["erasures"].add((change.id,))

    @property
    def unfinished(self) -> list[ErasureOrdered]:
        return [order.ordered for order in self.orders.values() if not order.finished]

    def running_after(self, time: datetime) -> list[ErasureEntry]:
        """Return the erasures that had not finished by `time`, including those ordered later.

        Erasures of old turns are left out. They run unasked, so they must not cancel the answers
        that are being written.
        """
        chosen = (order for order in self.orders.values() if order.ordered.of != "turns")
        return [order for order in chosen if not order.finished or order.finished.at > time]

    def knows(self, order: ErasureOrdered) -> bool:
        """Tell whether the same erasure was ordered before."""
        earlier = (each.ordered for each in self.orders.values())
        return order.memory in self.ids or any(
            (each.of, each.thread, each.turn) == (order.of, order.thread, order.turn)
            for each in earlier
            if not each.memory
        )

    def covers_request(self, request_id: str | None) -> bool:
        return bool(self.requests and request_id and digest(request_id) in self.requests)
