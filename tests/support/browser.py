"""A headless browser, and the page as its owner drives it. The benchmark uses this too."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from tests.support.gateway import new_key

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_INSTALL = "apt-get update && apt-get install -y --no-install-recommends chromium"
TIMEOUT_MS = 60_000
VIEWS = (
    "about search chat review context memories threads graph blocks import activity sql settings"
).split()

expect.set_options(timeout=TIMEOUT_MS)


class NoChromium(Exception):
    pass


def _on_path():
    return next(filter(None, map(shutil.which, _NAMES)), None)


def chromium_path():
    """Installs Debian's Chromium if there is none, where that needs no password."""
    with FileLock(Path(tempfile.gettempdir(), f"memlane-chromium-{os.getuid()}.lock")):
        if found := _on_path():
            return found
        sudo = [] if os.getuid() == 0 else ["sudo", "--non-interactive"]
        if not all(map(shutil.which, ["apt-get", *sudo[:1]])):
            raise NoChromium("The browser tests need Chromium on PATH.")
        command = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", _INSTALL]
        for pause in (0, 5, 20):  # A mirror can fail for a moment.
            time.sleep(pause)
            done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            if found := _on_path():
                return found
        raise NoChromium(f"Chromium is not on PATH, and installing it failed: {done.stderr[-500:]}")


@contextmanager
def chromium():
    path = chromium_path()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@contextmanager
def firefox():
    """The Firefox on PATH, which Playwright drives by WebDriver BiDi."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "Firefox is not on PATH."
    offline = {
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    }
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=offline
        )


class Api:
    """The HTTP API of one space: `api.remember(text=...)`."""

    def __init__(self, url, key, space):
        headers = {"Authorization": f"Bearer {key}"}
        self.space = space
        # It is plain HTTP, and loading certificates for each client would slow the tests.
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=200, trust_env=False, verify=False
        )

    def __getattr__(self, operation):
        def call(**fields):
            reply = self.http.post(f"/v1/spaces/{self.space}/{operation}", json=fields)
            assert reply.is_success, reply.text
            return reply.json()

        return call


class Site:
    """A running stack's gateway."""

    def __init__(self, stack):
        self.stack = stack
        self.url = stack.home.access().http_url
        self.key = self.new_key("owner", None)

    def new_key(self, role, space, name=None):
        async def make():
            async with await self.stack.connect() as memlane:
                return await new_key(memlane, role, space, name)

        with ThreadPoolExecutor(1) as apart:  # Playwright holds this thread's event loop
            return apart.submit(asyncio.run, make()).result()

    def owner(self, space):
        return Api(self.url, self.key, space)

    def agent(self, space, name="helper"):
        return Api(self.url, self.new_key("agent", space, name), space)

    def sign_in(self, context):
        headers = {"X-Memlane-Page": "1"}
        reply = context.request.post(
            f"{self.url}/v1/session", data={"key": self.key}, headers=headers
        )
        assert reply.ok, reply.text()


def settled(page, view):
    """Waits until a view is shown and every part of it has loaded."""
    expect(page.locator(f'main[data-view="{view}"]:not(:has([aria-busy="true"]))')).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    page.locator("dialog").get_by_role("button", name=name, exact=True).click()
    expect(page.locator("dialog")).to_have_count(0)


def current(api):
    return sorted(memory["text"] for memory in api.list_memories(limit=100)["memories"])
