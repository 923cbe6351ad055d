"""Proposals and verdicts, with no server."""

import pytest

from memlane import Conflict
from memlane_core.domain.state.views import proposal_view
from tests.support.story import year


def test_under_review_every_change_by_an_agent_waits(reviewed):
    kept = reviewed.owner("remember", text="Kept").id
    other = reviewed.owner("remember", text="Other").id

    outcomes = [
        reviewed.agent("remember", text="New"),
        reviewed.agent("retract", id=kept),
        reviewed.agent("link", source=kept, target=other),
        reviewed.agent("edit_block", name="human", text="Ada"),
        reviewed.agent("pin", id=kept),
    ]

    assert {outcome.status for outcome in outcomes} == {"pending"}
    assert reviewed.holding() == ["Kept", "Other"]
    assert not reviewed.state.links.by_ends
    assert reviewed.state.blocks.current("human").text == ""
    assert reviewed.agent("report_use", ids=[kept]).status == "active"


def test_a_proposal_is_made_once_and_keeps_its_id_when_approved_with_an_edit(reviewed):
    proposed = reviewed.agent("remember", text="Ada is 41", request_id="r")
    assert reviewed.agent("remember", text="Ada is 41").id == proposed.id

    reviewed.owner("approve", id=proposed.id, text="Ada is 42")

    assert reviewed.state.memories.entries[proposed.id].memory.author == "owner"
    assert reviewed.holding() == ["Ada is 42"]
    assert reviewed.agent("remember", text="Ada is 41", request_id="r").status == "active"


def test_a_rejected_idea_comes_back_rejected_until_the_owner_overrules(reviewed):
    idea = reviewed.agent("remember", text="Move the billing service to MongoDB")
    reviewed.owner("reject", id=idea.id, reason="We need transactions")
    reviewed.owner("configure", policy="auto")

    again = reviewed.agent("remember", text="We should move the billing service to MongoDB.")
    assert (again.id, again.status, again.reason) == (idea.id, "rejected", "We need transactions")
    assert (
        reviewed.agent("remember", text="Do not move the billing service to MongoDB").status
        == "active"
    )

    reviewed.owner("approve", id=idea.id)
    assert "Move the billing service to MongoDB" in reviewed.holding()


def test_a_rejected_idea_may_be_proposed_again_once_the_owner_has_stored_it(reviewed):
    idea = reviewed.agent("remember", text="Ada lives in Oslo", key="home")
    reviewed.owner("reject", id=idea.id, reason="Not yet")
    reviewed.owner("remember", text="Ada lives in Oslo", key="home")
    reviewed.owner("remember", text="Ada lives in Bergen", key="home")

    assert reviewed.agent("remember", text="Ada lives in Oslo", key="home").status == "pending"
    assert reviewed.state.proposals.rejected_memories == {}


def test_a_group_is_approved_as_one_with_its_links_and_block_edits(reviewed):
    person = reviewed.agent("remember", text="Noor", kind="person", group="g").id
    fact = reviewed.agent("remember", text="Noor is vegetarian", group="g").id
    reviewed.agent("link", source=fact, target=person, group="g")
    reviewed.agent("edit_block", name="human", text="one", group="g")
    reviewed.agent("edit_block", name="human", text="two", group="g")

    reviewed.owner("approve", id="g")

    assert list(reviewed.state.links.by_ends) == [(fact, person, "about")]
    assert reviewed.state.blocks.current("human").text == "one\ntwo"
    assert not reviewed.state.proposals.pending


def test_a_proposal_that_has_been_overtaken_is_refused_and_keeps_waiting(reviewed):
    old = reviewed.owner("remember", text="v1").id
    correction = reviewed.agent("remember", text="v2", supersedes=old)
    rewrite = reviewed.agent("edit_block", name="state", mode="rewrite", text="mine")
    reviewed.owner("remember", text="v3", supersedes=old)
    reviewed.owner("edit_block", name="state", text="the owner's")

    for proposal, remedy in ((correction, "; reject"), (rewrite, "; edit or reject")):
        with pytest.raises(Conflict, match=remedy):
            reviewed.owner("approve", id=proposal.id)
    assert len(reviewed.state.proposals.pending) == 2


def test_the_same_words_for_another_time_are_another_proposal(reviewed):
    said = {"text": "Lives in Oslo", "key": "home"}

    first = reviewed.agent("remember", **said, valid_from=year(2010), valid_to=year(2012))
    second = reviewed.agent("remember", **said, valid_from=year(2024))

    assert first.id != second.id
    assert reviewed.agent("remember", **said, valid_from=year(2024)).id == second.id


def test_an_approved_memory_keeps_its_key_when_its_words_are_known(reviewed):
    reviewed.owner("remember", text="Rome", key="home")
    proposed = reviewed.agent("remember", text="Bergen", key="home")
    reviewed.owner("remember", text="Bergen")

    reviewed.owner("approve", id=proposed.id)

    assert reviewed.holding() == ["Bergen"]


