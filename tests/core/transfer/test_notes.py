"""Memories from mem0, the MCP memory server and Markdown."""

import json
import shutil
import zipfile
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from memlane_core.transfer.importing.formats import claude
from memlane_core.transfer.importing.notes import PART_CHARACTERS
from memlane_core.transfer.importing.run import ImportOptions, import_path
from tests.support.transfer import SAMPLES, memories, reasons, write_lines


@pytest.fixture
def vault(tmp_path):
    return shutil.copytree(SAMPLES / "vault", tmp_path / "vault")


async def links(owner, label):
    found = await owner.neighbours(limit=100, depth=4)
    names = {memory.id: label(memory) for memory in found.memories}
    return {(names[link.source], link.relation, names[link.target]) for link in found.links}


async def test_mem0_keeps_times_and_leaves_deleted_memories_out(owner):
    await import_path(owner, SAMPLES / "mem0.json")

    found = await memories(owner)
    assert found.keys() == {"Drinks oolong", "Lives in Bergen"}
    assert found["Drinks oolong"].valid_from == datetime(2024, 7, 20, 8, 30, 36, tzinfo=UTC)
    assert found["Drinks oolong"].tags == ("food",)


async def test_an_updated_mem0_memory_supersedes_and_an_older_export_does_not(owner, tmp_path):
    newer = json.loads((SAMPLES / "mem0.json").read_bytes())["results"]
    newer[1] |= {"memory": "Lives in Oslo", "updated_at": "2025-01-05T00:00:00Z"}

    await import_path(owner, SAMPLES / "mem0.json")
    await import_path(owner, write_lines(tmp_path / "newer.json", newer))
    await import_path(owner, SAMPLES / "mem0.json")

    assert (await memories(owner)).keys() == {"Drinks oolong", "Lives in Oslo"}
    then = await owner.list_memories(valid_at="2024-12-01T00:00:00Z")
    assert "Lives in Bergen" in {memory.text for memory in then.memories}


async def test_a_mem0_file_that_stops_at_the_default_limit_gets_a_warning(owner, tmp_path):
    path = write_lines(tmp_path / "m.json", [[{"id": n, "memory": f"Fact {n}"} for n in range(20)]])

    report = await import_path(owner, path, ImportOptions(dry_run=True))

    assert "exactly 20 memories" in report.warnings[0]


async def test_the_mcp_graph_becomes_entities_and_links_despite_a_corrupt_line(owner, tmp_path):
    path = tmp_path / "memory.json"
    path.write_text('{"type":"entity","name":"Cu\n' + (SAMPLES / "mcp-memory.jsonl").read_text())

    report = await import_path(owner, path)

    assert await links(owner, lambda memory: memory.text) == {
        ("Ada", "works_at", "Fjordline (organization)"),
        ("Ada: Speaks Norwegian", "about", "Ada"),
    }
    assert (await memories(owner))["Ada"].kind == "person"
    assert reasons(report) == {"not valid JSON": 1, "a link to something that is not there": 1}


async def test_a_vaults_properties_and_links_are_kept(owner, vault):
    (vault / "Garden.md").write_text((vault / "Garden.md").read_text(), "utf-8-sig", newline="\r\n")

    await import_path(owner, vault, ImportOptions(zone=UTC))

    notes = {memory.key: memory for memory in (await memories(owner)).values()}
    garden = notes["note:vault/Garden.md"]
    assert len(notes) == 4
    assert (garden.tags, garden.aliases) == (("plants", "outdoors"), ("The plot",))
    assert garden.valid_from == datetime(2024, 5, 17, tzinfo=UTC)
    assert notes["note:vault/Compost.md"].valid_from is None
    assert "aside" not in garden.text
    assert garden.text.endswith("\n\nsee: [[Tools]]")
    assert await links(owner, lambda memory: memory.key[11:-3]) == {
        ("Garden", "mentions", "Tools"),
        ("Garden", "mentions", "Compost"),
        ("Compost", "mentions", "Garden"),
        ("Tools", "mentions", "shed/Tools"),
    }


