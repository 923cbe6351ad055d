from memlane_core.log.stream import Log
from memlane_recall.index.loading import Loader
from memlane_recall.index.space import SpaceIndex
from tests.support.commits import commit_memories
from tests.support.turns import turns


async def test_looking_for_the_latest_turns_does_not_read_the_commits_around_them(owner, space):
    log, read = await Log.open(owner.connection), []
    for number in range(20):
        if number == 10:
            await owner.record("t", turns("One.", "Two."))
        head = await commit_memories(owner, [f"m{number} is known."])

    async def counting(*arguments, **bounds):
        async for stored in Log.read(log, *arguments, **bounds):
            read.append(stored.lane)
            yield stored

    log.read, index = counting, SpaceIndex(space)
    await Loader(log, None, None, None)._fold_turns(index, 0, head)

    assert (len(index.turns), read) == (2, ["turns"])
