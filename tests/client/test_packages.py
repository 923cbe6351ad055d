"""The clients as users get them: built, installed somewhere else, and run against Memlane."""

import asyncio
import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.browser import chromium
from tests.support.gateway import new_key
from tests.support.stack import CORE, Stack

ROOT = Path(__file__).parents[2]
EXPECTED = {
    "tickets": [7],
    "recalled": True,
    "turns": 2,
    "misspelt": 400,
    "stranger": 401,
    "erased": [2, None],
}
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="Node.js is not installed")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder, and the address of another site that serves it."""
    folder = tmp_path_factory.mktemp("site")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def stack(site, tmp_path_factory):
    home = tmp_path_factory.mktemp("clients") / "home"
    with Stack(home, (*CORE, "gateway"), http_allowed_origins=site[1]) as running:
        yield running


@pytest.fixture(scope="module")
def program(site, tmp_path_factory):
    """Packs the TypeScript client, installs it in the site's folder, and compiles a program."""
    copy, folder = tmp_path_factory.mktemp("repository"), site[0]
    for part in ("clients/typescript", "schemas/generated"):
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("node_modules"))
    source, quiet = copy / "clients/typescript", ("--no-audit", "--prefer-offline")
    run("npm", "ci", "--ignore-scripts", *quiet, cwd=source)
    run("npm", "pack", "--pack-destination", folder, cwd=source)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", *quiet, *folder.glob("*.tgz"), cwd=folder)
    shutil.copy(Path(__file__).with_name("typescript_program.ts"), folder / "program.ts")
    options = ("--strict", "--module", "nodenext", "--target", "es2022")
    run(source / "node_modules/.bin/tsc", *options, "program.ts", cwd=folder)
    return folder


@pytest.fixture
async def arguments(stack, owner, space):
    return [stack.home.access().http_url, await new_key(owner, "owner", None), f"zoë/{space} %41"]


@needs_node
def test_the_typescript_client_in_node(program, arguments):
    script = f"""import {{ run }} from "./program.js";
                 console.log(JSON.stringify(await run(...{json.dumps(arguments)})))"""

    assert json.loads(run("node", "--input-type=module", "-e", script, cwd=program)) == EXPECTED


@needs_node
async def test_the_typescript_client_in_a_page_of_another_site(site, program, arguments):
    imports = {"imports": {"memlane-client": "./node_modules/memlane-client/dist/index.js"}}
    (program / "index.html").write_text(f'<script type="importmap">{json.dumps(imports)}</script>')

    def in_browser():
        with chromium() as browser:
            page = browser.new_page()
            page.goto(site[1])
            return page.evaluate("async a => (await import('./program.js')).run(...a)", arguments)

    assert await asyncio.to_thread(in_browser) == EXPECTED


def test_the_typescript_lock_names_no_registry():
    lock = json.loads((ROOT / "clients/typescript/package-lock.json").read_text())

    assert [name for name, entry in lock["packages"].items() if "resolved" in entry] == []


def test_the_python_client_is_small_and_works_alone(stack, space, tmp_path):
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "env/bin/python"
    run(uv, "build", "--no-build-isolation", ROOT / "clients/python", "-o", tmp_path, cwd=ROOT)
    run(uv, "venv", "--python", sys.executable, tmp_path / "env")
    [wheel] = tmp_path.glob("*-py3-none-any.whl")
    run(uv, "pip", "install", "--python", python, "-c", ROOT / "requirements/main.txt", wheel)
    size = sum(file.stat().st_size for file in (tmp_path / "env/lib").rglob("*"))
    script = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
        from memlane import SyncMemlane
        with SyncMemlane.connect() as memlane:
            memlane.for_user({space!r}).add("My key is ghp_{"aB3dE6gH9" * 4}.")
            print(memlane.for_user({space!r}).recall("key").hits[0].text)"""

    printed = run(python, "-c", script, cwd=tmp_path, env=stack.environment)

    assert printed == "My key is [redacted].\n"
    assert size < 40e6
