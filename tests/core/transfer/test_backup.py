"""The log out and back in."""

import json

import pytest

from memlane import Conflict, InvalidRequest, NotFound
from memlane_core.transfer.exporting.run import export_path
from memlane_core.transfer.importing.run import ImportOptions, import_path
from memlane_schemas import limits, subjects
from tests.support.transfer import (
    SAMPLES,
    line,
    memories,
    read_lines,
    reasons,
    records,
    said,
    write_lines,
)
from tests.support.turns import event, turns

NOW = "2030-01-01T00:00:00Z"


async def live_a_little(memlane):
    await memlane.record("trip", turns("I fly to Lisbon.", "The code word is heliotrope.", "Bye."))
    await memlane.record("trip", turns("I fly to Porto."))
    await memlane.record("secret", turns("Nobody may know of the marzipan."))
    source = {"thread": "secret", "id": "1"}
    await memlane.remember("Hides marzipan", sources=[source])
    old = await memlane.remember("Works at Acme", key="employer")
    await memlane.remember("Works at Fjordline", supersedes=old.id, rationale="She moved")
    await memlane.edit_block("persona", text="Be brief.")


async def everything(memlane):
    names = [row["name"] for row in (await memlane.sql("SHOW TABLES")).rows]
    whole = (f"SELECT '{name}' AS name, {name}::VARCHAR AS whole FROM {name}" for name in names)
    rows = await memlane.sql(" UNION ALL ".join(whole) + " ORDER BY ALL")
    found = await memlane.recall("Where do I fly, and work?", now=NOW, explain=True, wait=25)
    assert found.complete
    return rows.rows, found.hits, await memlane.history(key="employer")


async def test_an_export_restored_into_an_empty_home_gives_the_same_everything(own_stack, tmp_path):
    old, new, backup = own_stack().up(), own_stack().up(), tmp_path / "backup.jsonl.zst"
    async with await old.connect() as memlane:
        await live_a_little(memlane)
        await import_path(memlane.using("other"), SAMPLES / "chatgpt.json")
        await memlane.erase(thread="trip", turn="2")
        await memlane.erase(thread="secret")
        await memlane.using("other").erase(everything=True)
        await memlane.using("other").record("later", turns("Said after the erasure."))
        before = [await everything(memlane), await records(memlane.using("other"))]

    written = old.json("export", backup)
    restored = new.json("import", backup)

    assert restored["events"] == {"imported": written["events"], "known": 0, "skipped": 0}
    counted = "SELECT (SELECT count(*) FROM turns) AS t, (SELECT count(*) FROM memories) AS m"
    assert old.json("sql", counted) == [{"t": written["turns"], "m": written["memories"]}]
    assert new.json("import", backup)["events"]["imported"] == 0
    async with await new.connect() as memlane:
        assert [await everything(memlane), await records(memlane.using("other"))] == before
        await memlane.rebuild()
        assert await everything(memlane) == before[0]
        assert (await memlane.remember("Likes figs")).position == written["position"] + 1


async def test_an_interrupted_restore_resumes_at_the_same_positions(owner, tmp_path):
    await live_a_little(owner)
    await export_path(owner, whole := tmp_path / "whole.jsonl")
    copy = owner.using(owner.space + "-copy")

    await import_path(copy, write_lines(tmp_path / "start.jsonl", read_lines(whole)[:4]))
    report = await import_path(copy, whole)

    assert (report.events.known, report.events.imported) == (4, 3)
    assert [(r.position, r.recorded_at, r.event) for r in await records(copy)] == [
        (r.position, r.recorded_at, r.event) for r in await records(owner)
    ]


async def test_a_backup_that_lacks_lines_is_told_from_a_whole_one(stack, owner, tmp_path):
    await live_a_little(owner)
    await export_path(owner, tmp_path / "whole.jsonl")
    whole, copy = read_lines(tmp_path / "whole.jsonl"), owner.using(owner.space + "-copy")
    write_lines(tmp_path / "joined.jsonl", whole * 2)
    write_lines(tmp_path / "holed.jsonl", whole[:2] + whole[3:])
    write_lines(tmp_path / "cut.jsonl", whole[:-1])

    report = await import_path(copy, tmp_path, ImportOptions(dry_run=True))
    done = stack.run("import", tmp_path / "cut.jsonl", "--space", copy.space, check=False)

    assert sorted(report.incomplete) == [f"{tmp_path.name}/{n}.jsonl" for n in ("cut", "holed")]
    assert done.returncode == 1 and "cut.jsonl: cut short or damaged" in done.stderr
    assert len(await records(copy)) == len(whole) - 1


