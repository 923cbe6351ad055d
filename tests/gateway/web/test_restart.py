"""Choosing a model, and an outage. Both restart workers, so they have a stack of their own."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Site, confirm, press
from tests.support.stack import Stack
from tests.support.turns import turns


@pytest.fixture(scope="module")
def model(server):
    return server


@pytest.fixture(scope="module")
def site(tmp_path_factory, model):
    stack = Stack(tmp_path_factory.mktemp("web") / "home")
    stack.environment |= dict.fromkeys(("OLLAMA_API_BASE", "LM_STUDIO_API_BASE"), model.url)
    with stack:
        yield Site(stack)


def test_the_page_recovers_from_a_restart_with_the_model_that_was_chosen(
    page, visit, api, site, model
):
    api.turns(thread="t", title="Kept", turns=turns("Hello"))
    model.answer = lambda _: "Here I am."
    visit("settings")
    press(page, "Choose a model")
    page.locator("dialog").get_by_label("Model", exact=True).fill(model.settings["model"])
    page.get_by_label("Address").fill(model.url)
    press(page, "Make a trial call")
    expect(page.locator("dialog")).to_contain_text("answered in")
    confirm(page, "Try and save")

    site.stack.down()
    expect(page.locator(".offline-note")).to_be_visible()
    page.get_by_role("link", name="Threads").click()
    expect(page.get_by_role("alert").first).to_be_visible()
    site.stack.up()

    expect(page.locator("a.row")).to_contain_text("Kept")
    visit("chat")
    page.get_by_label("Message").fill("Are you there?")
    press(page, "Send")
    expect(page.locator(".turn.assistant").last).to_contain_text("Here I am.")
