"""How long a space can do without upkeep, if nothing new comes to it."""

from memlane_consolidate.learn import human_block
from memlane_consolidate.upkeep.fading import find_faded
from memlane_core.base.times import DAY
from memlane_core.domain.state import State

# A run starts a process, so an idle space's fading is gathered into ever fewer runs.
_WAITS_IN_DAYS = (30, 120, 365, 1095, 3650)


def idle_days(state: State, now: int) -> int:
    """Count the days until a memory fades, or a line of the human block stops being true."""
    fading = (days for days in _WAITS_IN_DAYS if find_faded(state, now + days * DAY))
    _, listed = human_block.revised(state, ())
    ending = [max((state.memories.period(entry)[1] - now) // DAY, 0) for entry in listed]
    return min([next(fading, _WAITS_IN_DAYS[-1]), *ending])
