"""Plain functions for which the grid may put in a quicker one that gives the same bytes."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import wraps
from types import MappingProxyType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Substitutes = Mapping[Callable[..., Any], Callable[..., Any]]

NONE: Substitutes = MappingProxyType({})
substitutes: ContextVar[Substitutes] = ContextVar("substitutes", default=NONE)


def substitutable(plain: Function) -> Function:
    @wraps(plain)
    def call(*arguments: Any) -> Any:
        return substitutes.get().get(call, plain)(*arguments)

    return cast(Function, call)


def plain_form(function: Function) -> Function:
    return cast(Function, function.__wrapped__)  # type: ignore[attr-defined]
