"""Each operator as a method of the graph builder. `methods.pyi` declares them for editors and type checkers."""

from collections.abc import Callable
from typing import Any

from ..ops import OPERATORS, Operator
from .calls import bind
from .signatures import publish


class OperatorMethods:
    """The base class of `GraphBuilder` that holds one method for each operator."""


def _method(operator: Operator) -> Callable[..., Any]:
    """Return the builder's method for an operator."""

    def call(self: Any, *args: Any, **keywords: Any) -> Any:
        operands = self._add(operator, bind(operator, args, keywords))
        return operands if operator.returns_list else operands[0]

    return publish(call, operator, method=True)


for _operator in OPERATORS.values():
    setattr(OperatorMethods, _operator.python_name, _method(_operator))
