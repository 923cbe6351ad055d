import os

import pytest

from tests.gateway.web import sample
from tests.support.browser import TIMEOUT_MS, Site, chromium, firefox, settled


@pytest.fixture(scope="module")
def browser(site):
    """One a module: while it is open, Playwright holds the event loop that other tests need."""
    # `site` comes first, so that a fast run is skipped before Playwright takes the loop.
    launch = firefox if os.environ.get("BROWSER_UNDER_TEST") == "firefox" else chromium
    with launch() as launched:
        yield launched


@pytest.fixture(scope="session")
def shared_site(stack):
    return Site(stack)


@pytest.fixture(scope="module")
def site(shared_site):
    return shared_site


@pytest.fixture
def api(site, space):
    return site.owner(space)


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(locale="en-GB", timezone_id="Europe/Oslo")
    context.set_default_timeout(TIMEOUT_MS)
    return context


@pytest.fixture
def page(context, site):
    """Signed in. Any script error, breach of the policy or request to elsewhere fails the test."""
    site.sign_in(context)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on("request", lambda sent: sent.url.startswith(site.url) or faults.append(sent.url))

    def hear(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    page.on("console", hear)
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def visit(page, site, space):
    def go(address, space=space):
        page.goto(f"{site.url}/#/{space}/{address}")
        settled(page, address.partition("?")[0])

    return go


@pytest.fixture(scope="session")
def ada(shared_site):
    """The sample, for tests that only read."""
    sample.load(shared_site.owner("web-ada"), shared_site.agent("web-ada"))
    return "web-ada"


@pytest.fixture
def helper(site, api, space):
    """An agent whose changes wait for review."""
    api.configure(policy="review")
    return site.agent(space)
