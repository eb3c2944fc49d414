"""Each operator as a function of NumPy arrays. `direct.pyi` declares them for editors and type checkers."""

from collections.abc import Callable
from typing import Any

from ..core.data_types import Array
from ..core.rules import RuleError
from ..ops import OPERATORS, Operator
from .advice import with_advice
from .calls import read_call
from .program import evaluate_call
from .signatures import publish


def _function(operator: Operator) -> Callable[..., Any]:
    """Return the public function of an operator."""

    def call(*args: Any, **keywords: Any) -> Array | list[Array]:
        arguments, out_of_bounds = read_call(operator, args, keywords)
        try:
            results = evaluate_call(operator, arguments, out_of_bounds)
        except RuleError as error:
            raise with_advice(error, operator, arguments) from None
        return results if operator.returns_list else results[0]

    return publish(call, operator, method=False)


_FUNCTIONS = {operator.python_name: _function(operator) for operator in OPERATORS.values()}
globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
