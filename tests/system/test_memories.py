import asyncio

import pytest

from memlane import Conflict, Forbidden, NotFound
from tests.support.turns import ids, texts, turns

WAIT = {"wait": 20}


async def test_recall_gives_what_holds_and_travels_in_time(agent):
    await agent.remember("Ada works at Acme", key="job", valid_from="2020-01-01T00:00:00Z")
    known_then = (await agent.list_memories()).memories[0].recorded_at
    await agent.remember("Ada works at Tidewatch", key="job", valid_from="2024-01-01T00:00:00Z")

    async def job(**when):
        return texts(await agent.recall("Who employs Ada?", **WAIT, **when))

    assert await job() == ["Ada works at Tidewatch"]
    assert await job(valid_at="2022-01-01T00:00:00Z") == ["Ada works at Acme"]
    assert await job(known_at=known_then) == ["Ada works at Acme"]


async def test_a_turn_behind_a_superseded_memory_is_labelled_with_what_replaced_it(agent):
    await agent.record("t", turns("I work at Acme these days."))
    old = await agent.remember("Works at Acme", key="job", sources=[{"thread": "t", "id": "1"}])
    [fresh] = (await agent.recall("Acme", types=["turn"], **WAIT)).hits
    new = await agent.remember("Works at Tidewatch", key="job", rationale="She said so")

    [stale] = (await agent.recall("Acme", types=["turn"], **WAIT)).hits

    assert (fresh.outdated, stale.outdated) == (False, True)
    assert [(now.id, now.text) for now in stale.replaced_by] == [(new.id, "Works at Tidewatch")]
    assert "outdated; now: Works at Tidewatch" in (await agent.context("work at Acme", **WAIT)).text
    history = await agent.history(old.id)
    assert [memory.id for memory in history.memories] == [old.id, new.id]
    assert history.steps[-1].reason == "She said so"


async def test_a_project_sees_its_own_and_global_even_through_links(agent):
    shared = await agent.remember("Databases are backed up nightly")
    own = await agent.remember("The database is Postgres", project="api")
    foreign = await agent.remember("The database is SQLite", project="app")
    await agent.link(shared.id, foreign.id)

    assert set(ids(await agent.recall("database", project="api", **WAIT))) == {shared.id, own.id}
    assert [m.id for m in (await agent.neighbours(shared.id, project="api")).memories] == [
        shared.id
    ]
    similar = (await agent.remember("The database is Postgres 17", project="api")).similar
    assert own.id in [close.id for close in similar]
    assert foreign.id not in [close.id for close in similar]


async def test_racing_writes_of_one_fact_make_one_memory(agent, owner):
    stored = await asyncio.gather(*(agent.remember("Ada likes tea") for _ in range(12)))

    assert len({reply.id for reply in stored}) == 1
    assert sum(not reply.duplicate for reply in stored) == 1
    assert (await owner.sql("SELECT author FROM memories")).rows == ({"author": "helper"},)


async def test_only_one_of_two_racing_rewrites_wins(agent):
    await agent.edit_block("state", text="start")

    results = await asyncio.gather(
        *(agent.edit_block("state", mode="rewrite", text=text, version=1) for text in "ab"),
        return_exceptions=True,
    )

    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert (await agent.block_history("state")).total == 2


async def test_recall_reaches_a_person_through_the_incident(agent):
    for number in range(30):
        await agent.remember(f"Server rack {number} has a label and a spare cable")
    incident = await agent.remember(
        "The attic server broke in March", kind="incident", cause="Heat"
    )
    machine = await agent.remember("Dell R240", aliases=["attic"], kind="project")
    person = await agent.remember("Noor Haddad", kind="person")
    question = "who looks after the server that broke?"
    assert person.id not in ids(await agent.recall(question, limit=5, **WAIT))

    await agent.link(incident.id, "attic")
    await agent.link("Noor Haddad", machine.id, "maintains")

    assert person.id in ids(await agent.recall(question, limit=5, **WAIT))
    walked = await agent.neighbours(incident.id, depth=2)
    assert [memory.id for memory in walked.memories] == [incident.id, machine.id, person.id]