def test_an_approved_correction_that_is_known_by_now_holds_once(reviewed):
    old = reviewed.owner("remember", text="Port 80").id
    proposed = reviewed.agent("remember", text="Port 81", supersedes=old)
    reviewed.owner("remember", text="Port 81")

    reviewed.owner("approve", id=proposed.id)

    assert reviewed.holding() == ["Port 81"]


def test_rejecting_a_memory_rejects_the_links_to_it(reviewed):
    fact = reviewed.owner("remember", text="The cat is ill").id
    person = reviewed.agent("remember", text="Zed", kind="person").id
    reviewed.agent("link", source=fact, target=person)

    reviewed.owner("reject", id=person)

    assert not reviewed.state.proposals.pending


@pytest.mark.parametrize(("who", "present"), [("owner", "Oslo"), ("agent", "Lyon")])
def test_only_the_owner_s_repeat_outlasts_an_approved_backdated_entry(reviewed, who, present):
    reviewed.owner("remember", text="Oslo", key="home", valid_from=year(2018))
    proposed = reviewed.agent("remember", text="Paris", key="home", valid_from=year(2021))
    getattr(reviewed, who)("remember", text="Oslo", key="home")

    reviewed.owner("approve", id=proposed.id, text="Lyon")

    assert [reviewed.holding(year(2022)), reviewed.holding()] == [["Lyon"], [present]]


def shown(story, proposal):
    state = story.replayed()
    return proposal_view(state, state.proposals.entries[proposal.id])


def test_an_edited_proposal_shows_what_was_approved(reviewed):
    proposed = reviewed.agent("remember", text="Ada is 41", rationale="A guess")

    reviewed.owner("approve", id=proposed.id, text="Ada is 42", rationale="")

    proposal, stored = (
        shown(reviewed, proposed),
        reviewed.state.memories.entries[proposed.id].memory,
    )
    assert (proposal.edited, proposal.description) == (True, ("Remember (fact) “Ada is 42”",))
    assert (stored.author, stored.rationale) == ("owner", None)


@pytest.mark.parametrize(("text", "author"), [(None, "agent"), ("Tea", "agent"), ("Ale", "owner")])
def test_approved_words_are_credited_to_whoever_wrote_them(reviewed, text, author):
    memory = reviewed.agent("remember", text="Tea")
    block = reviewed.agent("edit_block", name="human", text="Tea")

    for proposal in (memory, block):
        reviewed.owner("approve", id=proposal.id, text=text)
        assert shown(reviewed, proposal).edited == (author == "owner")

    assert reviewed.state.memories.entries[memory.id].memory.author == author
    assert reviewed.state.blocks.current("human").author == author


def test_an_edited_stale_rewrite_needs_the_version_that_it_overwrites(reviewed):
    rewrite = reviewed.agent("edit_block", name="state", mode="rewrite", text="mine")
    reviewed.owner("edit_block", name="state", text="newer")

    for version in (None, 0):
        with pytest.raises(Conflict, match="version"):
            reviewed.owner("approve", id=rewrite.id, text="both", version=version)
    reviewed.owner("approve", id=rewrite.id, text="both", version=1)

    assert reviewed.state.blocks.current("state").text == "both"


def test_editing_a_repeat_into_another_fact_keeps_both(reviewed):
    reviewed.owner("remember", text="Likes tea")
    proposed = reviewed.agent("remember", text="Likes tea", rationale="She said so")

    reviewed.owner("approve", id=proposed.id, text="Likes coffee")

    assert reviewed.holding() == ["Likes tea", "Likes coffee"]


def test_an_approval_that_would_do_nothing_is_refused(reviewed):
    reviewed.agent("remember", text="Owns a yacht", group="g")
    reviewed.owner("reject", id="g")
    old = reviewed.owner("remember", text="Port 80").id
    reviewed.owner("retract", id=old)
    restoring = reviewed.agent("restore", id=old)
    reviewed.owner("remember", text="Port 80")

    for name in ("g", restoring.id):
        with pytest.raises(Conflict):
            reviewed.owner("approve", id=name)


def test_rejecting_a_date_does_not_reject_the_fact(reviewed):
    nova = reviewed.owner("remember", text="Nova", valid_from=year(2020)).id
    reviewed.owner("reject", id=reviewed.agent("correct", id=nova, valid_to=year(2021)).id)

    assert reviewed.agent("correct", id=nova, valid_to=year(2021)).status == "rejected"
    reviewed.owner("approve", id=reviewed.agent("correct", id=nova, valid_to=year(2023)).id)

    assert [reviewed.holding(year(2022)), reviewed.holding()] == [["Nova"], []]
