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


def pdf(*pages):
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Title (Boiler manual) >>",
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
