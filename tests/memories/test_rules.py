from datetime import UTC, datetime

import pytest

from memlane import Conflict, InvalidRequest, NotFound, TooLarge
from memlane.claims import same_claim
from memlane.state.links import Ends
from memlane.times import DAY, micros
from tests.support.story import Story


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def reviewed(story):
    story.owner("configure", policy="review")
    return story


def test_a_backdated_entry_slots_in_and_does_not_displace_the_present(story):
    story.agent("remember", text="Works at C", key="job", valid_from=year(2025))
    story.agent("remember", text="Works at A", key="job", valid_from=year(2019))
    before_b = story.now
    story.agent("remember", text="Works at B", key="job", valid_from=year(2022))

    assert story.holding() == ["Works at C"]
    assert story.holding(year(2023)) == ["Works at B"]
    assert story.holding(year(2023), known_at=before_b) == ["Works at A"]
    assert story.holding(year(2018)) == []


def test_only_the_same_key_in_the_same_scope_is_displaced(story):
    story.agent("remember", text="Teaches yoga", key="side-job")
    story.agent("remember", text="Uses Go", key="language", project="api")
    story.agent("remember", text="Uses Swift", key="language", project="app")
    story.agent("remember", text="Works at B", key="job")

    assert len(story.holding()) == 4


def test_a_correction_takes_the_place_and_fields_of_what_it_corrects(story):
    wrong = story.agent(
        "remember", text="Born in Olso", key="born", valid_from=year(1990), tags=["bio"]
    )
    right = story.agent("remember", text="Born in Oslo", supersedes=wrong.id)

    assert story.holding(year(2000)) == ["Born in Oslo"]
    assert story.state.memories.entries[right.id].memory.tags == ("bio",)
    with pytest.raises(Conflict, match=f"already superseded by {right.id}"):
        story.agent("remember", text="Born in Bergen", supersedes=wrong.id)


def test_a_dated_replacement_leaves_the_earlier_time_as_it_was(story):
    old = story.agent("remember", text="Lives in Oslo", valid_from=year(2020))
    story.agent("remember", text="Lives in Bergen", supersedes=old.id, valid_from=year(2024))

    assert [story.holding(year(2022)), story.holding()] == [["Lives in Oslo"], ["Lives in Bergen"]]


def test_corrections_and_retractions_can_be_undone(story):
    first = story.agent("remember", text="Loves sushi").id
    second = story.agent("remember", text="Hates sushi", supersedes=first).id
    story.agent("remember", text="Dislikes sushi", supersedes=second)

    story.agent("restore", id=first)
    assert story.holding() == ["Loves sushi"]
    story.agent("retract", id=first)
    assert story.holding() == []
    story.agent("restore", id=first)
    assert story.holding() == ["Loves sushi"]


def test_archiving_the_latest_value_does_not_bring_back_an_older_one(story):
    story.agent("remember", text="Drives a Saab", key="car")
    latest = story.agent("remember", text="Drives a Volvo", key="car").id

    story.owner("archive", ids=[latest])
    assert story.holding() == []
    assert story.agent("remember", text="Drives a Volvo", key="car").id == latest
    assert story.holding() == ["Drives a Volvo"]


def test_the_same_text_or_request_is_one_memory(story):
    first = story.agent("remember", text="Likes tea.", request_id="r")

    assert story.agent("remember", text="likes  TEA").id == first.id
    assert story.agent("remember", text="Anything else", request_id="r") == first
    assert len(story.log) == 1
    assert story.agent("remember", text="Likes tea.", project="p").id != first.id


def test_returning_to_an_earlier_value_is_not_a_duplicate(story):
    for town in ("Oslo", "Bergen", "Oslo"):
        story.agent("remember", text=f"Lives in {town}", key="home")

    assert story.holding() == ["Lives in Oslo"]


def test_known_text_that_gains_a_key_takes_its_place_on_the_timeline(story):
    story.agent("remember", text="Lives in Oslo", key="home")
    story.agent("remember", text="Lives in Bergen")
    story.agent("remember", text="Lives in Bergen", key="home")

    assert story.holding() == ["Lives in Bergen"]


