"""Finds a nats-server on PATH, or else fetches Debian's build or the makers' release."""

import hashlib
import io
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from memlane.errors import MemlaneError
from memlane_cli.render.output import note
from memlane_core.log import OLDEST_SERVER

# compose.yaml names the same version. Before raising it, run the tests with that server on PATH.
RELEASE = "2.15.1"
RELEASES = "https://github.com/nats-io/nats-server/releases/download"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def _output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True, timeout=300
    ).stdout


def is_usable(binary: str | Path) -> bool:
    try:
        version = re.search(r"v(\d+)\.(\d+)\.(\d+)", _output(binary, "--version"))
    except (OSError, subprocess.SubprocessError):
        return False
    return version is not None and tuple(map(int, version.groups())) >= OLDEST_SERVER


def _debian_source() -> str | None:
    """Return an apt source on this machine's mirror that has a server that is new enough."""
    try:
        system = platform.freedesktop_os_release()
    except OSError:
        return None
    if system.get("ID") != "debian" or not shutil.which("apt-get"):
        return None
    own = system.get("VERSION_CODENAME")
    suite = "trixie" if own in ("bullseye", "bookworm") else own
    targets = _output(
        "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"
    )
    mirrors = [line.split()[0] for line in targets.splitlines() if line.endswith(f" {own}")]
    mirror = min(mirrors, key=lambda uri: not uri.endswith("/debian/"), default=None)
    return mirror and f"deb [signed-by={_KEYRING}] {mirror} {suite} main\n"


def from_debian(folder: Path) -> Path | None:
    """Download the package with separate apt state.

    Signatures are checked, and nothing needs root.
    """
    if (source := _debian_source()) is None:
        return None
    for part in ("lists/partial", "cache/archives/partial", "parts"):
        (folder / part).mkdir(parents=True)
    (folder / "sources.list").write_text(source)
    options = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "parts",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": folder / "cache",
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", *(f"--option={name}={value}" for name, value in options.items())]
    _output(*apt, "update", folder=folder)
    _output(*apt, "download", "nats-server", folder=folder)
    _output("dpkg", "--extract", next(folder.glob("*.deb")), folder / "unpacked")
    return next((folder / "unpacked").glob("usr/*bin/nats-server"), None)


def from_makers(folder: Path, releases: str = RELEASES) -> Path:
    # Unlike urllib it brings root certificates, which python.org's build for macOS lacks.
    import httpx

    machine = _ARCHITECTURES.get(platform.machine(), platform.machine())
    name = f"nats-server-v{RELEASE}-{platform.system().lower()}-{machine}"

    def fetch(file: str) -> bytes:
        try:
            reply = httpx.get(f"{releases}/v{RELEASE}/{file}", timeout=60, follow_redirects=True)
            return reply.raise_for_status().content
        except httpx.HTTPError as error:
            cause = str(error).partition("\n")[0]
            raise MemlaneError(
                f"Cannot download nats-server ({cause}). Put version 2.10.23 or newer on PATH, "
                "for example with `brew install nats-server`."
            ) from error

    sums, archive = fetch("SHA256SUMS").decode(), fetch(f"{name}.tar.gz")
    expected = [hashlib.sha256(archive).hexdigest(), f"{name}.tar.gz"]
    if expected not in (line.split() for line in sums.splitlines()):
        raise MemlaneError(f"{name}.tar.gz does not match its published checksum.")
    with tarfile.open(fileobj=io.BytesIO(archive)) as unpacked:
        member = unpacked.extractfile(f"{name}/nats-server")
        assert member
        (binary := folder / "nats-server").write_bytes(member.read())
    binary.chmod(0o755)
    return binary


def find() -> Path:
    if (on_path := shutil.which("nats-server")) and is_usable(on_path):
        return Path(on_path)
    cache = platformdirs.user_cache_path("memlane", ensure_exists=True)
    cached = cache / "nats-server"
    with FileLock(cache / "nats-server.lock"):
        if not is_usable(cached):
            note(f"Fetching nats-server into {cache} ...")
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                binary = None
                with suppress(subprocess.SubprocessError):
                    binary = from_debian(Path(folder))
                if binary is None or not is_usable(binary):
                    binary = from_makers(Path(folder))
                binary.replace(cached)
    return cached
