"""Files as people save them, damaged ones, and those that are refused."""

import gzip
import io
import json
import zipfile

import pytest

from memlane import InvalidRequest, Memlane, TooLarge, Unavailable, marker
from memlane_core.base.compression import zstd
from memlane_core.transfer.importing.run import import_path
from tests.support.transfer import SAMPLES, line, published, reasons, records, said, write_lines

PLAIN = (SAMPLES / "plain.jsonl").read_text()
LINES = [json.loads(text) for text in PLAIN.splitlines()]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


SAVED_AS = {
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "crlf and blank lines": ("\n" + PLAIN).replace("\n", "\r\n \r\n").encode(),
    "no last newline": PLAIN.strip().encode(),
    "upper-case": PLAIN.replace('"user"', '" User."').replace('"role"', '"ROLE"').encode(),
    "numeric ids": PLAIN.replace('"1"', "1").replace('"2"', "2.0").encode(),
    "another date": PLAIN.replace("2026-03-14T09:00:00Z", "14 March 2026 10:00 +0100").encode(),
    "an array": json.dumps(LINES, indent=2).encode(),
    "indented": "\n".join(json.dumps(each, indent=2) for each in LINES).encode(),
    "gzip": gzip.compress(PLAIN.encode()),
    "zstandard": zstd.compress(PLAIN.encode()),
    "a zip of zips": zipped({"part.zip": zipped({"../../a": "x", "a": PLAIN}), "__MACOSX/a": "x"}),
}


@pytest.mark.parametrize("saved", SAVED_AS)
async def test_a_file_as_people_save_it_gives_the_same_turns(owner, tmp_path, saved):
    (tmp_path / "file").write_bytes(SAVED_AS[saved])
    clean = owner.using(owner.space + "-clean")
    await import_path(clean, SAMPLES / "plain.jsonl")

    report = await import_path(owner, tmp_path / "file")

    assert await published(owner) == await published(clean)
    assert (report.turns.imported, report.skipped) == (3, [])


async def test_every_shard_of_an_export_is_read(owner, tmp_path):
    conversations = json.loads((SAMPLES / "chatgpt.json").read_bytes())
    shards = {f"conversations-00{n}.json": json.dumps([c]) for n, c in enumerate(conversations)}
    beside = {"user.json": '{"id": "u"}', "chat.html": "<html>", f"file-{'A' * 22}-cv.md": "Upload"}
    (tmp_path / "export.zip").write_bytes(zipped(shards | beside))

    report = await import_path(owner, tmp_path / "export.zip")

    assert (report.formats, report.turns.imported) == (["ChatGPT", "plain text"], 7)
    assert report.memories.imported == report.proposed
    assert "about the account, which holds no conversations" in report.describe()


async def test_bad_lines_are_named_and_the_rest_is_imported(owner, tmp_path):
    bad = [line("x", role="chef"), line("x", at="soon"), line(" "), line("x" * (2**20 + 1))]
    path = write_lines(
        tmp_path / "f.jsonl", [line("first", results=[]), *bad, line("cut \ud83d\u2028off")]
    )
    with path.open("ab") as file:
        file.write(b'{"thread": "t", "role": "user", "text": "caf\xe9"}\n{"thread":\n[INFO] x\n')
        file.write(json.dumps(line("last")).encode() + b'\n{"thread": "t", "ro')

    report = await import_path(owner, path)

    assert [text for _, text in await said(owner)] == ["first", "cut \ufffd\u2028off", "last"]
    assert report.turns.skipped == 8
    assert {each.reason: each.examples[0] for each in report.skipped} == {
        "role: must be user, assistant, system or tool": "f.jsonl, line 2: chef",
        "not a date with year, month and day": "f.jsonl, line 3: soon",
        "text: missing": "f.jsonl, line 4",
        "a turn's text is limited to 1048576 bytes of UTF-8": "f.jsonl, line 5",
        "not UTF-8; save the file as UTF-8": "f.jsonl, line 7",
        "not valid JSON": "f.jsonl, line 8: Expecting value",
    }


