"""An owner who approves every memory."""

import re

from playwright.sync_api import expect

from tests.support.browser import confirm, current, press
from tests.support.turns import turns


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


def test_a_group_is_selected_whole_and_a_double_click_approves_one(page, visit, api, helper):
    for number in range(45):
        helper.remember(text=f"Berth {number} is taken", group="berths")
    visit("review")

    page.get_by_role("button", name="Approve").first.dblclick(delay=150)
    expect(page).to_have_title("(44) Review · Memlane")
    page.get_by_role("button", name="Select its group").first.click()

    expect(page.get_by_role("button", name="Approve 44")).to_be_visible()
    assert current(api) == ["Berth 0 is taken"]


def test_what_sleep_proposes_reaches_review_and_its_links_reach_the_graph(page, visit, api):
    api.turns(thread="t", turns=turns("My best friend Ravi lives in Leeds."))
    api.remember(text="The birthday of Ravi is in May.")
    api.configure(policy="review")
    assert api.sleep()["links"] == 1
    visit("review")
    expect(page.locator(".proposal").first).to_contain_text("From sleep")
    expect(page.locator("main")).to_contain_text("Ravi (best friend")

    page.keyboard.press("*")
    page.keyboard.press("a")

    expect(page.locator(".empty")).to_contain_text("Nothing is waiting")
    visit("graph")
    page.locator(".panel .row", has_text="best friend").click()
    expect(page.locator(".panel .list")).to_contain_text("The birthday of Ravi")
    visit("activity")
    page.locator("section", has_text="Sleep reports").locator("td button").last.click()
    expect(page.locator("dialog")).to_contain_text("Ravi")


def test_review_shows_what_would_change_and_the_exact_call(page, visit, api, helper):
    old = api.remember(text="The boat is blue")["id"]
    helper.remember(text="The boat is green", supersedes=old)
    helper.edit_block(name="human", text="Sails on Sundays", limit=9000)
    call = {"tool": "shell", "arguments": {"command": "ls \u202efdp.sh"}, "thread": "t"}
    api.propose_action(action=call | {"expires_at": "2999-01-01T00:00:00Z"})

    visit("review")

    expect(page.locator(".proposal .notice")).to_contain_text("size limit of 9,000")
    expect(page.locator("del")).to_have_text("blue")
    expect(page.locator("ins")).to_have_text(["green", "Sails on Sundays"])
    expect(page.locator("pre")).to_contain_text(r'"command": "ls \u202efdp.sh"')


def test_a_new_owner_turns_review_on_and_works_the_queue_by_mouse(page, visit, api, site, space):
    helper, old = site.agent(space), api.remember(text="The boat is blue")["id"]
    shed = api.remember(text="The shed leaks")["id"]
    visit("review")
    expect(page.locator(".empty")).to_contain_text("without asking")
    page.get_by_label("Ask me before").click()
    page.get_by_label("from conversations").click()
    expect(page.get_by_label("from conversations")).not_to_be_checked()
    assert api.describe()["recall_turns"] is False

    for colour in ("green", "red"):
        helper.remember(text=f"The boat is {colour}", supersedes=old)
    helper.retract(id=shed, reason="It was mended")
    expect(page).to_have_title("(3) Review · Memlane")
    cards = page.locator(".proposal")

    cards.filter(has_text="It was mended").get_by_role("button", name="Reject").click()
    confirm(page, "Reject")
    expect(cards).to_have_count(2)
    cards.filter(has_text="green").get_by_role("button", name="Approve").click()
    expect(cards).to_have_text([re.compile("has since been superseded")])

    page.get_by_role("link", name="Approved").click()
    page.get_by_role("link", name="Open").click()
    expect(page.locator(".pane h2").first).to_have_text("The boat is green")
