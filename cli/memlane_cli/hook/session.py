"""What the hook keeps between its runs in one session: counters and ids, never text."""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from hashlib import blake2b

from memlane.home import Home

_KEPT_SECONDS = 30 * 86_400


class Session:
    def __init__(self, home: Home, space: str, thread: str) -> None:
        name = blake2b(f"{space} {thread}".encode(), digest_size=12).hexdigest()
        self._home = home
        self._file = home.run / "hook" / f"{name}.json"
        kept = {}
        with suppress(OSError, ValueError):
            kept = json.loads(self._file.read_bytes())
        self.seen: Counter[str] = Counter(kept.get("seen"))
        self.prompts: int = kept.get("prompts", 0)
        self.saved: int | None = kept.get("saved")
        self.asked_at: str | None = kept.get("asked_at")
        self.compacted: bool = kept.get("compacted", False)

    def save(self) -> None:
        for folder in (self._home.path, self._home.run, self._file.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        draft = self._file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(kept))
        draft.replace(self._file)

    def clear_old(self) -> None:
        for file in self._file.parent.glob("*"):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()
