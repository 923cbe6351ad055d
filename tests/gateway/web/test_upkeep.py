"""Activity, SQL and import."""

import json
import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.browser import confirm, current, press
from tests.support.transfer import SAMPLES
from tests.support.turns import turns


def test_activity_charts_the_space_and_steers_sleep_and_jobs(page, visit, api):
    api.turns(thread="t", turns=turns("a", "b", "c", at="2020-03-01T09:00:00Z"))
    for text, kind in (("Ravi", "person"), ("The birthday of Ravi is in May.", "fact")):
        api.remember(text=text, kind=kind)
    api.record_usage(model="m", purpose="chat", prompt_tokens=5, completion_tokens=5, cost=1.25)
    api.recall(query="a")
    visit("activity")

    for name in ("Turns: 3, by", r"Model spend: \$1.25", r"Recall latency: median . \d"):
        expect(page.get_by_role("img", name=re.compile(name))).to_be_visible()
    expect(page.get_by_role("row", name="gateway")).to_be_visible()
    expect(page.get_by_role("row", name="scheduler")).to_contain_text("nothing")

    job = api.add_job(text="Water the plants", every=86400)["id"]
    press(page, "Pause")
    expect(page.get_by_role("row", name="Water the plants")).to_contain_text("Resume")
    assert api.list_jobs(id=job)["jobs"][0]["status"] == "paused"

    press(page, "Sleep now")
    expect(page.locator(".work")).to_be_visible()
    page.reload()
    expect(page.locator(".work")).to_contain_text("3 turns sorted")
    expect(page.locator("section", has_text="Sleep reports").locator("tbody tr")).to_have_count(1)
    page.locator("section", has_text="Sleep reports").locator("td button").click()
    expect(page.locator("dialog")).to_contain_text("is in May. → Ravi")


def test_a_reminder_is_added_and_shown_when_it_comes_due(page, visit, api):
    visit("activity")
    press(page, "New reminder")
    page.get_by_label("Text").fill("Call the dentist")
    page.get_by_label("When").fill("2999-07-01T09:00")
    confirm(page, "Add")
    assert api.list_jobs(kind="reminder")["jobs"][0]["timezone"] == "Europe/Oslo"
    expect(page.get_by_role("row", name="dentist")).to_contain_text("09:00 Europe/Oslo")

    api.add_job(text="Take the bread out", at=datetime.now(UTC).isoformat())

    expect(page.locator(".reminder")).to_contain_text("Take the bread out")
    expect(page.get_by_role("row", name="bread")).to_contain_text("due since")
    press(page, "Done")
    expect(page.locator(".reminder")).to_have_count(0)


def test_an_import_asks_its_question_and_its_report_outlives_a_reload(page, visit, api):
    [chat] = json.loads((SAMPLES / "open-webui.json").read_bytes())
    content = json.dumps([chat, chat | {"id": "w2", "user_id": "bo"}]).encode()
    file = {"name": "all.json", "mimeType": "application/json", "buffer": content}
    visit("import")
    page.get_by_label("Choose files").set_input_files(file)

    press(page, "bo")

    expect(page.locator(".work .badge")).to_have_text(["imported"])
    page.reload()
    expect(page.get_by_role("row", name="Turns")).to_be_visible()
    assert api.describe()["threads"] == 1


def test_erasing_a_space_needs_its_name(page, visit, api, space):
    api.remember(text="The boat is blue")
    visit("settings")
    press(page, "Erase this space")
    press(page, "Erase for good")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("name")
    assert current(api) == ["The boat is blue"]

    page.get_by_label("to confirm").fill(space)
    confirm(page, "Erase for good")
    expect(page.locator("main")).to_contain_text("does not know you yet")


def test_the_sql_box_gives_rows_or_the_reason(page, visit, ada):
    visit("sql", ada)
    for query, found, text in (
        ("SELECT count(*) AS n, 0 AS zero FROM turns", "td", ["32", "0"]),
        (
            "SELECT 9007199254740993, INTERVAL 90 SECOND, 'nan'::DOUBLE",
            "td",
            ["9007199254740993", "90 seconds", "nan"],
        ),
        ("SELECT nope FROM turns", "[role=alert]", [re.compile(r"\nLINE 1")]),
        ("DROP TABLE memories", "[role=alert]", [re.compile("read-only")]),
    ):
        page.get_by_label("Query").fill(query)
        page.keyboard.press("Control+Enter")
        expect(page.locator(found)).to_have_text(text)


def test_a_dropped_export_is_imported_and_a_bad_one_is_explained(page, visit, api):
    visit("search")
    line = json.dumps({"thread": "t", "id": "1", "role": "user", "text": "Blåbær"})
    dropped = page.evaluate_handle(
        """(line) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([`\\ufeff${line}\\r\\n`], "--min særfil (1).jsonl"));
            transfer.items.add(new File([new Uint8Array([255, 0, 1])], "photo.bin"));
            return transfer;
        }""",
        line,
    )

    page.dispatch_event("main", "drop", {"dataTransfer": dropped})

    expect(page.get_by_role("row", name="Turns").locator("td")).to_have_text(
        ["Turns", "1", "0", "0"]
    )
    expect(page.get_by_role("alert")).to_contain_text("photo.bin")
    expect(page.get_by_role("alert")).not_to_contain_text("memlane-upload")
    assert api.read_thread(thread="t")["turns"][0]["text"] == "Blåbær"
