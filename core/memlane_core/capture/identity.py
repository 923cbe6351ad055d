"""Makes the ids that the hook and the transcript importers share, so a turn is
never stored twice.
"""

from collections import Counter
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from memlane import marker
from memlane.redaction import redact

Agent = Literal["claude-code", "codex"]


def thread_of(agent: Agent, session_id: str) -> str:
    return f"{agent}:{session_id}"


def turn_text(text: str) -> str:
    return redact(marker.strip(text)).strip()


def turn_id(role: str, text: str, seen: Counter[str]) -> str:
    """Make a turn's id from its words, since a hook is not told a message's id.

    `text` comes from `turn_text`. `seen` belongs to the thread, and is updated to number repeats.
    """
    words = "".join(text.split()).encode(errors="replace")
    name = f"{role}-{blake2b(words, digest_size=8).hexdigest()}"
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}-{seen[name]}"


def project_of(directory: str) -> str | None:
    """Return the name of the repository that holds a folder, or else the folder's own name.

    The home folder is no project.
    """
    start, home = Path(directory), Path.home()
    for folder in (start, *start.parents):
        if folder == home:
            break
        try:
            pointer = (folder / ".git").read_text(errors="replace")
        except IsADirectoryError:
            return folder.name or None
        except (OSError, ValueError):
            continue
        # A worktree belongs to the project that it was made from.
        main, is_worktree, _ = pointer.partition("/.git/worktrees/")
        return Path(main).name if is_worktree else folder.name
    return None if start == home else start.name or None