async def test_a_corrected_memory_keeps_its_links(agent):
    person = await agent.remember("Noor Hadad", kind="person")
    fact = await agent.remember("The cat needs tablets")
    await agent.link(fact.id, person.id)

    await agent.remember("Noor Haddad", supersedes=person.id)

    walked = await agent.neighbours("Noor Haddad")
    assert [memory.text for memory in walked.memories] == ["Noor Haddad", "The cat needs tablets"]


async def test_review_hides_a_proposal_and_remembers_a_rejection(agent, owner):
    await owner.configure(policy="review")
    idea = await agent.remember("We should rewrite the billing service in Rust")
    assert idea.status == "pending"
    assert (await agent.recall("billing service", **WAIT)).hits == ()
    with pytest.raises(Forbidden):
        await agent.approve(idea.id)

    await owner.reject(idea.id, reason="Nobody here knows it")

    again = await agent.remember("Let's rewrite our billing service in Rust")
    assert (again.status, again.reason) == ("rejected", "Nobody here knows it")
    assert "Nobody here knows it" in (await agent.context("Rust for billing?", **WAIT)).text
    assert "Nobody" not in (await agent.context("What is for dinner?", **WAIT)).text
    await owner.approve(idea.id)
    assert ids(await agent.recall("billing service", **WAIT)) == [idea.id]


async def test_with_recall_turns_off_no_transcript_is_given(agent, owner):
    await agent.record("t", turns("The boiler was serviced in May."))
    memory = await agent.remember("The boiler is a Vaillant")

    await owner.configure(recall_turns=False)

    assert ids(await agent.recall("boiler", **WAIT)) == [memory.id]
    assert "serviced" not in (await agent.context("boiler", thread="t", **WAIT)).text


async def test_context_gives_blocks_then_memories_then_turns_then_the_thread(agent):
    await agent.edit_block("human", text="Ada, a hydrologist.")
    await agent.remember("Backups use restic", kind="decision", rationale="It encrypts them")
    await agent.record("old", turns("The restic backups run every night."))
    await agent.record("now", turns("Good morning!", "Shall we start?"))
    await agent.summarise_thread("now", through="1", text="Greetings were exchanged.")

    context = await agent.context("How do backups work with restic?", thread="now", **WAIT)

    parts = ("hydrologist", "It encrypts them", "every night", "Greetings", "Shall we start?")
    places = [context.text.index(part) for part in parts]
    assert places == sorted(places)
    assert context.text.startswith(context.stable)
    assert (await agent.context("something else")).stable == context.stable
    for budget in (1, 30, 60, 120):
        assert (await agent.context("restic backups", thread="now", budget=budget)).tokens <= budget


async def test_pages_skip_and_repeat_nothing_while_writes_go_on(agent):
    stored = [(await agent.remember(f"Fact {number}")).id for number in range(5)]
    for number in range(5):
        await agent.record(f"t{number}", turns("a", "b", "c"), title=f"Title {number}")

    first = await agent.list_memories(limit=3)
    threads = await agent.list_threads(limit=3)
    await agent.remember("A newcomer")
    await agent.record("t9", turns("new"))
    second = await agent.list_memories(limit=3, cursor=first.next)
    rest = await agent.list_threads(cursor=threads.next)

    assert [memory.id for memory in first.memories + second.memories] == stored[::-1]
    assert second.next is None
    assert [t.title for t in threads.threads + rest.threads] == [
        f"Title {n}" for n in range(4, -1, -1)
    ]
    page = await agent.read_thread("t0", limit=2)
    assert [turn.text for turn in (await agent.read_thread("t0", cursor=page.next)).turns] == ["c"]
    with pytest.raises(NotFound):
        await agent.get_memory("nothing")


