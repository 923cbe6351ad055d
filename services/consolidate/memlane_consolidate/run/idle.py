"""How long a space can do without upkeep, if nothing new comes to it."""

from memlane_consolidate.learn import human_block
from memlane_core.base.times import DAY
from memlane_core.domain.state import State

_LONGEST_DAYS = 3650


def idle_days(state: State, now: int) -> int:
    """Count the days until a line of the human block stops being true.

    Fading is no reason to run. Recall already ranks a weak memory low, and it is archived once the
    space changes again.
    """
    _, listed = human_block.revised(state, ())
    ending = [max((state.memories.period(entry)[1] - now) // DAY, 0) for entry in listed]
    return min([_LONGEST_DAYS, *ending])
