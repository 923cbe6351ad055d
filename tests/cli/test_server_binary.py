"""The makers' release, against a local stand-in for their download site."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memlane import MemlaneError
from memlane_cli.stack import server_binary


def program(version):
    return f"#!/bin/sh\necho 'nats-server: v{version}'\n".encode()


def archive(name):
    packed, content = io.BytesIO(), program(server_binary.RELEASE)
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo(f"{name.removesuffix('.tar.gz')}/nats-server")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if name == "SHA256SUMS":
            stem = f"nats-server-v{server_binary.RELEASE}"
            names = [
                f"{stem}-{s}-{m}.tar.gz" for s in ("linux", "darwin") for m in ("amd64", "arm64")
            ]
            body = "".join(
                f"{hashlib.sha256(archive(n)).hexdigest()}  {n}\n" for n in names
            ).encode()
        else:
            body = archive(name) + self.server.damage
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def releases():
    with HTTPServer(("127.0.0.1", 0), Releases) as server:
        server.damage, server.url = b"", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_release_that_matches_its_checksum_is_unpacked(releases, tmp_path):
    assert server_binary.is_usable(server_binary.from_makers(tmp_path, releases.url))


def test_a_release_that_does_not_is_refused(releases, tmp_path):
    releases.damage = b"x"

    with pytest.raises(MemlaneError, match="checksum"):
        server_binary.from_makers(tmp_path, releases.url)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("version", "taken"), [("2.9.10", False), ("2.11.16", True)])
def test_a_server_on_path_is_taken_only_if_it_can_sync(tmp_path, monkeypatch, version, taken):
    server_binary.find()
    (on_path := tmp_path / "nats-server").write_bytes(program(version))
    on_path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    assert (server_binary.find() == on_path) == taken
