"""What the page adds to the HTTP API: its files, the upload and the overview."""

import http.client
import io
import zipfile
from pathlib import Path

import httpx
import pytest

from memlane_gateway import web
from memlane_gateway.web.upload import UPLOAD_BYTES, clear_abandoned
from tests.support.browser import Api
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


def test_a_cursor_in_a_thread_skips_nothing_whichever_turns_are_erased(api):
    api.turns(thread="t", turns=turns(*(f"Line {number}" for number in range(1, 9))))
    cursor = api.read_thread(thread="t", limit=4)["next"]
    back = api.read_thread(thread="t", cursor=cursor)["previous"]

    def ids(cursor):
        return [turn["id"] for turn in api.read_thread(thread="t", cursor=cursor)["turns"]]

    for turn in ("1", "5"):
        api.erase(thread="t", turn=turn)
    assert (ids(cursor), ids(back)) == (["6", "7", "8"], ["2", "3", "4"])
    api.erase(thread="t", turn="4")
    assert {"6", "7", "8"} <= set(ids(cursor))
    assert {"2", "3"} <= set(ids(back))


def test_an_error_has_its_kind_its_field_and_a_sentence(api, space):
    def error(operation, **body):
        found = api.http.post(f"/v1/spaces/{space}/{operation}", json=body).json()["error"]
        return found["type"], found["param"], found["sentence"]

    only = "Name may hold only letters, digits, _, -."
    assert error("edit_block", name="a b", text="x") == ("InvalidRequest", "name", only)
    assert error("remember") == ("InvalidRequest", "text", "Text is required.")
    gone = "There is no thread t. It may have been erased."
    assert error("read_thread", thread="t") == ("NotFound", "thread", gone)


async def test_a_task_is_the_owners_in_its_space_and_goes_with_an_erasure(api, site, space):
    api.turns(thread="t", turns=turns("One", "Two"))
    path, later = f"/v1/spaces/{space}", {"Prefer": "respond-async"}

    def states():
        return [task["state"] for task in api.http.get(f"{path}/tasks").json()["tasks"]]

    assert (
        api.http.post(f"{path}/preview_erasure", json={"thread": "t"}, headers=later).status_code
        == 202
    )
    await eventually(lambda: states() == ["done"])
    assert api.http.get(f"{path}-other/tasks").json() == {"tasks": []}
    agent = site.agent(space).http
    assert [agent.get(f"{path}/{end}").status_code for end in ("tasks", "events?tasks=1")] == [
        403,
        403,
    ]

    api.erase(thread="t", turn="1")

    await eventually(lambda: states() == [])


def test_only_the_owner_of_every_space_manages_keys(site, space):
    for role in ("agent", "owner"):
        http = Api(site.url, site.new_key(role, space), space).http
        replies = (
            http.get("/v1/keys"),
            http.post("/v1/keys", json={"role": "owner"}),
            http.delete("/v1/keys/a"),
        )
        assert [reply.status_code for reply in replies] == [403] * 3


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
