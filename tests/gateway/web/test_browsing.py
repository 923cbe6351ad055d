"""Searching, reading and changing what is remembered."""

import json
import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.browser import confirm, current, press, settled
from tests.support.turns import turns


def test_search_shows_hits_as_one_types_with_why_and_the_conversation(page, visit, ada):
    visit("search?type=turn", ada)
    page.keyboard.type("ERR_TLS_CERT_ALTNAME_INVALID")

    expect(page).to_have_url(re.compile("q=ERR_TLS_CERT_ALTNAME_INVALID"))
    settled(page, "search")
    first = page.locator("a.row").first
    expect(first.locator("mark")).to_have_text("ERR_TLS_CERT_ALTNAME_INVALID")
    expect(first.locator(".why")).to_contain_text(re.compile(r"\w+ \d+%"))

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".turn.wanted")).to_contain_text("Backups on my home server stopped")
    expect(page.locator(".turn")).to_have_count(6)
    expect(page.locator(".turn.wanted")).to_be_focused()
    expect(page.locator(".turn.wanted mark")).to_have_text("ERR_TLS_CERT_ALTNAME_INVALID")
    page.keyboard.press("Escape")
    expect(first).to_be_focused()

    page.get_by_role("searchbox").fill("qwzx vlorp")
    expect(page.locator(".listing")).to_contain_text("None of these has your words")


def test_a_thread_is_found_by_title_and_date_and_a_late_match_is_shown(page, visit, api):
    late = "The weather was mild all week. " * 40 + "The gate code is ZEBRA77."
    api.turns(thread="x:1", title="Große Reise", turns=turns(late, at="2020-03-01T09:00:00Z"))
    api.turns(thread="x:2", title="Kleine Reise", project="p", turns=turns("Hello"))
    visit("threads?title=reise")
    rows = page.locator("a.row")
    expect(rows).to_have_count(2)
    page.get_by_label("To", exact=True).fill("2020-03-01")
    expect(rows).to_have_text([re.compile("Große Reise")])

    visit("search?q=ZEBRA77")
    expect(rows.first).to_contain_text("Große Reise")
    expect(rows.first.locator("mark")).to_have_text("ZEBRA77")
    expect(page.get_by_label("Filter by project").locator("option")).to_have_count(2)
    visit("search?q=ZEBRA77&as=true&on=2020-02-01")
    expect(page.locator(".listing")).to_contain_text("Nothing found")


def test_the_date_control_shows_what_was_true_or_known_on_a_day(page, visit, ada):
    visit("search?type=memory&q=Ada+works+at", ada)
    hits = page.locator(".listing")
    expect(hits).to_contain_text("works at Tidewatch")

    page.get_by_label("Point in time").select_option("true")
    page.get_by_label("Day").fill("2026-03-01")
    expect(hits).to_contain_text("works at the harbour authority")
    expect(hits).not_to_contain_text("works at Tidewatch")

    page.get_by_label("Day").fill("2022-01-01")
    page.get_by_label("Point in time").select_option("known")
    expect(hits).to_contain_text("Nothing found")


def test_memories_are_browsed_by_label_and_lead_to_their_turns(page, visit, ada):
    visit("memories", ada)
    rows = page.locator("a.row")
    page.get_by_label("Filter by project").select_option("home-server")
    page.get_by_label("Filter by kind").select_option("decision")
    expect(rows).to_have_text([re.compile("with restic")])

    visit("memories?tag=work", ada)
    rows.click()
    expect(page.locator(".pane")).to_contain_text("for a four-day week")
    expect(page.locator(".timeline li")).to_contain_text(["Tidewatch", "harbour authority"])

    page.get_by_role("link", name="I start at Tidewatch").click()
    expect(page.locator(".turn.wanted")).to_contain_text("I start at Tidewatch")


def test_a_memory_is_added_corrected_pinned_retracted_restored_and_erased(page, visit, api):
    visit("memories")
    press(page, "New memory")
    page.get_by_label("Text").fill("Use restic")
    page.locator("dialog").get_by_label("Kind").select_option("decision")
    press(page, "Remember")
    expect(page.get_by_role("alert")).to_contain_text("ationale")
    page.get_by_label("Rationale").fill("It encrypts")
    confirm(page, "Remember")

    press(page, "Correct")
    page.get_by_label("Text").fill("Use borg")
    confirm(page, "Save correction")
    expect(page.locator(".timeline li")).to_contain_text(["Use borg", "Use restic"])

    press(page, "Pin")
    expect(page.locator(".pane")).to_contain_text("Pinned")
    [memory] = api.list_memories()["memories"]
    assert (memory["text"], memory["kind"], memory["pinned"]) == ("Use borg", "decision", True)

    press(page, "Retract")
    confirm(page, "Retract")
    assert current(api) == ["Use restic"]
    press(page, "Restore")
    expect(page.locator("a.row")).to_contain_text(["Use borg"])

    press(page, "Erase")
    expect(page.locator("dialog")).to_contain_text("Use borg")
    confirm(page, "Erase for good")
    expect(page.locator("main")).not_to_contain_text("Use borg")
    assert "Use borg" not in json.dumps(api.list_memories(status="all"))