async def test_a_download_that_was_cut_off_gives_what_it_has_and_says_so(owner, tmp_path):
    whole = (SAMPLES / "chatgpt.json").read_text()
    (tmp_path / "cut.json").write_text(whole[: whole.index("harbour")])

    report = await import_path(owner, tmp_path / "cut.json")

    assert report.turns.imported == 4
    assert "record 2: it is cut off, so the file is incomplete" in " ".join(report.reasons())
    assert report.incomplete == ["cut.json"]
    assert "only partly imported" in report.describe()


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
async def test_a_zip_that_was_cut_off_gives_what_it_has(owner, tmp_path, method):
    lines = "".join(json.dumps(line(f"turn {n**7}", id=n)) + "\n" for n in range(2000))
    whole = zipped({"a": PLAIN, "b": lines}, method)
    (tmp_path / "cut.zip").write_bytes(whole[: len(whole) // 2])

    report = await import_path(owner, tmp_path / "cut.zip")

    assert 500 < report.turns.imported < 1500
    assert "cut.zip" in report.incomplete


@pytest.mark.parametrize("indent", [None, 1])
async def test_a_conversation_with_broken_syntax_does_not_sink_the_rest(owner, tmp_path, indent):
    whole = json.dumps(json.loads((SAMPLES / "chatgpt.json").read_bytes()), indent=indent)
    (tmp_path / "broken.json").write_text(whole.replace('"Noted."', '"Noted.",,'))

    report = await import_path(owner, tmp_path / "broken.json")

    assert (report.turns.imported, reasons(report)["not valid JSON"]) == (2, 1)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.jsonl", b"", "without records"),
        ("empty.json", b"[]", "without records"),
        ("other.json", b'{"colour": 1, "size": 2}', "has the fields colour, size"),
        ("table.csv", b"colour,size\nred,2\n", "needs a header row"),
        ("photo.jpg", b"\xff\xd8\xff", "no known format.*reads .*ChatGPT.*WhatsApp.*PDF"),
        ("cut.pdf", b"%PDF-1.4\n1 0 obj", "cut off"),
        ("broken.docx", b"PK\x03\x04", "a document that cannot be read"),
        ("manifest-1.json", b'{"data_files": []}', "download the zips"),
        ("cut.zip", zipped({"a": PLAIN})[:20], "damaged or unfinished zip"),
        ("bzip.zip", zipped({"a": PLAIN}, zipfile.ZIP_BZIP2), "unpack it first"),
        ("comma.json", b'{"thread": "t",}', "Expecting property name|trailing comma"),
        ("deep.json", b"[" * 1_000_000, "nested too deeply"),
        ("roles.jsonl", json.dumps(line("x", role="chef")).encode(), "role: must be"),
        ("dates.jsonl", json.dumps(line("x", at="01/02/2026")).encode(), "--day-first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_input_that_yields_nothing_is_an_error_naming_the_cause(
    owner, tmp_path, name, content, cause
):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InvalidRequest, match=cause):
        await import_path(owner, tmp_path / name)


async def test_bombs_are_refused_before_anything_is_written(owner, tmp_path):
    blank, nested = b" " * (80 << 20), PLAIN
    for _ in range(4):
        nested = zipped({"inner.zip": nested})
    bombs = [zipped({"a": PLAIN, "b": blank}), zstd.compress(blank), nested]

    for bomb in bombs:
        (tmp_path / "bomb").write_bytes(bomb)
        with pytest.raises(TooLarge, match=r"zip bomb|more than 3 deep"):
            await import_path(owner, tmp_path / "bomb")

    assert await records(owner) == []


async def test_lines_without_ids_keep_their_repeats_and_are_known_next_time(owner, tmp_path):
    lines = [line("ok"), line("ok", thread="other"), line("Really?"), line("ok")]
    await import_path(owner, write_lines(tmp_path / "a.jsonl", lines))

    report = await import_path(owner, write_lines(tmp_path / "b.jsonl", [*lines, line("ok")]))

    assert (report.turns.imported, report.turns.known) == (1, 4)
    turns = (await owner.read_thread("t")).turns
    assert [turn.text for turn in turns] == ["ok", "Really?", "ok", "ok"]


async def test_secrets_and_recalled_text_never_reach_the_log(owner, tmp_path):
    key = "ghp_" + "aB3dE6gH9" * 4
    lines = [line(f"My key is {key}"), line(f"Why? {marker.wrap('An old fact')}")]
    path = write_lines(tmp_path / "a.jsonl", lines)
    (tmp_path / "Note.md").write_text(f"It is {key}")

    await import_path(owner, tmp_path)

    assert await said(owner) == [("user", "My key is [redacted]"), ("user", "Why?")]
    assert key not in repr(await records(owner))
    assert (await import_path(owner, path)).turns.known == 2


async def test_an_interrupted_import_resumes_in_order_with_nothing_twice(
    owner, tmp_path, monkeypatch
):
    lines = [line(f"turn {n % 7}", thread=f"t{n % 3}", id=n) for n in range(9000)]
    path = write_lines(tmp_path / "long.jsonl", lines)
    record, calls = Memlane.record, []

    async def failing(*arguments, **options):
        calls.append(None)
        if len(calls) > 3:
            raise Unavailable("The connection is gone.")
        return await record(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(Memlane, "record", failing)
        await import_path(owner, path)
    report = await import_path(owner, path)

    assert 0 < report.turns.known < 9000
    turns = await published(owner)
    for thread in range(3):
        ids = [int(turn.id) for data, turn in turns if data.thread == f"t{thread}"]
        assert ids == list(range(thread, 9000, 3))
