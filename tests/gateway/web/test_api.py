"""What the page adds to the HTTP API: its files, the upload and the overview."""

import http.client
import io
import zipfile
from pathlib import Path

import httpx
import pytest

from memlane_gateway import web
from memlane_gateway.web.upload import UPLOAD_BYTES, clear_abandoned
from tests.support.stack import eventually
from tests.support.turns import turns

STATIC = Path(web.__file__).with_name("static")


def test_the_files_need_no_key_and_nothing_beside_them_is_served(site):
    with httpx.Client(base_url=site.url, trust_env=False) as client:
        script = client.get("/static/app.js")
        again = client.get("/static/app.js", headers={"If-None-Match": script.headers["etag"]})
        beside = client.get("/static/%2e%2e/upload.py")

    assert (script.status_code, again.status_code, beside.status_code) == (200, 304, 404)
    assert "javascript" in script.headers["content-type"]


def test_each_vendored_library_has_its_licence_and_its_line_in_the_note():
    libraries = sorted((STATIC / "vendor").glob("*.min.js"))
    assert libraries
    for library in libraries:
        assert library.with_name(library.name.replace("min.js", "LICENSE")).exists()
        assert library.name in (STATIC / "vendor" / "README.md").read_text()


def test_the_overview_counts_all_spellings_of_a_project_as_one(api):
    for number, project in enumerate(("Große Straße", "GROSSE  STRASSE")):
        api.remember(text=f"House {number} is sold.", project=project)

    assert api.overview()["projects"] == [{"name": "GROSSE  STRASSE", "memories": 2}]


def test_only_an_owner_may_upload(site, space):
    path = f"/v1/spaces/{space}/import?name=a.jsonl"
    assert site.agent(space).http.post(path, content=b"{}").status_code == 403
    assert httpx.post(site.url + path, content=b"{}", trust_env=False).status_code == 401


@pytest.mark.parametrize("name", ["", "..", "../a.jsonl", "/tmp/a.jsonl", "a\0b", "é" * 128])
def test_an_upload_cannot_name_a_place(api, space, name):
    reply = api.http.post(f"/v1/spaces/{space}/import", params={"name": name}, content=b"{}")
    assert reply.status_code == 400
    assert reply.json()["error"]["message"].startswith("name:")


def test_an_upload_past_the_limit_is_refused_before_it_is_read(site, space):
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"), timeout=60)
    headers = {"Authorization": f"Bearer {site.key}", "Content-Length": UPLOAD_BYTES + 1}
    connection.request("POST", f"/v1/spaces/{space}/import?name=a.zip", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_a_failed_import_keeps_the_status_of_its_error_and_hides_the_folder(api, space):
    content = b"{}"
    for _ in range(5):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("inner.zip", content)
        content = packed.getvalue()

    nested = api.http.post(f"/v1/spaces/{space}/import?name=a.zip", content=content)
    empty = api.http.post(f"/v1/spaces/{space}/import?name=a.json", content=b"{}")

    assert (nested.status_code, empty.status_code) == (413, 400)
    assert empty.json()["error"]["message"].startswith("Nothing to import in a.json.")


def test_a_note_that_is_uploaded_again_supersedes_itself(api, space):
    for text in ("Sow in May.", "Sow in June."):
        api.http.post(f"/v1/spaces/{space}/import?name=Beans.md", content=text).raise_for_status()

    assert [each["text"] for each in api.list_memories()["memories"]] == ["Beans\n\nSow in June."]


async def test_only_an_upload_that_no_gateway_holds_is_cleared_away(site, space):
    home = site.stack.home
    (abandoned := home.run / "upload-abandoned" / "uploads").mkdir(parents=True)
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"), timeout=60)
    headers = {"Authorization": f"Bearer {site.key}", "Content-Length": 8}
    connection.request("POST", f"/v1/spaces/{space}/import?name=Half.md", b"Half", headers)
    await eventually(lambda: list(home.run.glob("upload-*/*/Half.md")))

    clear_abandoned(home)

    connection.send(b" way")
    assert (connection.getresponse().status, abandoned.parent.exists()) == (200, False)
    connection.close()


def test_the_overview_counts_by_local_day_and_by_the_labels_of_current_memories(api, site, space):
    api.turns(thread="a", turns=turns("x", "y", at="2020-03-01T18:14:00Z"))
    api.turns(thread="b", turns=turns("z", at="2020-03-01T18:15:00Z"))
    api.turns(thread="b", turns=turns("z, edited", at="2020-03-01T18:15:00Z"))
    api.remember(text="One", tags=["t", "t"], project="p")
    api.retract(id=api.remember(text="Two", tags=["gone"], kind="lesson")["id"])
    for cost in (0.5, None):
        api.record_usage(model="m", purpose="chat", prompt_tokens=7, completion_tokens=3, cost=cost)
    site.owner(f"{space}-other").remember(text="Three", tags=["theirs"])

    overview = api.overview(timezone="Asia/Kathmandu")

    said = [(day["day"], day["turns"]) for day in overview["days"] if day["turns"]]
    assert said == [("2020-03-01", 2), ("2020-03-02", 1)]
    sums = [sum(day[name] for day in overview["days"]) for name in ("memories", "tokens", "cost")]
    assert sums == [2, 20, 0.5]
    for field, name in (("kinds", "fact"), ("projects", "p"), ("tags", "t")):
        assert overview[field] == [{"name": name, "memories": 1}]
