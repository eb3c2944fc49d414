"""Each operator as a function of NumPy arrays. `direct.pyi` declares them for editors and type checkers."""

from collections.abc import Callable
from typing import Any

from ..core.data_types import Array, data_type_of
from ..core.rules import RuleError
from ..core.tensor import Tensor
from ..ops import OPERATORS, Operator
from ..ops.registry import check_dimensions
from .arrays import as_array, has_own_type, holds_floats
from .program import check_out_of_bounds, evaluate_call
from .signatures import bind, publish


def _precedence(value: Any) -> int:
    """Return a sort key for operands that must share a data type. The first one decides that type.

    Arrays come first, then lists with floats, then lists of integers.
    """
    return 0 if has_own_type(value) else 1 if holds_floats(value) else 2


def _tensors(operator: Operator, arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert a call's operands to tensors. A list takes the data type of an operand that it has to match."""
    tensors: dict[str, Any] = {}
    group_types: dict[str, str] = {}

    def convert(parameter: str, name: str, value: Any) -> Tensor:
        limits = operator.limits[parameter]
        group = limits.data_type_of or parameter
        matched = group in group_types
        array = as_array(name, value, [group_types[group]] if matched else limits.data_types, matched=matched)
        check_dimensions(name, array.shape, may_be_empty=parameter in operator.traits.may_be_empty)
        group_types.setdefault(group, data_type_of(array))
        return Tensor.of(array)

    given = [name for name in operator.operands if name in arguments]
    for name in sorted(given, key=lambda name: _precedence(arguments[name])):
        value = arguments[name]
        if operator.parameters[name].type == "MLOperand":
            tensors[name] = convert(name, name, value)
        elif isinstance(value, list | tuple):
            order = sorted(range(len(value)), key=lambda i: _precedence(value[i]))
            converted = {i: convert(name, f"{name}[{i}]", value[i]) for i in order}
            tensors[name] = [converted[i] for i in range(len(value))]
        else:
            raise RuleError(f"{name}.value", f"{name} must be a list of arrays, not {type(value).__name__}")
    return tensors


def _function(operator: Operator) -> Callable[..., Any]:
    """Return the public function of an operator."""

    def call(*args: Any, **keywords: Any) -> Array | list[Array]:
        arguments = bind(operator, call.__signature__, args, keywords)  # type: ignore[attr-defined]
        out_of_bounds = keywords.get("out_of_bounds", "raise")
        check_out_of_bounds(out_of_bounds)
        try:
            arguments |= _tensors(operator, arguments)
        except RuleError as error:
            raise operator.named(error, arguments) from None
        results = evaluate_call(operator, arguments, out_of_bounds)
        return results if operator.returns_list else results[0]

    return publish(call, operator, method=False)


_FUNCTIONS = {operator.python_name: _function(operator) for operator in OPERATORS.values()}
globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
