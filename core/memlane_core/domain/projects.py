"""Which names mean one project, and what a project sees."""

from functools import lru_cache

from memlane_schemas.unicode import normalize


@lru_cache(maxsize=4096)
def scope(project: str | None) -> str | None:
    """What projects are compared by. Folders, agents and people each spell a name their own way."""
    return project and " ".join(normalize("NFKC", normalize("NFKC", project).casefold()).split())


def in_scope(own: str | None, project: str | None) -> bool:
    """A project sees its own and what is global. With no project named, all is seen."""
    return project is None or scope(own) in (None, scope(project))
