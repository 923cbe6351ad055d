"""Which names mean one project, and what a project sees."""

from functools import lru_cache

from memlane_schemas.unicode import normalize

SEPARATOR = " | "
"""Stands between the names of a request that reads several projects."""


@lru_cache(maxsize=4096)
def scope(project: str | None) -> str | None:
    """Return the form in which names are compared, since everyone spells them differently."""
    return project and " ".join(normalize("NFKC", normalize("NFKC", project).casefold()).split())


def short_name(project: str) -> str:
    """Return `shop` for the repository `shop@github.com/acme`, and any other name as it is."""
    name, _, place = project.partition("@")
    return name if "/" in place else project


@lru_cache(maxsize=4096)
def in_scope(own: str | None, project: str | None) -> bool:
    """Tell whether a request for `project` sees what is filed under `own`.

    Every request sees what is global, and one with no project sees everything. `shop@PLACE` also
    sees `shop`, and `shop` alone sees every `shop@PLACE`.
    """
    if project is None or (filed := scope(own)) is None:
        return True
    asked = scope(project) or ""
    names = asked.split(SEPARATOR)
    return asked in (filed, short_name(filed)) or filed in (*names, *map(short_name, names))
