"""The owner's flows, in headless Chromium against the real stack."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.turns import turns
from tests.web import sample
from tests.web.browser import VIEWS, settled

MARKUP = "<img src=x onerror=alert(1)><b>bold</b> &amp;"


@pytest.fixture(scope="module")
def ada(site):
    """The sample, for tests that only read."""
    sample.load(site.owner("web-ada"), site.agent("web-ada"))
    return "web-ada"


@pytest.fixture
def helper(site, api, space):
    """An agent whose changes wait for review."""
    api.configure(policy="review")
    return site.agent(space)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    page.locator("dialog").get_by_role("button", name=name, exact=True).click()
    expect(page.locator("dialog")).to_have_count(0)


def current(api):
    return sorted(memory["text"] for memory in api.list_memories(limit=100)["memories"])


def test_the_link_of_open_signs_in_once_and_leaves_no_token_behind(page, context, site):
    context.clear_cookies()
    link = site.stack.json("open", "--space=web-link")["url"]

    page.goto(link)
    settled(page, "search")
    assert page.url == f"{site.url}/#/web-link/search"
    assert page.evaluate("document.cookie") == ""

    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in to Memlane")).to_be_visible()
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used or expired")


def test_a_pasted_key_signs_in_only_an_owner_and_only_to_its_space(page, context, site, space):
    context.clear_cookies()
    page.goto(site.url)
    for role in ("agent", "owner"):
        key = site.stack.json("key", "create", f"--role={role}", f"--space={space}")["key"]
        page.get_by_label("paste an owner's key").fill(f" {key} ")
        press(page, "Sign in")
        if role == "agent":
            expect(page.get_by_role("alert")).to_contain_text("owner's key")

    page.get_by_role("link", name="Activity").click()
    settled(page, "activity")
    expect(page.get_by_label("Space").locator("option")).to_have_text([space])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_page_of_another_origin_cannot_use_the_cookie(page, context, site, api, space, model):
    # Cookies ignore ports, so a second local server is the nearest that another site can get.
    other = context.new_page()
    other.goto(f"{model.url}/models")
    attempts = """async (url) => {
        const post = { method: "POST", credentials: "include", body: '{"text": "planted"}' };
        await fetch(url, { ...post, mode: "no-cors" }).catch(() => {});
        await fetch(url, { ...post, headers: { "X-Memlane-Page": "1" } }).catch(() => {});
    }"""
    url = f"{site.url}/v1/spaces/{space}/remember"

    other.evaluate(attempts, url)
    assert current(api) == []

    other.goto(site.url)
    other.evaluate(attempts, url)
    other.close()
    assert current(api) == ["planted"]


def test_search_shows_hits_as_one_types_with_why_and_the_conversation(page, visit, ada):
    visit("search?type=turn", ada)
    page.keyboard.type("ERR_TLS_CERT_ALTNAME_INVALID")

    first = page.locator("a.row").first
    expect(first.locator("mark")).to_have_text("ERR_TLS_CERT_ALTNAME_INVALID")
    expect(first.locator(".why")).to_contain_text(re.compile(r"\w+ \d+%"))

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".turn.wanted")).to_contain_text("Backups on my home server stopped")
    expect(page.locator(".turn")).to_have_count(6)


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
    page.get_by_label("Filter by project").select_option(label="home-server (3)")
    page.get_by_label("Filter by kind").select_option("decision")
    expect(rows).to_have_text([re.compile("with restic")])

    visit("memories?tag=work", ada)
    rows.click()
    expect(page.locator(".pane")).to_contain_text("for a four-day week")
    expect(page.locator(".timeline li")).to_contain_text(["Tidewatch", "harbour authority"])

    page.get_by_role("link", name="Turn 3 of work").click()
    expect(page.locator(".turn.wanted")).to_contain_text("I start at Tidewatch")


def test_a_memory_is_added_corrected_pinned_retracted_restored_and_erased(page, visit, api):
    visit("memories")
    press(page, "New memory")
    page.get_by_label("Text").fill("Use restic")
    page.locator("dialog").get_by_label("Kind").select_option("decision")
    press(page, "Remember")
    expect(page.get_by_role("alert")).to_contain_text("rationale")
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
    assert current(api) == []
    press(page, "Restore")
    expect(page.locator("a.row")).to_have_count(1)

    press(page, "Erase")
    expect(page.locator("dialog")).to_contain_text("Use borg")
    confirm(page, "Erase for good")
    expect(page.locator("main")).not_to_contain_text("Use borg")
    assert "Use borg" not in json.dumps(api.list_memories(status="all"))


def test_review_by_keyboard_approves_edits_and_rejects_what_arrives_live(page, visit, api, helper):
    helper.remember(text="The boat is blue")
    visit("review")
    for text in ("The shed leaks", "Tea beats coffee", "Pay the plumber"):
        helper.remember(text=text)
    cards = page.locator(".proposal")
    expect(cards).to_have_count(4)
    expect(page.get_by_role("link", name="Review")).to_contain_text("4")

    page.keyboard.press("a")
    expect(cards.filter(has_text="shed")).to_be_focused()
    page.keyboard.press("e")
    page.get_by_label("Text").fill("The garage leaks")
    page.keyboard.press("Control+Enter")
    expect(cards.filter(has_text="Tea beats")).to_be_focused()
    page.keyboard.press("j")
    page.keyboard.press("r")
    page.keyboard.type("a task, not a fact\n")
    expect(cards).to_have_text([re.compile("Tea")])

    assert current(api) == ["The boat is blue", "The garage leaks"]
    [rejected] = api.list_proposals(status="rejected")["proposals"]
    assert rejected["reason"] == "a task, not a fact"


def test_bulk_approval_takes_only_what_was_ticked(page, visit, api, helper):
    for text in ("One boat", "Two sheds"):
        helper.remember(text=text)
    visit("review")
    page.keyboard.press("*")
    helper.remember(text="Came later")
    expect(page.locator(".proposal")).to_have_count(3)

    press(page, "Approve 2")

    expect(page.locator(".proposal")).to_have_text([re.compile("Came later")])
    assert current(api) == ["One boat", "Two sheds"]


def test_review_shows_what_would_change_and_the_exact_call(page, visit, api, helper):
    old = api.remember(text="The boat is blue")["id"]
    helper.remember(text="The boat is green", supersedes=old)
    helper.edit_block(name="human", text="Sails on Sundays")
    call = {"tool": "shell", "arguments": {"command": "ls \u202efdp.sh"}, "thread": "t"}
    api.propose_action(action=call | {"expires_at": "2999-01-01T00:00:00Z"})

    visit("review")

    expect(page.locator("del")).to_have_text("blue")
    expect(page.locator("ins")).to_have_text(["green", "Sails on Sundays"])
    expect(page.locator("pre")).to_contain_text(r'"command": "ls \u202efdp.sh"')


def test_the_graph_grows_from_one_node_a_few_neighbours_at_a_time(page, visit, api):
    hub = api.remember(text="Harbour", kind="project")["id"]
    for number in range(70):
        api.link(source=api.remember(text=f"Berth {number} is taken")["id"], target=hub)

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
    expect(page.get_by_role("alert")).to_contain_text("version")
    expect(page.get_by_label("Text")).to_have_value("Lives in Rome")
    confirm(page, "Cancel")

    page.locator("li", has_text="Version 1").get_by_role("button").click()
    expect(page.locator(".sheet")).to_have_text("Lives in Oslo")


def test_a_long_thread_is_read_both_ways_and_erased_in_part_or_whole(page, visit, api):
    said = [f"Line {number}" for number in range(1, 71)]
    api.turns(thread="a/b?c", turns=turns(*said))
    visit(f"threads?{urlencode({'thread': 'a/b?c', 'turn': '25'})}")
    press(page, "Earlier turns")
    press(page, "Later turns")
    expect(page.locator(".turn .text")).to_have_count(69)
    press(page, "Later turns")
    expect(page.locator(".turn .text")).to_have_text(said)

    page.locator(".turn").last.get_by_role("button").click()
    confirm(page, "Erase for good")
    expect(page.locator(".turn .text")).to_have_text(said[:-1])
    press(page, "Erase this thread")
    expect(page.locator("dialog")).to_contain_text("69 turns")
    confirm(page, "Erase for good")
    expect(page.locator(".listing")).to_contain_text("No conversations yet")


def test_activity_charts_the_space_and_steers_sleep_and_jobs(page, visit, api):
    api.turns(thread="t", turns=turns("a", "b", "c", at="2020-03-01T09:00:00Z"))
    api.record_usage(model="m", purpose="chat", prompt_tokens=5, completion_tokens=5, cost=1.25)
    api.recall(query="a")
    visit("activity")

    for name in ("Turns: 3, by", r"Model spend: \$1.25", r"Recall latency: median . \d"):
        expect(page.get_by_role("img", name=re.compile(name))).to_be_visible()
    expect(page.get_by_role("row", name="gateway")).to_be_visible()

    job = api.add_job(text="Water the plants", every=86400)["id"]
    press(page, "Pause")
    expect(page.get_by_role("row", name="Water the plants")).to_contain_text("Resume")
    assert api.list_jobs(id=job)["jobs"][0]["status"] == "paused"

    press(page, "Sleep now")
    confirm(page, "Close")
    expect(page.locator("section", has_text="Sleep reports").locator("tbody tr")).to_have_count(1)


def test_erasing_a_space_needs_its_name(page, visit, api, space):
    api.remember(text="The boat is blue")
    visit("activity")
    press(page, "Erase this space")
    press(page, "Erase for good")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("name")
    assert current(api) == ["The boat is blue"]

    page.get_by_label("to confirm").fill(space)
    confirm(page, "Erase for good")
    expect(page.locator("main")).to_contain_text("Nothing is remembered here yet")


def test_the_sql_box_gives_rows_or_the_reason(page, visit, ada):
    visit("sql", ada)
    for query, found, text in (
        ("SELECT count(*) AS n, 0 AS zero FROM turns", "td", ["32", "0"]),
        ("DROP TABLE memories", "[role=alert]", [re.compile("only reads")]),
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


def test_stored_text_stays_text_in_every_view(page, visit, api, helper):
    api.turns(thread=MARKUP, title=MARKUP, project=MARKUP, turns=turns(MARKUP, speaker=MARKUP))
    sources = [{"url": "javascript:alert(1)//://", "quote": MARKUP}, {"thread": MARKUP, "id": "1"}]
    fields = {"rationale": MARKUP, "tags": [MARKUP], "project": MARKUP, "sources": sources}
    memory = api.remember(text=MARKUP, author=MARKUP, **fields)["id"]
    api.link(source=memory, target=api.remember(text="Other")["id"], relation=MARKUP)
    api.edit_block(name="human", text=MARKUP)
    api.add_job(text=MARKUP, every=86400)
    helper.remember(text=f"{MARKUP} again", **fields)

    for view, params in {
        "search": {"q": MARKUP},
        "memories": {"memory": memory},
        "review": {},
        "graph": {"from": memory},
        "blocks": {"block": "human"},
        "threads": {"thread": MARKUP},
        "chat": {"thread": MARKUP},
        "activity": {},
    }.items():
        visit(f"{view}?{urlencode(params)}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, b, [href^=javascript])")).to_have_count(0)


def test_the_policy_refuses_markup_from_strings_and_other_origins(context, site):
    page = context.new_page()
    policy = page.goto(site.url).headers["content-security-policy"]
    refusal = page.evaluate("""() => {
        try { document.body.innerHTML = "<b>x</b>"; } catch (error) { return error.message; }
    }""")
    page.close()

    assert "TrustedHTML" in refusal
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|http|\*|data:", policy)


def test_every_view_fits_a_phone_and_an_empty_space_says_what_to_do(page, visit, ada):
    page.set_viewport_size({"width": 360, "height": 700})
    too_wide = """[document.documentElement, ...document.querySelectorAll(".scroll, .listing")]
        .filter((each) => each.scrollWidth > each.clientWidth).length"""
    for view in VIEWS:
        visit(view, ada)
        assert page.evaluate(too_wide) == 0, view
    for view in ("search", "memories", "review", "graph", "threads"):
        visit(view)
        expect(page.locator(".empty:visible p")).not_to_be_empty()

    visit("threads", ada)
    page.get_by_role("link", name="The cat").click()
    expect(page.locator(".listing")).to_be_hidden()
    press(page, "Back")
    expect(page.locator(".listing")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(page, visit):
    visit("sql")
    body = page.locator("body")
    light, dark = "rgb(246, 246, 243)", "rgb(17, 19, 20)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)

    press(page, "Light or dark")
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_keys_lead_from_view_to_view_without_acting_on_the_way(page, visit, api, helper):
    helper.remember(text="Not yet")
    visit("review")
    for key, view in (("a", "activity"), ("b", "blocks")):
        page.keyboard.type(f"g{key}")
        settled(page, view)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert current(api) == []


def test_chat_without_a_model_says_what_to_set(page, visit):
    visit("chat")
    expect(page.locator(".notice")).to_contain_text("MEMLANE_MODEL")
