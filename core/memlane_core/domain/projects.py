"""Which names mean one project, and what a project sees."""

from functools import lru_cache

from memlane_schemas.unicode import normalize


@lru_cache(maxsize=4096)
def scope(project: str | None) -> str | None:
    """Return the form in which project names are compared, since everyone
    spells them differently.
    """
    return project and " ".join(normalize("NFKC", normalize("NFKC", project).casefold()).split())


def in_scope(own: str | None, project: str | None) -> bool:
    """Tell whether a project sees this scope: its own, or the global one.

    With no project, all are seen.
    """
    return project is None or scope(own) in (None, scope(project))