async def test_a_changed_note_supersedes_its_old_version_even_when_changed_back(owner, vault):
    note = vault / "Garden.md"
    original = note.read_text()

    for text in (original, original.replace("south", "west"), original):
        note.write_text(text)
        await import_path(owner, vault)
    again = await import_path(owner, vault)

    versions = (await owner.history(key="note:vault/Garden.md")).memories
    assert [(v.status, "south" in v.text) for v in versions] == [
        ("superseded", True),
        ("superseded", False),
        ("active", True),
    ]
    assert again.memories.imported == again.links.imported == 0


async def test_a_note_is_the_same_in_its_folder_alone_or_zipped(owner, vault, tmp_path):
    await import_path(owner, vault)
    (vault / "Tools.md").write_text("A hoe.")
    await import_path(owner, vault / "Tools.md")
    (vault / "Tools.md").write_text("A fork.")
    shutil.make_archive(tmp_path / "backup", "zip", tmp_path, "vault")

    await import_path(owner, tmp_path / "backup.zip")

    assert (await owner.history(key="note:vault/Tools.md")).total == 3
    assert len(await memories(owner)) == 4


async def test_a_zip_from_macos_keeps_its_notes_names(owner, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "v.zip", "w") as archive:
        archive.writestr("v/CafeXX.md", "Open late.")
    path.write_bytes(path.read_bytes().replace(b"CafeXX", "Cafe\u0301".encode()))

    await import_path(owner, path)

    assert (await memories(owner)).keys() == {"Caf\xe9\n\nOpen late."}


async def test_what_the_owner_retracted_or_corrected_stays_so(owner):
    await import_path(owner, SAMPLES / "mem0.json")
    found = await memories(owner)
    await owner.retract(found["Drinks oolong"].id)
    await owner.remember("Lives in Voss", supersedes=found["Lives in Bergen"].id)

    await import_path(owner, SAMPLES / "mem0.json")

    assert (await memories(owner)).keys() == {"Lives in Voss"}


async def test_a_long_note_comes_in_parts_that_go_when_it_shrinks(owner, tmp_path):
    note = tmp_path / "Log.md"
    sections = [f"## Day {day}\n\n" + f"word{day} " * 400 for day in range(3)]
    for kept in (3, 1, 3):
        note.write_text("\n".join(sections[:kept]))

        await import_path(owner, note)

        parts = await memories(owner)
        assert len(parts) == kept
        assert all(len(part) <= PART_CHARACTERS and part.startswith("Log\n") for part in parts)
        assert sum(part.count("word") for part in parts) == 400 * kept


async def test_claude_codes_notes_stay_in_their_project(owner, tmp_path):
    projects = tmp_path / "projects"
    for name in ("shop", "gone"):
        (projects / f"-code-{name}" / "memory").mkdir(parents=True)
        (projects / f"-code-{name}" / "memory" / "MEMORY.md").write_text(f"About {name}.")
    asked = {"type": "user", "cwd": "/code/shop", "message": {"role": "user", "content": "Hi"}}
    write_lines(projects / "-code-shop" / "s1.jsonl", [{"type": "summary"}, asked])

    await import_path(owner, projects)
    again = await import_path(owner, projects / "-code-shop")

    assert {text: memory.project for text, memory in (await memories(owner)).items()} == {
        "MEMORY\n\nAbout shop.": "shop",
        "MEMORY\n\nAbout gone.": "-code-gone",
    }
    assert again.memories.imported == 0


def test_the_memory_of_a_claude_project_is_not_global():
    [record] = json.loads((SAMPLES / "claude-memories.json").read_bytes())

    notes = claude.MEMORIES.read(iter([SimpleNamespace(value=record)]), None)

    assert [note.project for note in notes] == [None, "claude:p1"]
