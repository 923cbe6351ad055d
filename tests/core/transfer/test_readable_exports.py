"""Parquet and Markdown."""

import duckdb
import pytest

from memlane import Conflict
from memlane_core.transfer.exporting.run import export_path
from tests.support.turns import turns

AWKWARD = "../../etc/passwd"


@pytest.fixture
async def filled(owner):
    pasted = "# Heading\n<script>go()</script> ![](http://example.test/a.png)\n```\n<b>\n```"
    await owner.record(AWKWARD, turns("Hello.", pasted, speaker="<Ada>", at="2026-03-01T09:00:00Z"))
    await owner.record(AWKWARD.upper(), turns("Other.", at="2026-03-01T10:00:00Z"))
    await owner.remember("Use SQLite", kind="decision", rationale="One file")
    await owner.edit_block("persona", text="Be brief.")
    await owner.using(owner.space + "-b").record("t", turns("Someone else's."))
    return owner


async def test_parquet_holds_one_spaces_tables(filled, tmp_path):
    await export_path(filled, tmp_path / "tables", "parquet")
    await export_path(filled, tmp_path / "one.parquet")

    def rows(query, name):
        return duckdb.execute(query, [str(tmp_path / name)]).fetchall()

    assert rows("SELECT count(*) FROM read_parquet(?)", "tables/turns.parquet") == [(3,)]
    assert rows("SELECT rationale FROM read_parquet(?)", "tables/memories.parquet") == [
        ("One file",)
    ]
    assert rows(
        "SELECT type, count(text) FROM read_parquet(?) GROUP BY ALL ORDER BY ALL", "one.parquet"
    ) == [("memory", 1), ("turn", 3)]


async def test_markdown_has_safe_names_and_keeps_text_as_text(filled, tmp_path):
    await export_path(filled, tmp_path / "out", "markdown")

    root = tmp_path / "out" / filled.space
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert [path.parent for path in files] == [root, root, root / "threads", root / "threads"]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert "> Use SQLite\n\n- Why: One file\n" in (root / "memories.md").read_text()
    page = files[-1].read_text()
    assert "**\\<Ada\\>**, 2026-03-01 09:00 UTC\n\n> Hello.\n" in page
    assert "\n\n> ````\n> # Heading\n> <script>" in page
    assert page.endswith("> <b>\n> ```\n> ````\n")
    with pytest.raises(Conflict, match="not empty"):
        await export_path(filled, tmp_path / "out", "markdown")


async def test_markdown_can_be_one_file(filled, tmp_path):
    await export_path(filled, tmp_path / "all.md")

    text = (tmp_path / "all.md").read_text()
    assert all(words in text for words in ("Be brief.", "Use SQLite", "Hello.", "Other."))
    assert "Someone else" not in text
