"""Takes the limits of requests off the types that the log shares with them.

A limit may differ in another release, and a check may depend on the host. Neither may make a
stored event unreadable.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from annotated_types import MaxLen
from pydantic import StringConstraints
from pydantic.fields import FieldInfo

Check = TypeVar("Check", bound=Callable[..., Any])
_REQUEST_CHECKS: list[object] = []


def request_only(check: Check) -> Check:
    """Mark a field's validator as one that does not apply to stored events."""
    _REQUEST_CHECKS.append(check)
    return check


def relaxed_constraints(constraints: Iterable[Any]) -> list[Any]:
    kept = []
    for each in constraints:
        if isinstance(each, FieldInfo) and each.metadata:
            kept += relaxed_constraints(each.metadata)
        elif isinstance(each, StringConstraints):
            kept.append(replace(each, max_length=None))
        elif not isinstance(each, MaxLen) and getattr(each, "func", None) not in _REQUEST_CHECKS:
            kept.append(each)
    return kept


def relaxed_type(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, kept = relaxed_type(arguments[0]), relaxed_constraints(arguments[1:])
        return Annotated[(inner, *kept)] if kept else inner
    if origin in (Union, UnionType):
        return functools.reduce(operator.or_, map(relaxed_type, arguments))
    return origin[tuple(map(relaxed_type, arguments))] if origin in (tuple, dict) else annotation