def test_memories_are_linked_and_ended_and_the_graph_follows(page, visit, api):
    boat = api.remember(text="The boat is blue", valid_from="2020-01-01T12:00:00Z")["id"]
    shed = api.remember(text="The shed leaks")["id"]
    visit(f"memories?memory={boat}")
    press(page, "Link to another memory")
    page.get_by_label("The shed leaks").check()
    confirm(page, "Link")
    expect(page.locator(".linked")).to_contain_text("The shed leaks")
    press(page, "Unlink")
    expect(page.locator(".linked")).to_have_count(0)

    visit(f"graph?from={shed}")
    api.link(source=boat, target=shed)
    expect(page.locator(".steer")).to_contain_text("2 memories, 1 link")
    api.retract(id=shed)
    expect(page.locator(".panel")).to_contain_text("retracted")

    visit(f"memories?memory={boat}")
    press(page, "Correct")
    page.get_by_label("No longer true from").fill("2019-06-01")
    press(page, "Save correction")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("“No longer true from”")
    page.get_by_label("No longer true from").fill("2021-06-01")
    page.get_by_label("Key", exact=True).fill("boat.colour")
    confirm(page, "Save correction")
    expect(page.locator(".timeline .meta")).to_contain_text(["2020 to 1 Jun 2021", "Since 1 Jan"])
    expect(page.locator(".listing")).to_contain_text("No memory holds today")
    assert api.list_memories(key="boat.colour", valid_at="2021-01-01T00:00:00Z")["total"] == 1
    assert api.list_memories(status="all", valid_at="2019-01-01T00:00:00Z")["total"] == 0


def test_the_graph_grows_from_one_node_a_few_neighbours_at_a_time(page, visit, api):
    hub = api.remember(text="Harbour", kind="project")["id"]
    berths = api.import_notes(notes=[{"text": f"Berth {number} is taken"} for number in range(70)])
    api.import_notes(
        links=[
            {"source": each["id"], "target": hub, "relation": "about"} for each in berths["notes"]
        ]
    )

    visit(f"graph?from={hub}")
    counts = page.locator(".steer")
    expect(counts).to_contain_text("30 memories, 29 links")
    press(page, "Expand")
    expect(counts).to_contain_text("55 memories")
    press(page, "Expand")
    expect(counts).to_contain_text("71 memories, 70 links")
    expect(page.get_by_role("button", name="Expand")).to_have_count(0)

    page.locator(".panel .row").first.click()
    expect(page.locator(".claim")).to_contain_text("Berth")


def test_the_graph_keeps_thousands_of_labels_apart(page, visit):
    visit("sql")
    overlaps = page.evaluate("""async () => {
        const { CELL, Floor } = await import("/static/parts/placing.js");
        const floor = new Floor();
        const places = [{ x: 0, y: 0 }];
        for (let n = 1; n <= 2000; n++) places.push(floor.take(places[Math.floor(n / 25)]));
        const close = (a, b) =>
            Math.abs(a.x - b.x) < CELL.width && Math.abs(a.y - b.y) < CELL.height;
        return places.slice(1).filter((a, n) => places.slice(n + 2).some((b) => close(a, b)));
    }""")
    assert overlaps == []


def test_a_block_shows_diffs_and_never_overwrites_an_edit_made_meanwhile(page, visit, api):
    api.edit_block(name="human", text="Lives in Oslo")
    visit("blocks?block=human")
    press(page, "Edit")
    page.get_by_label("Text").fill("Lives in Bergen")
    confirm(page, "Save")
    expect(page.locator(".timeline del")).to_have_text("Oslo")

    press(page, "Edit")
    page.get_by_label("Text").fill("Lives in Rome")
    api.edit_block(name="human", text="Has a cat")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has changed this block meanwhile")
    expect(page.locator("dialog .diff")).to_contain_text("cat")
    confirm(page, "Cancel")
    press(page, "Edit")
    expect(page.get_by_label("Text")).to_have_value("Lives in Rome")
    press(page, "Save")
    expect(page.locator(".sheet")).to_have_text("Lives in Rome")

    page.locator("li", has_text="Version 1").get_by_role("button").click()
    expect(page.locator(".sheet")).to_have_text("Lives in Oslo")


def test_a_long_thread_is_read_both_ways_and_erased_in_part_or_whole(page, visit, api):
    said = [f"Line {number}" for number in range(1, 71)]
    api.turns(thread="a/b?c", turns=turns(*said))
    visit(f"threads?{urlencode({'thread': 'a/b?c', 'turn': '25'})}")
    press(page, "Earlier turns")
    expect(page.locator(".turn", has_text="Line 9")).to_be_focused()
    press(page, "Later turns")
    expect(page.locator(".turn .text")).to_have_count(69)
    press(page, "Later turns")
    expect(page.locator(".turn .text")).to_have_text(said)

    page.locator(".turn").last.get_by_role("button").click()
    confirm(page, "Erase for good")
    expect(page.locator(".turn .text")).to_have_text(said[:-1])
    api.erase(thread="a/b?c", turn="2")
    expect(page.locator(".pane-head")).to_contain_text("68 turns")
    press(page, "Erase this thread")
    expect(page.locator("dialog")).to_contain_text("the thread “a/b?c”")
    confirm(page, "Erase for good")
    expect(page.locator(".listing")).to_contain_text("No conversations yet")