def test_a_merge_is_reversible_and_the_merged_words_stay_a_duplicate(story):
    going = story.agent("remember", text="Ada likes tea").id
    staying = story.agent("remember", text="Ada enjoys tea").id

    story.agent("merge", id=going, into=staying)
    assert story.agent("remember", text="Ada likes tea").id == staying
    story.agent("restore", id=going)
    assert story.holding() == ["Ada likes tea", "Ada enjoys tea"]


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"kind": "decision"}, InvalidRequest, "rationale"),
        ({"kind": "incident"}, InvalidRequest, "cause"),
        ({"kind": "runbook"}, InvalidRequest, "steps"),
        ({"valid_from": year(2025), "valid_to": year(2024)}, InvalidRequest, "valid_to"),
        ({"supersedes": "nothing"}, NotFound, "supersedes"),
        ({"sources": [{"thread": "unknown", "id": "1"}]}, NotFound, "sources.0"),
        ({"sources": ["https://example.org", "nothing"]}, NotFound, "sources.1"),
    ],
)
def test_a_bad_command_names_its_field_and_appends_nothing(story, fields, error, named):
    with pytest.raises(error, match=f"^{named}:"):
        story.agent("remember", text="Something", **fields)

    assert story.log == []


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
    assert not reviewed.state.links.ties
    assert reviewed.state.blocks.current("human").text == ""
    assert reviewed.agent("report_use", ids=[kept]).status == "active"


def test_a_proposal_is_made_once_and_keeps_its_id_when_approved_with_an_edit(reviewed):
    proposed = reviewed.agent("remember", text="Ada is 41", request_id="r")
    assert reviewed.agent("remember", text="Ada is 41").id == proposed.id

    reviewed.owner("approve", id=proposed.id, text="Ada is 42")

    assert reviewed.state.memories.entries[proposed.id].memory.author == "agent"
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

    assert list(reviewed.state.links.ties) == [(fact, person, "about")]
    assert reviewed.state.blocks.current("human").text == "one\ntwo"
    assert not reviewed.state.proposals.pending


def test_a_proposal_that_has_been_overtaken_is_refused_and_keeps_waiting(reviewed):
    old = reviewed.owner("remember", text="v1").id
    correction = reviewed.agent("remember", text="v2", supersedes=old)
    rewrite = reviewed.agent("edit_block", name="state", mode="rewrite", text="mine")
    reviewed.owner("remember", text="v3", supersedes=old)
    reviewed.owner("edit_block", name="state", text="the owner's")

    for proposal in (correction, rewrite):
        with pytest.raises(Conflict):
            reviewed.owner("approve", id=proposal.id)
    assert len(reviewed.state.proposals.pending) == 2


def test_block_edits_are_checked_before_anything_is_written(story):
    story.agent("edit_block", name="human", text="Ada likes tea. Ada runs.", limit=30)

    with pytest.raises(Conflict, match="at 1, not 0"):
        story.agent("edit_block", name="human", mode="rewrite", text="x", version=0)
    with pytest.raises(InvalidRequest, match="version"):
        story.agent("edit_block", name="human", mode="rewrite", text="x")
    with pytest.raises(Conflict, match="not 2 times"):
        story.agent("edit_block", name="human", mode="replace", old="Ada", text="She")
    with pytest.raises(ValueError, match="old"):
        story.agent("edit_block", name="human", mode="replace", old="", text="She")
    with pytest.raises(TooLarge, match="limit is 30"):
        story.agent("edit_block", name="human", text="She has a cat.")
    assert len(story.log) == 1


def test_a_block_reverts_as_a_new_version(story):
    story.agent("edit_block", name="plans", text="first")
    story.agent("edit_block", name="plans", mode="replace", old="first", text="second")

    story.agent("revert_block", name="plans", to_version=1)

    assert [v.text for v in story.state.blocks.versions["plans"].values()] == [
        "first",
        "second",
        "first",
    ]


def test_links_take_aliases_strengthen_with_use_and_fade_with_time(story):
    person = story.agent("remember", text="Noor Haddad", kind="person", aliases=["Nono"]).id
    fact = story.agent("remember", text="The cat needs tablets").id
    story.agent("link", source=fact, target="nono")
    ends, now = Ends(fact, person, "about"), micros(story.now)
    fresh = story.state.links.ties[ends].strength(now)

    assert story.state.links.ties[ends].strength(now + 365 * DAY) < fresh
    story.agent("report_use", ids=[fact, person])
    assert story.state.links.ties[ends].strength(now) > fresh


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The meeting is in room 101", "The meeting is in room 102"),
        ("Ada eats meat", "Ada doesn't eat meat"),
        ("Send the report to Ada", "Send the report to Noor"),
        ("Use Postgres instead of MySQL", "Use MySQL instead of Postgres"),
        ("Ada likes tea", "Ada hates tea"),
        ("Bob reports to Alice", "Alice reports to Bob"),
        ("Turn on the firewall", "Turn off the firewall"),
        ("Ada is allergic to peanuts", "Ada's son is allergic to peanuts"),
        ("Ada is allergic to peanuts", "Ada is allergic to peanuts and shellfish"),
        ("Write the service in C++", "Write the service in C#"),
        ("Deploy on Friday", "Deploy before Friday"),
        ("Enable the cache in production", "Disable the cache in production"),
    ],
)
def test_close_vectors_do_not_make_different_claims_the_same(one, other):
    assert not same_claim(one, other, cosine=0.97)