async def test_the_tables_follow_the_state(agent, owner):
    old = await agent.remember(
        "Uses rsync", key="backup", tags=["ops"], sources=["https://a.example"]
    )
    new = await agent.remember("Uses restic", key="backup")
    await agent.link(new.id, old.id, "replaces")
    await agent.edit_block("persona", text="Terse.")

    async def rows(query):
        return [list(row.values()) for row in (await owner.sql(query)).rows]

    query = "SELECT text, replaced_by, tags, sources[1].url FROM memories ORDER BY position"
    assert await rows(query) == [
        ["Uses rsync", new.id, ["ops"], "https://a.example"],
        ["Uses restic", None, [], None],
    ]
    await agent.unlink(new.id, old.id, "replaces")
    await agent.retract(new.id)
    assert await rows(
        """SELECT text, (SELECT count(*) FROM links), (SELECT text FROM blocks),
                  (SELECT data->>'id' FROM changes WHERE type = 'memory.retracted.v1')
           FROM current_memories"""
    ) == [["Uses rsync", 0, "Terse.", new.id]]


async def test_the_owner_walks_the_queue_in_the_terminal(stack, space, agent):
    stack.run("configure", "--policy", "review", "--space", space)
    for text in ("Likes tea", "Is 41", "Owns a yacht", "Has a cat"):
        await agent.remember(text)

    walked = stack.run("review", "--space", space, input="a\ne\nIs 42\nwhat\nr\nNever did\ns\n")

    assert "1 still waiting" in walked.stdout
    listed = stack.json("list", "--space", space)["memories"]
    assert [memory["text"] for memory in listed] == ["Is 42", "Likes tea"]
    assert (await agent.remember("Owns a yacht")).reason == "Never did"


def test_memories_from_the_command_line(stack, space):
    def run(*arguments):
        return stack.run(*arguments, "--space", space).stdout

    first = stack.json("remember", "Uses [bold]rsync\x1b[2J", "--key", "backup", "--space", space)[
        "id"
    ]
    run("remember", "Uses restic", "--supersedes", first, "--rationale", "It encrypts")
    run("block", "append", "human", "Ada")

    history = run("history", "--key", "backup")
    assert "It encrypts" in history
    assert "[bold]rsync" in history
    assert "\x1b" not in history
    assert "superseded" in run("get", first)
    assert "Ada" in run("context", "backups")
    refused = stack.run("remember", "Go", "--kind", "decision", "--space", space, check=False)
    assert (refused.returncode, refused.stderr[:32]) == (1, "memlane: --rationale is required")


async def test_a_group_too_large_for_one_commit_is_approved_whole(agent, owner):
    await owner.configure(policy="review")
    for number in range(25):
        await agent.remember(f"Note {number}", rationale="why " * 12_000, group="sleep")

    await owner.approve("sleep")

    described = await owner.describe()
    assert (described.memories, described.pending) == (25, 0)


async def test_facts_about_the_same_person_do_not_crowd_out_the_answer(agent):
    await agent.remember("Ada", kind="person")
    for text in ("Ada sleeps badly at altitude", "Ada has a peanut allergy", "Ada plays piano"):
        await agent.link((await agent.remember(text)).id, "Ada")
    await agent.record("t", turns("Spend two nights in the valley first, and you will sleep well."))

    found = texts(await agent.recall("how do I sleep at altitude", limit=3, **WAIT))

    assert not any("peanut" in text or "piano" in text for text in found[:2])
    assert "valley" in found[1]


async def test_of_two_equal_matches_the_one_that_does_not_fade_ranks_first(agent):
    lesson = await agent.remember("Test restores monthly", kind="lesson", project="a")
    await agent.remember("Test restores monthly", kind="observation", project="b")

    found = await agent.recall("restores", now="2099-01-01T00:00:00Z", **WAIT)

    assert ids(found)[0] == lesson.id


