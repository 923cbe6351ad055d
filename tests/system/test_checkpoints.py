"""A checkpoint gives what a replay gives, or is not used."""

import pytest

from memlane_core.checkpoints import files
from memlane_core.checkpoints.store import Checkpoints
from memlane_core.log.stream import Log
from memlane_core.text.terms import terms
from memlane_recall.index.space import SpaceIndex
from tests.support.commits import commit_memories
from tests.support.remains import holding
from tests.support.stack import eventually


class Counting(SpaceIndex):
    """Knows how many commits this process has folded into it."""

    folded = 0

    def fold(self, messages):
        self.folded += len(messages)
        super().fold(messages)

    def __getstate__(self):
        return vars(self) | {"folded": 0}


@pytest.fixture
async def log(owner):
    return await Log.open(owner.connection)


@pytest.fixture
def checkpoints(stack, log):
    return Checkpoints(log, stack.home, Counting)


def contents(space):
    memories = space.state.memories
    return (
        [(entry.memory, entry.status, memories.period(entry)) for entry in memories.in_order],
        space.memories.periods.values.tolist(),
        space.memories.keywords.match(terms("dentist Smith")).bm25.tolist(),
        space.state.answered,
        space.state.links.by_ends,
        space.state.blocks.current("state"),
    )


async def test_a_checkpoint_and_the_rest_of_the_log_equal_a_replay(owner, space, log, checkpoints):
    first = await owner.remember("The dentist is Okafor.", key="dentist", tags=["health"])
    other = await owner.remember("Ingrid", kind="person", importance=1)
    await owner.link(first.id, other.id)
    await owner.edit_block("state", text="Toothache.")
    await checkpoints.save(space)
    earlier = await checkpoints.load(space, first.position)
    await owner.remember("The dentist is Smith.", supersedes=first.id)
    await owner.retract(other.id)
    again = await owner.remember("The dentist is Smith.", key="dentist")

    loaded, replayed = await checkpoints.load(space, again.position), Counting(space)
    replayed.fold([stored async for stored in log.read(space, "changes")])

    assert contents(loaded) == contents(replayed)
    assert loaded.folded == replayed.folded - 4
    assert len(earlier.state.memories.entries) == 1


@pytest.mark.parametrize("harm", ["other code", "cut short", "changed", "set aside"])
async def test_a_doubtful_checkpoint_is_passed_over(stack, owner, space, log, checkpoints, harm):
    position = (await owner.remember("The dentist is Okafor.")).position
    await checkpoints.save(space)
    [file] = files.folder(stack.home, log.id).glob(f"{space}.*")
    assert (await checkpoints.load(space, position)).folded == 0
    saved, code = file.read_bytes(), files.fingerprint("tests").encode()
    damaged = {
        "other code": saved.replace(code, b"0" * len(code)),
        "cut short": saved[:-9],
        "changed": saved.replace(b"Okafor", b"Okafur"),
    }
    file.write_bytes(damaged.get(harm, saved))
    if harm == "set aside":
        await log.set_aside(space, 10**9, retry=True)

    assert (await checkpoints.load(space, position)).folded == 1


async def test_workers_write_checkpoints_and_erasure_reaches_them(stack, owner, space, log):
    await commit_memories(owner, ["secret is zqvault7", "kept is the garden"])
    await commit_memories(owner, [f"m{n} pad" for n in range(14)], rationale="and " * 10_000)
    folder = files.folder(stack.home, log.id)
    await eventually(lambda: len([*folder.glob(f"{space}.*.checkpoint")]) == 2, 120)
    assert len(holding(folder, "zqvault7")) == 2

    await owner.erase(memory="secret")

    assert holding(folder, "zqvault7") == []
    assert "secret" not in [hit.id for hit in (await owner.recall("zqvault7")).hits]
    assert (await owner.remember("secret is zqvault7")).id != "secret"
