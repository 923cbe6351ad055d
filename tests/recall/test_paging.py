"""A cursor keeps its place, whatever is added to its list or erased from it."""

import random

import pytest

from memlane import InvalidRequest
from memlane_recall.browse.paging import Listing
from memlane_schemas.base import Model, Paged


class Item(Model):
    name: str
    rank: int


def page(items, cursor, descending):
    listing = Listing(items, lambda item: (item.rank,), lambda item: item.name)
    return listing.page(
        lambda item: item, Paged(limit=4, cursor=cursor), 10**6, descending=descending
    )


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("erased_each_page", [1, 4])
def test_paging_skips_nothing_and_repeats_only_if_both_neighbours_are_erased(
    descending, erased_each_page
):
    for seed in range(100):
        chance = random.Random(seed)
        ranks = sorted(chance.randrange(-4, 4) for _ in range(30))
        items = [Item(name=str(number), rank=rank) for number, rank in enumerate(ranks)]
        seen, cursor = page(items, None, descending)
        while cursor:
            gone = chance.sample(items, min(erased_each_page, len(items)))
            items = [item for item in items if item not in gone]
            shown, cursor = page(items, cursor, descending)
            seen += shown

        assert set(items) <= set(seen)
        assert erased_each_page > 1 or len(set(seen)) == len(seen)


@pytest.mark.parametrize("cursor", ["40", "f_1.2", "f_a_b"])
def test_a_cursor_that_no_page_gave_is_refused(cursor):
    with pytest.raises(InvalidRequest, match="cursor"):
        page([], cursor, True)