async def test_a_memory_is_outdated_once_its_source_is_edited_at_that_place(agent):
    source = [{"thread": "t", "id": "1"}]
    await agent.record("t", turns("My flight is on Sunday. I take the window seat."))
    await agent.record("t", turns("My flight is on Monday. I take the window seat."))
    flight = await agent.remember("Ada's flight is on Monday", sources=source)
    seat = await agent.remember("Ada takes the window seat", sources=source)
    before = await agent.get_memory(seat.id)

    await agent.record("t", turns("My flight is on Friday. I take the window seat."))

    async def outdated(**when):
        return [m.id for m in (await agent.list_memories(**when)).memories if m.outdated]

    assert await outdated() == [flight.id]
    assert await outdated(known_at=before.recorded_at) == []
    hits = (await agent.recall("flight seat", types=["memory"], **WAIT)).hits
    assert {hit.id: hit.outdated for hit in hits} == {flight.id: True, seat.id: False}
    assert "outdated" in (await agent.context("Ada's flight", **WAIT)).text


async def test_a_project_is_found_however_its_name_is_spelt(agent):
    for thread, project in (("a", "Caf\u00e9"), ("b", "CAFE\u0301"), ("c", "cafe")):
        await agent.record(thread, turns(f"Deploy {thread}"), project=project)
        await agent.remember(f"Rule {thread}", project=project)

    listed = await agent.list_memories(project="caf\u00e9")
    threads = await agent.list_threads(project="caf\u00e9")

    assert [memory.project for memory in listed.memories] == ["CAFE\u0301", "Caf\u00e9"]
    assert sorted(each.thread for each in threads.threads) == ["a", "b"]
    found = await agent.recall("deploy rule", project="caf\u00e9", **WAIT)
    assert sorted(texts(found)) == ["Deploy a", "Deploy b", "Rule a", "Rule b"]


async def test_the_proposals_of_one_commit_are_paged_through(owner):
    await owner.import_notes(notes=[{"text": f"Idea {n}", "proposed": True} for n in range(3)])

    first = await owner.list_proposals(limit=2)
    second = await owner.list_proposals(limit=2, cursor=first.next)

    assert (len({p.id for p in first.proposals + second.proposals}), second.next) == (3, None)
    assert (await owner.list_proposals(limit=1, latest_first=True)).proposals == second.proposals


async def test_a_correction_marks_its_inherited_source_and_a_new_date_does_not(agent):
    await agent.record("t", turns("My dentist is Okafor."))
    old = await agent.remember("The dentist is Okafor", sources=[{"thread": "t", "id": "1"}])

    async def outdated():
        [hit] = (await agent.recall("dentist", types=["turn"], **WAIT)).hits
        return hit.outdated

    dated = await agent.correct(old.id, valid_from="2020-01-01T00:00:00Z")
    assert not await outdated()
    smith = await agent.remember("The dentist is Smith", supersedes=dated.id)
    assert await outdated()
    await agent.retract(smith.id)
    assert not await outdated()


async def test_recall_sql_and_the_export_agree_on_a_change_that_is_still_to_come(
    stack, owner, tmp_path
):
    oslo = await owner.remember("Lives in Oslo")
    await owner.remember("Lives in Bergen", supersedes=oslo.id, valid_from="2140-01-01T00:00:00Z")

    stack.run("export", tmp_path / "all.md", "--space", owner.space)

    assert texts(await owner.recall("lives", **WAIT)) == ["Lives in Oslo"]
    rows = (await owner.sql("SELECT text FROM current_memories")).rows
    assert rows == ({"text": "Lives in Oslo"},)
    page = (tmp_path / "all.md").read_text()
    assert "## Fact\n\n> Lives in Oslo" in page
    assert "## Fact, from a later date\n\n> Lives in Bergen" in page
