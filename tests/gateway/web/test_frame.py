"""What every view shares: the layout, the theme and the keys."""

from itertools import takewhile

from playwright.sync_api import expect

from tests.support.browser import VIEWS, current, press, settled


def test_every_view_fits_a_phone_and_an_empty_space_says_what_to_do(page, visit, ada):
    page.set_viewport_size({"width": 360, "height": 700})
    too_wide = """[document.documentElement, ...document.querySelectorAll(".scroll, .listing")]
        .filter((each) => each.scrollWidth > each.clientWidth).length"""
    for view in VIEWS:
        visit(view, ada)
        assert page.evaluate(too_wide) == 0, view
    for view in ("about", "search", "context", "memories", "review", "graph", "threads"):
        visit(view)
        expect(page.locator(".empty:visible p")).not_to_be_empty()

    visit("threads", ada)
    page.get_by_role("link", name="The cat").click()
    expect(page.locator(".listing")).to_be_hidden()
    press(page, "Back")
    expect(page.locator(".listing")).to_be_visible()
    page.go_back()
    expect(page.locator(".split.open")).to_have_count(0)
    press(page, "More")
    expect(page.get_by_role("link", name="Import", exact=True)).to_be_in_viewport()


def test_the_theme_follows_the_system_until_it_is_switched(browser, page, visit):
    visit("sql")
    body = page.locator("body")
    light, dark = "rgb(246, 246, 243)", "rgb(17, 19, 20)"
    expect(body).to_have_css("background-color", light)
    if browser.browser_type.name == "chromium":  # Playwright cannot emulate this in Firefox.
        page.emulate_media(color_scheme="dark")
        expect(body).to_have_css("background-color", dark)
        page.emulate_media(color_scheme="light")
        expect(body).to_have_css("background-color", light)

    press(page, "Light or dark")
    page.reload()
    expect(body).to_have_css("background-color", dark)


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
    expect(page.locator(".notice")).to_contain_text("Choose one in Settings")
    expect(page.get_by_role("button", name="Send")).to_be_disabled()


def test_drafts_survive_a_reload_and_stay_in_their_space(page, visit, site, space):
    visit("sql")
    page.get_by_label("Query").fill("SELECT 'mine'")
    visit("memories")
    press(page, "New memory")
    page.get_by_label("Text").fill("Half a thought")

    page.reload()

    expect(page.get_by_label("Text")).to_have_value("Half a thought")
    press(page, "Cancel")
    expect(page.locator("dialog")).to_have_count(0)
    page.reload()
    press(page, "New memory")
    expect(page.get_by_label("Text")).to_have_value("Half a thought")
    visit("sql", f"{space}-other")
    expect(page.get_by_label("Query")).not_to_have_value("SELECT 'mine'")
    visit("sql")
    expect(page.get_by_label("Query")).to_have_value("SELECT 'mine'")
    page.goto(f"{site.url}/#/No-Such/sql")
    expect(page.locator(".toast")).to_contain_text("There is no space No-Such")


def test_the_shell_names_every_module_that_the_first_view_loads(page, visit):
    visit("about")
    preloaded = page.eval_on_selector_all("[rel=modulepreload]", "(all) => all.map((a) => a.href)")
    fetched = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")

    before = takewhile(lambda name: not name.endswith("/profile"), fetched)
    assert {name for name in before if name.endswith(".js") and "app.js" not in name} == set(
        preloaded
    )