def test_the_same_correction_twice_is_one_correction(story):
    old = story.agent("remember", text="Port 80").id

    ids = {story.agent("remember", text="Port 443", supersedes=old).id for _ in range(2)}

    assert len(ids) == 1
    assert len(story.log) == 2


@pytest.mark.parametrize(
    ("later", "cosine"),
    [
        ("Let's just switch our database to MongoDB!", 0),
        ("we should switch the databases to mongodb", 0),
        ("Migrate the database to MongoDB", 0.93),
    ],
)
def test_nearly_the_same_words_are_the_same_claim(later, cosine):
    assert same_claim("Switch the database to MongoDB", later, cosine)


@pytest.mark.parametrize("key", [None, "leave"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((2020, 2022), (2021, None)),
        ((2030, None), (None, None)),
        ((None, None), (2015, None)),
        ((None, 2028), (None, 2030)),
    ],
)
def test_known_words_for_a_longer_period_hold_once_over_all_of_it(story, key, first, second):
    for start, end in (first, second):
        period = {"valid_from": start and year(start), "valid_to": end and year(end)}
        story.agent("remember", text="On leave", key=key, kind="observation", **period)

    start, end = year(second[0]) if second[0] else story.now, year((second[1] or 2100) - 1)
    assert [story.holding(start), story.holding(end)] == [["On leave"]] * 2


def test_an_end_for_known_words_ends_them_and_keeps_their_reasons(story):
    story.agent("remember", text="No deploys", kind="decision", rationale="Audit")
    ending = story.agent("remember", text="No deploys", valid_to=year(2027)).id

    assert story.agent("remember", text="No deploys").id == ending
    assert [story.holding(), story.holding(year(2028))] == [["No deploys"], []]
    assert story.state.memories.entries[ending].memory.rationale == "Audit"


def test_the_present_of_a_timeline_does_not_depend_on_the_order_of_arrival(story):
    for town, start in (("Oslo", 2018), ("Oslo", 2025), ("Paris", 2021)):
        story.agent("remember", text=town, key="home", valid_from=year(start))

    assert story.holding() == ["Oslo"]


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


def test_restoring_leaves_neither_a_contradiction_nor_a_twin(story):
    old = story.agent("remember", text="Port 80").id
    new = story.agent("remember", text="Port 81", supersedes=old).id
    story.agent("restore", id=old)
    story.agent("restore", id=new)
    assert story.holding() == ["Port 81"]

    story.agent("retract", id=new)
    again = story.agent("remember", text="Port 81").id
    assert story.agent("restore", id=new).id == again
    assert story.holding() == ["Port 81"]


@pytest.mark.parametrize("time", ["2019", 2019, 20190301, "1.5e9"])
def test_a_number_is_not_a_time(story, time):
    with pytest.raises(ValueError, match="RFC 3339"):
        story.agent("remember", text="Something", valid_from=time)


def test_null_is_the_same_as_leaving_a_field_out(story):
    story.agent("remember", text="Something", kind=None, sources=None, importance=None)

    assert story.holding() == ["Something"]


def test_known_words_gain_the_details_that_they_lacked(story):
    story.agent("remember", text="Noor", tags=["family"])
    gained = story.agent("remember", text="Noor", kind="person", aliases=["Nunu"]).id

    assert story.agent("remember", text="Noor", tags=["other"]).id == gained
    memory = story.state.memories.entries[gained].memory
    assert (memory.kind, memory.aliases, memory.tags) == ("person", ("Nunu",), ("family",))
    assert story.holding() == ["Noor"]


def test_undoing_a_retraction_leaves_a_correction_in_force(story):
    old = story.agent("remember", text="v1").id
    story.agent("remember", text="v2", supersedes=old)

    story.agent("retract", id=old)
    story.agent("restore", id=old)

    assert story.holding() == ["v2"]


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


def test_a_request_id_of_another_operation_is_an_error(story):
    story.agent("remember", text="Something", request_id="1")

    with pytest.raises(Conflict, match="an earlier remember"):
        story.owner("configure", policy="review", request_id="1")
