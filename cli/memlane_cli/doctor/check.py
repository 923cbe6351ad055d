"""The result of one check."""

from memlane_schemas.base import Model


class Check(Model):
    name: str
    ok: bool
    found: str
    advice: str
    """What to do about it. It is empty when all is well."""


def passed(name: str, found: str) -> Check:
    return Check(name=name, ok=True, found=found, advice="")


def failed(name: str, found: str, advice: str) -> Check:
    return Check(name=name, ok=False, found=found, advice=advice)
