"""Links, with no server."""

from memlane_core.base.times import DAY, micros
from memlane_core.domain.state.links import LinkEnds


def test_links_take_aliases_strengthen_with_use_and_fade_with_time(story):
    person = story.agent("remember", text="Noor Haddad", kind="person", aliases=["Nono"]).id
    fact = story.agent("remember", text="The cat needs tablets").id
    story.agent("link", source=fact, target="nono")
    ends, now = LinkEnds(fact, person, "about"), micros(story.now)
    fresh = story.state.links.by_ends[ends].strength(now)

    assert story.state.links.by_ends[ends].strength(now + 365 * DAY) < fresh
    story.agent("report_use", ids=[fact, person])
    assert story.state.links.by_ends[ends].strength(now) > fresh
