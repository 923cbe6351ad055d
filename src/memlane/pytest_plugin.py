"""The fixtures that pytest finds wherever the client is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from memlane.testing import TemporaryMemlane


def _temporary() -> Iterator["TemporaryMemlane"]:
    # Every run of pytest loads this module, so the client is imported only when it is used.
    from memlane.testing import temporary

    with temporary() as client:
        yield client


@pytest.fixture
def memlane() -> Iterator["TemporaryMemlane"]:
    """A sync client of an empty Memlane that lasts for one test."""
    yield from _temporary()


@pytest.fixture(scope="session")
def memlane_session() -> Iterator["TemporaryMemlane"]:
    """A sync client of one Memlane for all tests. Keep tests apart by giving each its own users."""
    yield from _temporary()
