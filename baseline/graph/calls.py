"""Reading the arguments of a Python call of an operator."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.data_types import data_type_of
from ..core.rules import RuleError
from ..core.tensor import Tensor
from ..ops import Operator
from ..ops.registry import check_dimensions
from .advice import check_binding
from .arrays import as_array, data_type_name, has_own_type, holds_floats
from .program import check_out_of_bounds


def bind(operator: Operator, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return a Python call's arguments under the spec's names, leaving out options that are None."""
    if len(args) != len(operator.positional) or not keywords.keys() <= operator.option_names:
        check_binding(operator, args, keywords)
    given = {each.python_name: value for each, value in zip(operator.positional, args)} | dict(keywords)
    return {
        name: data_type_name(value) if parameter.type == "MLOperandDataType" else value
        for name, parameter in operator.parameters.items()
        if (value := given.get(parameter.python_name)) is not None or not parameter.is_option
    }


def _precedence(value: Any) -> int:
    """Return a sort key for operands that must share a data type. The first one decides that type.

    Arrays come first, then lists with floats, then lists of integers.
    """
    return 0 if has_own_type(value) else 1 if holds_floats(value) else 2


def _tensors(operator: Operator, arguments: dict[str, Any], default_float: str) -> dict[str, Any]:
    """Convert a call's operands to tensors. A list takes the data type of an operand that it has to match."""
    tensors: dict[str, Any] = {}
    group_types: dict[str, str] = {}

    def convert(parameter: str, name: str, value: Any) -> Tensor:
        limits = operator.limits[parameter]
        group = limits.data_type_of or parameter
        matched = group in group_types
        array = as_array(name, value, [group_types[group]] if matched else limits.data_types, matched=matched)
        if not matched and not has_own_type(value) and array.dtype == "float64" != default_float:
            array = as_array(name, value, [default_float])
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


def read_call(
    operator: Operator, args: Sequence[Any], keywords: Mapping[str, Any], default_float: str = "float64"
) -> tuple[dict[str, Any], str]:
    """Return the arguments of a direct call by the spec's names, with tensors as operands, and its `out_of_bounds`.

    `default_float` is the type of a list of floats that has no array to match.
    """
    keywords = dict(keywords)
    out_of_bounds = keywords.pop("out_of_bounds", "raise") if operator.takes_indices else "raise"
    arguments = bind(operator, args, keywords)
    check_out_of_bounds(out_of_bounds)
    try:
        return arguments | _tensors(operator, arguments, default_float), out_of_bounds
    except RuleError as error:
        raise operator.named(error, arguments) from None
