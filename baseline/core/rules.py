"""Validation rules. Each has an identifier, which ties it to the invalid graphs that test it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class RuleError(TypeError):
    """Something that the spec refuses."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)
        self.rule, self.message = rule, message

    def __str__(self) -> str:
        return f"{self.message} (rule {self.rule})"


_audit: ContextVar[dict[str, bool] | None] = ContextVar("audit", default=None)


def require(condition: object, rule: str, message: str | Callable[[], str]) -> None:
    """A message that every call would have to build is given as a function."""
    outcomes = _audit.get()
    if outcomes is not None:
        outcomes[rule] = outcomes.get(rule, True) and bool(condition)
    elif not condition:
        raise RuleError(rule, message if isinstance(message, str) else message())


@contextmanager
def audit() -> Iterator[dict[str, bool]]:
    """Record whether each rule held, and carry on past those that did not."""
    outcomes: dict[str, bool] = {}
    token = _audit.set(outcomes)
    try:
        yield outcomes
    finally:
        _audit.reset(token)
