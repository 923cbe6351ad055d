import pytest


@pytest.fixture
def model(world):
    world.model.reset()
    return world.model


@pytest.fixture
async def owner(world, space):
    async with await world.stack.connect(space) as memlane:
        memlane.patience = 60
        yield memlane
