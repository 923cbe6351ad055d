"""Signing in, and what another site or stored text cannot do."""

import re
import webbrowser
from urllib.parse import urlencode

from playwright.sync_api import expect

from memlane_cli.browser import open_privately
from tests.support.browser import current, press, settled
from tests.support.turns import turns

MARKUP = "<img src=x onerror=alert(1)><b>bold</b> &amp;"


def test_the_link_of_open_signs_in_once_and_shows_its_token_nowhere(context, site, monkeypatch):
    context.clear_cookies()
    page = context.new_page()  # The fixture allows no request for a file.
    link, opened = site.stack.json("open", "--space=web-link")["url"], []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    open_privately(link, site.stack.home)
    assert "login" not in opened[0]

    page.goto(opened[0], wait_until="commit")
    settled(page, "about")
    assert page.url == f"{site.url}/#/web-link/about"
    assert page.evaluate("document.cookie") == ""

    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in to Memlane")).to_be_visible()
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used or has expired")
    page.close()


def test_a_pasted_key_signs_in_only_an_owner_and_only_to_its_space(page, context, site, space):
    context.clear_cookies()
    page.goto(site.url)
    for role in ("agent", "owner"):
        key = site.new_key(role, space)
        page.get_by_label("paste an owner's key").fill(f" {key} ")
        press(page, "Sign in")
        if role == "agent":
            expect(page.get_by_role("alert")).to_contain_text("owner's key")

    page.get_by_role("link", name="Activity").click()
    settled(page, "activity")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name="Settings").click()
    settled(page, "settings")
    expect(page.get_by_label("Space", exact=True).locator("option")).to_have_text([space])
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
        "about": {},
        "context": {"q": MARKUP},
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
    headers = page.goto(site.url).headers
    policy = headers["content-security-policy"]
    assert headers["x-dns-prefetch-control"] == "off"
    refusal = page.evaluate("""() => {
        try { document.body.innerHTML = "<b>x</b>"; } catch (error) { return error.message; }
    }""")
    page.close()

    assert re.search("TrustedHTML|Sink type mismatch", refusal)  # Chromium, and Firefox.
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|http|\*|data:", policy)


def test_an_answers_markdown_is_drawn_but_loads_and_runs_nothing(page, visit, api):
    answer = (
        f"**Pack** {MARKUP}\n\n1. `a<b`\n2. [run](javascript:alert(1)) ![map](http://127.0.0.1/a)"
    )
    api.turns(thread="t", turns=turns(answer, ">" * 19_000, role="assistant"))

    visit("chat?thread=t")

    drawn = page.locator(".markdown").first
    expect(drawn.locator("strong, li code, a")).to_have_text(["Pack", "a<b", "map"])
    expect(drawn).to_contain_text(MARKUP)
    expect(page.locator("main :is(img, b, [href^=javascript])")).to_have_count(0)
    expect(page.locator(".turn")).to_have_count(2)
