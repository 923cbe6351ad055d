"""The views that need a model, which is the scripted stand-in."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Site, press
from tests.support.model_server import Say
from tests.support.stack import Stack
from tests.support.turns import turns


@pytest.fixture(scope="module")
def model(server):
    return server


@pytest.fixture(scope="module")
def site(tmp_path_factory, model):
    settings = model.settings | {"assistant_shell": True, "model_backoff": 0}
    with Stack(tmp_path_factory.mktemp("web") / "home", **settings) as stack:
        yield Site(stack)


@pytest.fixture(autouse=True)
def fresh_script(model):
    model.reset()


def say(page, text):
    page.get_by_label("Message").fill(text)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.keyboard.press("Enter")


def test_chat_shows_the_answer_what_was_recalled_and_keeps_the_thread(page, visit, api, model):
    api.remember(text="Ada has a severe peanut allergy.")
    model.script.append("Leave out the <b>satay</b>.")
    visit("chat")

    say(page, "What am I allergic to?")

    page.locator("summary", has_text="Recalled").click()
    expect(page.locator(".recalled")).to_contain_text("severe peanut allergy")
    page.reload()
    expect(page.locator(".turn .text")).to_have_text(
        ["What am I allergic to?", "Leave out the <b>satay</b>."]
    )


def test_an_answer_streams_in_and_can_be_stopped(page, visit, model):
    model.script.append(Say("So far. " + "And on. " * 600 + "The end.", chunk_delay=0.1))
    visit("chat")
    say(page, "Go on")
    expect(page.locator(".turn.assistant").last).to_contain_text("So far.")
    page.reload()
    expect(page.locator(".turn.assistant").last).to_contain_text("So far.")

    page.get_by_role("button", name="Stop").click()

    expect(page.get_by_role("button", name="Send")).to_be_visible()
    expect(page.get_by_role("log")).not_to_contain_text("The end.")
    page.reload()
    expect(page.locator(".turn.assistant").last).to_contain_text("The owner stopped it.")


def test_a_missing_answer_is_explained_and_asked_for_again(page, visit, model):
    model.script.extend(["", "Here I am."])
    visit("chat")
    say(page, "Hello")
    expect(page.get_by_role("log")).to_contain_text("empty answer")

    press(page, "Ask again")

    expect(page.locator(".turn.assistant").last).to_contain_text("Here I am.")


def test_an_action_runs_only_once_it_is_allowed(page, visit, model, tmp_path):
    made = tmp_path / "made"
    model.script.append(Say(calls=[("run_shell", {"command": f"touch {made}"})]))
    model.answer = lambda _: "It is there." if made.exists() else "I have asked."
    visit("chat")
    say(page, "Make the file")
    expect(page.locator("pre")).to_contain_text(f"touch {made}")
    expect(page.locator(".tool .badge")).to_have_text(["asked to run"])
    assert not made.exists()

    page.get_by_role("button", name="Allow").click()

    expect(page.locator(".turn.assistant").last).to_contain_text("It is there.")
    expect(page.locator("pre")).to_have_count(0)
    expect(page.locator(".tool .badge")).to_have_text(["asked to run", "ran"])


def test_parked_work_is_shown_and_retried(page, visit, api, model):
    api.turns(thread="t", turns=turns("I moved to Bergen last week, and I like it here."))
    model.answer = lambda _: "Not what was asked for."
    assert api.sleep()["parked"] == 1
    visit("activity")
    parked = page.locator("section", has_text="Parked work")
    model.answer = lambda _: '{"add": []}'

    parked.get_by_role("button", name="Retry", exact=True).click()

    expect(parked).to_contain_text("Nothing is parked")
