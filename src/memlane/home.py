"""The folder that holds all state, and the ports and credentials of its own server."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import platformdirs

from memlane.errors import Unavailable

NOT_RUNNING = "Memlane is not running. Start it with `memlane up --detach`."


@dataclass(frozen=True)
class Access:
    """The ports and passwords that a home picks at its first start, and then keeps."""

    nats_port: int
    http_port: int
    passwords: dict[str, str] = field(repr=False)

    def nats_url(self, user: str = "owner") -> str:
        return f"nats://{user}:{self.passwords[user]}@127.0.0.1:{self.nats_port}"

    @property
    def http_url(self) -> str:
        return f"http://127.0.0.1:{self.http_port}"


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.log = self.path / "log"
        self.projections = self.path / "projections"
        self.run = self.path / "run"
        self.settings_file = self.path / "settings.env"
        self.access_file = self.path / "access.json"

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("MEMLANE_HOME") or platformdirs.user_data_dir("memlane")))

    def create(self) -> None:
        for folder in (self.path, self.log, self.projections, self.run):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def access(self) -> Access:
        try:
            return Access(**json.loads(self.access_file.read_bytes()))
        except FileNotFoundError:
            raise Unavailable(NOT_RUNNING) from None

    def keep(self, access: Access) -> None:
        write_private(self.access_file, json.dumps(asdict(access), indent=2))


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
