"""About me, the context that an assistant would get, and Settings."""

import httpx
from playwright.sync_api import expect

from tests.support.browser import confirm, current, press
from tests.support.turns import turns


def test_what_is_known_is_shown_with_its_source_and_can_be_put_right(page, visit, api):
    for thread, said in {
        "food": "I have a severe peanut allergy, so no satay. Any ideas for dinner?",
        "home": "I live in Bergen.",
        "work": "I work as a nurse at the city hospital. How do I ask for a raise?",
    }.items():
        api.turns(thread=thread, title=thread.title(), turns=turns(said))
    visit("context")
    page.get_by_label("Request").fill("What should I cook tonight?")
    expect(page.locator(".told")).to_contain_text("peanut allergy")
    expect(page.locator("a.row", has_text="peanut").first).to_contain_text("Food")

    visit("about")

    def act(words, name):
        page.locator(".entry", has_text=words).get_by_role("button", name=name).click()

    for words, name in (("peanut", "Hide"), ("nurse", "This was fiction")):
        act(words, name)
        expect(page.locator(".entry", has_text=words)).to_have_count(0)
    act("Bergen", "wrong")
    page.get_by_label("In your words").fill("I live in Oslo.")
    confirm(page, "Put it right")
    expect(page.locator(".entry .text")).to_have_text(["I live in Oslo."])
    assert current(api) == ["I live in Oslo."]
    assert api.read_thread(thread="work")["fiction"] is True

    page.get_by_role("link", name="Hidden").click()
    act("peanut", "Show again")
    page.get_by_role("link", name="Known").click()
    page.locator(".entry", has_text="peanut").get_by_role("link").click()
    expect(page.locator(".turn.wanted")).to_contain_text("peanut")


def test_settings_change_the_space_and_make_keys_and_spaces(page, visit, api, site, space):
    api.turns(thread="old", turns=turns("Long ago", at="2020-03-01T09:00:00Z"))
    visit("settings")
    press(page, "Use Europe/Oslo")
    expect(page.locator("main")).to_contain_text("Europe/Oslo. It decides")
    press(page, "Change retention")
    page.get_by_label("Days to keep").fill("30")
    press(page, "Save")
    page.locator("dialog", has_text="1 turn").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    page.get_by_label("Days to keep").fill("36500")
    confirm(page, "Save")
    assert api.describe()["retention_days"] == 36500

    press(page, "New key")
    page.locator("dialog").get_by_label("Name").fill(space)
    press(page, "Make the key")
    headers = {"Authorization": f"Bearer {page.locator('input.code').input_value()}"}
    confirm(page, "Close")

    def status():
        url = f"{site.url}/v1/spaces/{space}/describe"
        return httpx.post(url, headers=headers, trust_env=False).status_code

    assert status() == 200
    page.get_by_role("row", name=space).get_by_role("button").click()
    confirm(page, "Revoke")
    assert status() == 401

    press(page, "New space")
    page.locator("dialog").get_by_label("Name").fill(f"{space}-new")
    confirm(page, "Make the space")
    expect(page.locator("main")).to_contain_text("does not know you yet")
    assert f"{space}-new" in api.http.get("/v1/spaces").json()["spaces"]
