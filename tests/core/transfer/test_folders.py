"""Documents, and folders that are imported again after they have changed."""

import io
import json
import shutil
import zipfile

import pytest

from memlane_core.transfer.importing.run import ImportOptions, import_path
from tests.support.transfer import memories, published, reasons, shown


def folder(root, files):
    shutil.rmtree(root, ignore_errors=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


async def bodies(owner):
    return sorted(text.partition("\n\n")[2] for text in await memories(owner))


async def test_a_folder_is_mirrored_and_what_returns_to_it_comes_back(owner, tmp_path):
    first = {"Boiler.md": "March", "Car.md": "Blue", "Key.md": "Shed"}
    second = {"home/Boiler.md": "April", "home/Key.md": "Shed"}
    third = second | {"home/Key.md": "Porch", "Car.md": "Blue"}

    for files in (first, second, third, first):
        await import_path(owner, folder(tmp_path / "vault", files))

        assert await bodies(owner) == sorted(files.values())


async def test_a_withdrawal_can_be_previewed_and_undone(owner, tmp_path):
    for text in ("Red", "Blue"):
        await import_path(owner, folder(tmp_path / "vault", {"A.md": "Kept", "Car.md": text}))
    car = (await memories(owner))["Car\n\nBlue"]
    vault = folder(tmp_path / "vault", {"A.md": "Kept"})

    assert (await import_path(owner, vault, ImportOptions(dry_run=True))).withdrawn == 1
    assert await bodies(owner) == ["Blue", "Kept"]
    await import_path(owner, vault)
    assert await bodies(owner) == ["Kept"]
    await owner.restore(car.id)
    await import_path(owner, vault)
    assert await bodies(owner) == ["Blue", "Kept"]


async def test_only_the_folder_that_was_given_is_mirrored(owner, tmp_path):
    files = {".obsidian/app.json": {}, "A.md": "Top", "sub/B.md": "Below", "C.txt": "Text"}
    vault = folder(tmp_path / "one" / "notes", files)
    namesake = folder(tmp_path / "two" / "notes", {"D.md": "Other"})

    for path in (vault, vault / "sub", vault / "A.md", namesake):
        assert (await import_path(owner, path)).withdrawn == 0


async def test_a_note_that_cannot_be_read_is_not_withdrawn(owner, tmp_path):
    vault = folder(tmp_path / "vault", {"A.md": "Kept", "B.md": "Also"})
    await import_path(owner, vault)
    (vault / "A.md").write_bytes(b"caf\xe9")

    await import_path(owner, vault)

    assert await bodies(owner) == ["Also", "Kept"]


@pytest.mark.parametrize("packed", [False, True])
async def test_obsidians_settings_are_honoured_even_for_notes_imported_before(
    owner, tmp_path, packed
):
    left_out = ["Forms/A.md", "x/Scripts/B.md", "Day.md", "Archive/C.md", "D.draft.md"]
    notes = dict.fromkeys(left_out, "Out") | {"Forms of water.md": "In"}
    settings = {
        ".obsidian/templates.json": {"folder": "Forms"},
        ".obsidian/plugins/templater-obsidian/data.json": {"templates_folder": "x/Scripts/"},
        ".obsidian/daily-notes.json": {"folder": "", "template": "Day"},
        ".obsidian/app.json": {"userIgnoreFilters": ["Archive/", r"/\.draft\./"]},
    }

    for files in (notes, notes | settings):
        path = folder(tmp_path / "vault", files)
        if packed:
            path = tmp_path / shutil.make_archive(str(path), "zip", tmp_path, "vault")
        report = await import_path(owner, path)

    assert await bodies(owner) == ["In"]
    assert sorted(reasons(report).values()) == [2, 3]


def pdf(*pages, about=""):
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        f"<< /Title (Boiler manual) {about} >>",
    ]
    for text in pages:
        drawn = f"BT /F 12 Tf 20 50 Td ({text}) Tj ET"
        page = f"/Type /Page /Parent 2 0 R /MediaBox [0 0 400 99] /Resources {font}"
        objects.append(f"<< {page} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 3 0 R >>"
    return f"{body}{index}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()


def word(*pages):
    runs = "<w:r><w:lastRenderedPageBreak/></w:r>".join(f"<w:r><w:t>{p}</w:t></w:r>" for p in pages)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        body = f'<w:document xmlns:w="{space}"><w:body><w:p>{runs}</w:p></w:body></w:document>'
        archive.writestr("word/document.xml", body)
        archive.writestr("docProps/core.xml", "<p><dc:title>Boiler manual</dc:title></p>")
    return packed.getvalue()


PAGES = ("I am your new boiler.", "Bleed the radiators when the pressure falls below one bar.")
DOCUMENTS = {
    "a.pdf": pdf(*PAGES),
    "a.docx": word(*PAGES),
    "Boiler manual.txt": "\f".join(PAGES).encode(),
}


@pytest.mark.parametrize("name", DOCUMENTS)
async def test_a_passage_is_recalled_with_its_title_and_page(owner, tmp_path, name):
    (tmp_path / name).write_bytes(DOCUMENTS[name])
    await import_path(owner, tmp_path / name)

    hit = (await owner.recall("bleed radiators pressure")).hits[0]
    context = await owner.context("At what pressure do I bleed the radiators?")

    assert (hit.text, hit.metadata["page"]) == (f"Boiler manual, page 2\n\n{PAGES[1]}", 2)
    assert "Boiler manual, page 2" in context.text and "one bar" in context.text
    assert (await import_path(owner, tmp_path / name)).turns.imported == 0


async def test_a_web_page_gives_its_visible_text(owner, tmp_path):
    page = '<meta charset="latin-1"><title>Café</title><script>x()</script>'
    page += "<nav>Home</nav><p>Open at <b>six</b>."
    (tmp_path / "a.html").write_bytes(page.encode("latin-1"))

    await import_path(owner, tmp_path / "a.html")

    assert [(t.text, t.tags) for _, t in await published(owner)] == [
        ("Café\n\nOpen at six.", ("document",))
    ]


async def test_documents_follow_their_files(owner, tmp_path):
    long = {"a.txt": "One\fTwo", "b.txt": "Three"}

    for files in (long, {"a.txt": "Four"}, long, {"c.txt": "Three"}, long):
        await import_path(owner, folder(tmp_path / "papers", files))

        passages = [text.partition("\n\n")[2] for text in await shown(owner)]
        assert sorted(passages) == sorted("\f".join(files.values()).split("\f"))


WORK = {"README.md": "Quarterly targets", "Todo.md": "Call the bank", "Plan.txt": "Hire two"}
HOME = {"README.md": "Family matters", "Todo.md": "Buy oat milk", "Plan.txt": "Paint a wall"}


async def everything(owner):
    passages = [text.partition("\n\n")[2] for text in await shown(owner)]
    return sorted(await bodies(owner) + passages)


def zipped(path):
    return path.parent / shutil.make_archive(str(path), "zip", path.parent, path.name)


@pytest.mark.parametrize("given", [lambda path: path, zipped])
async def test_folders_of_one_name_are_mirrored_separately(owner, tmp_path, given):
    work = WORK | {"Desk.md": "By the window"}
    for files in (HOME, HOME | {"Todo.md": "Feed the hens"}, {"Todo.md": "Sweep"}):
        await import_path(owner, given(folder(tmp_path / "work" / "Notes", work)))
        await import_path(owner, given(folder(tmp_path / "home" / "Notes", files)))

        assert await everything(owner) == sorted([*work.values(), *files.values()])


async def test_a_folder_is_still_mirrored_each_time_it_moves(owner, tmp_path):
    edited = WORK | {"Todo.md": "Call the bank on Monday"}

    for number, files in enumerate([WORK | {"A.md": "Old"}, edited | {"B.md": "New"}, edited]):
        await import_path(owner, folder(tmp_path / str(number) / "Notes", files))

        assert await everything(owner) == sorted(files.values())


@pytest.mark.parametrize(("name", "moves"), [("a.txt", False), ("a.txt", True), ("a.md", True)])
async def test_a_file_replaces_its_earlier_version_and_no_other(owner, tmp_path, name, moves):
    lease, recipe = "The lease on Alder Road ends in ", "Soak the beans for "

    for number, text in enumerate([f"{lease}May", f"{recipe}a day", f"{lease}June", recipe + "9"]):
        uploads = folder(tmp_path / str(number * moves) / "uploads", {name: text})
        await import_path(owner, uploads / name)

    assert await everything(owner) == [f"{recipe}9", f"{lease}June"]


async def test_pdfs_that_were_made_at_different_times_are_both_kept(owner, tmp_path):
    for month in ("01", "02", "01"):
        made = f"/CreationDate (D:2026{month}05120000Z)"
        (tmp_path / "bill.pdf").write_bytes(
            pdf(f"Your bill for water in month {month}", about=made)
        )
        await import_path(owner, tmp_path / "bill.pdf")

    assert len(await shown(owner)) == 2


async def test_text_that_chatgpt_keeps_as_a_file_is_read_under_its_name(owner, tmp_path):
    paste, table = f"file_{'a' * 32}.dat", f"file_{'b' * 32}.dat"
    files = {
        "conversation_asset_file_names.json": {paste: "Pasted text.txt", table: "chats.csv"},
        paste: "I am a judge.",
        table: "role,text\nuser,I am a pilot.",
    }

    await import_path(owner, zipped(folder(tmp_path / "export", files)))

    assert [(turn.text, turn.tags) for _, turn in await published(owner)] == [
        ("Pasted text\n\nI am a judge.", ("document", "pasted"))
    ]


async def test_a_pdfs_lines_are_joined_into_its_sentences(owner, tmp_path):
    lines = ") Tj 0 -14 Td (".join(
        ["Bleed the radi-", "ators every", "autumn.", "Valves . . . . . . 7"]
    )
    (tmp_path / "a.pdf").write_bytes(pdf(lines))

    await import_path(owner, tmp_path / "a.pdf")

    assert await everything(owner) == ["Bleed the radiators every autumn.\nValves 7"]
