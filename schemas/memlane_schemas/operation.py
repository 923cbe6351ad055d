"""The one declaration of an operation, from which every surface is derived."""

from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import Any, Generic, Literal, ParamSpec, Self, TypeVar, cast, overload

from memlane_schemas.base import Model, Request, Role

Fields = ParamSpec("Fields")
Asked = TypeVar("Asked", bound=Request)
Reply = TypeVar("Reply", bound=Model)
Worker = Literal["ingest", "recall", "consolidate", "scheduler", "assistant"]


class Caller:
    """Something that operations are attributes of. Its `call_with` carries them out."""


class BlockingCaller(Caller):
    """A caller whose `call_with` returns the reply, and not a coroutine."""


class Operation(Generic[Fields, Asked, Reply]):
    """On a class, a declaration named after its attribute; on a client, a typed method.

    `slow` operations report progress instead of timing out. `every_space` ones also accept
    `subjects.ALL` from the owner.
    """

    name: str

    def __init__(
        self,
        request: Callable[Fields, Asked],
        reply: type[Reply],
        summary: str,
        *,
        worker: Worker,
        owner_only: bool = False,
        slow: bool = False,
        every_space: bool = False,
    ) -> None:
        self.request = cast(type[Asked], request)
        self.reply = reply
        self.summary = self.__doc__ = summary
        self.worker = worker
        self.roles: tuple[Role, ...] = ("owner",) if owner_only else ("agent", "owner")
        self.slow = slow
        self.every_space = every_space

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @cached_property
    def _positional(self) -> list[str]:
        declared = self.request.model_fields
        return [name for name, field in declared.items() if field.kw_only is False]

    @overload
    def __get__(self, caller: None, owner: type) -> Self: ...

    @overload
    def __get__(self, caller: BlockingCaller, owner: type) -> Callable[Fields, Reply]: ...

    @overload
    def __get__(
        self, caller: Caller, owner: type
    ) -> Callable[Fields, Coroutine[Any, Any, Reply]]: ...

    def __get__(self, caller: Any, owner: type) -> Any:
        if caller is None:
            return self

        def method(*values: Any, **fields: Any) -> Any:
            names = self._positional
            if len(values) > len(names):
                raise TypeError(f"{self.name}() takes {len(names)} positional arguments")
            return caller.call_with(self, dict(zip(names, values, strict=False)) | fields)

        method.__doc__ = self.summary
        return method
