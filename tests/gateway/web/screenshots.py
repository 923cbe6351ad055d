"""Writes the pictures in docs/images: python -m tests.gateway.web.screenshots"""

import tempfile
from pathlib import Path

from tests.gateway.web import sample
from tests.support.browser import Site, chromium, settled
from tests.support.stack import Stack

IMAGES = Path(__file__).parents[3] / "docs" / "images"


def shoot(browser, site, address, theme, click=None):
    size = {"width": 1200, "height": 700}
    page = browser.new_page(viewport=size, color_scheme=theme, locale="en-GB")
    site.sign_in(page.context)
    page.goto(f"{site.url}/#/default/{address}")
    view = address.partition("?")[0]
    if click:
        page.locator(".row", has_text=click).first.click()
    page.evaluate("document.querySelector('.listing')?.scrollTo(0, 0)")
    page.mouse.move(0, 0)
    page.wait_for_timeout(500)
    settled(page, view)
    page.screenshot(path=IMAGES / f"{view}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Stack(home) as stack, chromium() as browser:
        site = Site(stack)
        sample.load(site.owner("default"), site.agent("default", "assistant"))
        shoot(browser, site, "about", "light")
        shoot(browser, site, "context?q=What+should+I+cook+tonight%3F", "light")
        shoot(browser, site, "search?q=trouble+sleeping+at+altitude", "light", "A hut at")
        shoot(browser, site, "graph", "dark", "Home server")