async def test_a_merge_comes_after_what_was_there_and_erases_none_of_it(owner, tmp_path):
    await owner.record("trip", turns("To be erased."))
    await owner.erase(everything=True)
    await live_a_little(owner)
    await export_path(owner, backup := tmp_path / "backup.jsonl")
    used = owner.using(owner.space + "-used")
    last = await used.record("own", turns("Here first."))

    report = await import_path(used, backup)
    again = await import_path(used, backup)

    assert all(record.position > last for record in (await records(used))[1:])
    assert "Works at Fjordline" in await memories(used)
    assert (await used.read_thread("own")).total == 1
    assert (report.events.skipped, again.events.imported) == (1, 0)


@pytest.mark.parametrize("erasure", [{"thread": "secret"}, {"everything": True}])
async def test_an_old_backup_does_not_bring_back_what_was_erased(owner, tmp_path, erasure):
    await live_a_little(owner)
    await export_path(owner, backup := tmp_path / "backup.jsonl")
    await owner.erase(**erasure)

    report = await import_path(owner, backup)

    assert report.events.imported == 0
    assert "marzipan" not in repr(await records(owner))


async def test_of_a_folder_of_backups_the_latest_decides_what_is_erased(owner, tmp_path):
    await live_a_little(owner)
    await export_path(owner, tmp_path, keep=5)
    await owner.erase(thread="secret")
    await export_path(owner, tmp_path, keep=5)
    copy = owner.using(owner.space + "-copy")

    await import_path(copy, tmp_path)

    assert "marzipan" not in repr(await records(copy))
    assert "Works at Fjordline" in await memories(copy)


async def test_importing_again_does_not_bring_back_what_was_erased(owner):
    for sample in ("chatgpt.json", "mem0.json"):
        await import_path(owner, SAMPLES / sample)
    await owner.erase(thread="chatgpt:c1")
    await owner.erase(memory=(await memories(owner))["Drinks oolong"].id)
    before = await records(owner)

    reports = [await import_path(owner, SAMPLES / name) for name in ("chatgpt.json", "mem0.json")]

    assert await records(owner) == before
    assert [reasons(report)["erased here earlier"] for report in reports] == [5, 1]


async def test_with_a_space_named_no_other_space_is_written(owner, tmp_path):
    await owner.record("t", turns("Mine."))
    await export_path(owner, path := tmp_path / "backup.jsonl")
    one, two = owner.space + "-1", owner.space + "-2"
    write_lines(path, [read_lines(path)[0] | {"memlanespace": space} for space in (one, two)])

    with pytest.raises(InvalidRequest, match=f"holds the spaces {one}, {two}"):
        await import_path(owner, path)
    await import_path(owner.using(one), path)
    assert await records(owner.using(two)) == []

    await import_path(owner, path, ImportOptions(every_space=True))
    assert await said(owner.using(one)) == await said(owner.using(two)) == [("user", "Mine.")]


async def test_an_event_at_the_size_limit_is_restored(owner, tmp_path):
    size = (limits.EVENT_BYTES - 700) // 4
    body = event("big", turns(*["." * size] * 4))
    await owner.connection.jetstream(timeout=60).publish(subjects.turns(owner.space), body)
    await export_path(owner, backup := tmp_path / "backup.jsonl")
    copy = owner.using(owner.space + "-copy")

    await import_path(copy, backup)

    assert await said(copy) == await said(owner)


async def test_an_export_is_private_and_replaces_only_an_earlier_one(owner, tmp_path):
    await owner.record("t", turns("Mine."))
    backup, theirs = tmp_path / "backup.jsonl", write_lines(tmp_path / "own.jsonl", [line("x")])

    await export_path(owner, backup)
    await export_path(owner, backup)
    with pytest.raises(Conflict, match="--force"):
        await export_path(owner, theirs)
    with pytest.raises(NotFound, match="nothing to export"):
        await export_path(owner.using(owner.space + "-empty"), backup)

    assert json.loads(backup.read_bytes())["data"]["turns"][0]["text"] == "Mine."
    assert backup.stat().st_mode & 0o777 == 0o600
    assert sorted(tmp_path.iterdir()) == [backup, theirs]


async def test_keep_deletes_only_this_spaces_oldest_exports(owner, tmp_path):
    await owner.record("t", turns("Mine."))
    other = tmp_path / f"memlane-{owner.space}-b-20200101T000000.000000Z.jsonl"
    other.touch()

    made = [(await export_path(owner, tmp_path, keep=2)).path for _ in range(3)]

    assert set(map(str, tmp_path.iterdir())) == {*made[1:], str(other)}
