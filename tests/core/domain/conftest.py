import pytest

from tests.support.story import Story


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def reviewed(story):
    story.owner("configure", policy="review")
    return story
