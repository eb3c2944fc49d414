"""Validation rules. Each rule has an identifier, which links its check to the invalid graphs that test it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class RuleError(TypeError):
    """The `TypeError` that is raised when a call or a graph breaks a validation rule of the spec.

    Attributes:
        rule: The rule's identifier, such as "conv2d.groups.divide-inputs".
        message: What is wrong, without the identifier.
    """

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)
        self.rule, self.message = rule, message

    def __str__(self) -> str:
        return f"{self.message} (rule {self.rule})"


_audit: ContextVar[dict[str, bool] | None] = ContextVar("audit", default=None)


def require(condition: object, rule: str, message: str | Callable[[], str]) -> None:
    """Raise `RuleError` unless `condition` holds. `message` may be a function, which is called only on failure."""
    outcomes = _audit.get()
    if outcomes is not None:
        outcomes[rule] = outcomes.get(rule, True) and bool(condition)
    elif not condition:
        raise RuleError(rule, message if isinstance(message, str) else message())


@contextmanager
def audit() -> Iterator[dict[str, bool]]:
    """Make `require` record, in the yielded dictionary, whether each rule held, instead of raising an error."""
    outcomes: dict[str, bool] = {}
    token = _audit.set(outcomes)
    try:
        yield outcomes
    finally:
        _audit.reset(token)
