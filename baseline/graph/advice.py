"""Advice for a Python call of an operator that is written as in NumPy, PyTorch, ONNX or JavaScript."""

import difflib
import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.data_types import Shape
from ..core.rules import RuleError
from ..ops import Operator
from ..ops.signature import Parameter, snake_case
from ..support.errors import brief, suggestion
from .arrays import data_type_name
from .operand import Operand

# For each of our parameters, what other libraries call it.
_SYNONYMS = {
    "axis": "axes dim dimension",
    "axes": "axis dim dims",
    "permutation": "axes dims perm",
    "keep_dimensions": "keepdim keepdims keep_dims",
    "min_value": "min a_min",
    "max_value": "max a_max",
    "epsilon": "eps",
    "alpha": "negative_slope",
    "scale": "weight gamma",
    "bias": "beta",
    "filter": "weight kernel",
    "padding": "pad pads",
    "window_dimensions": "kernel_size kernel_shape ksize",
    "output_shape_rounding": "ceil_mode rounding_type",
    "layout": "data_format input_layout",
    "input_layout": "data_format layout",
    "data_type": "dtype to type",
    "output_data_type": "dtype",
    "new_shape": "shape",
    "repetitions": "reps repeats",
    "value": "constant_values",
    "diagonal": "k",
    "a_transpose": "trans_a transpose_a",
    "b_transpose": "trans_b transpose_b",
    "label": "name",
}
_AXIS_PARAMETERS = ("axis", "axes", "permutation")
_HEIGHT_AND_WIDTH = ("strides", "dilations", "windowDimensions", "outputPadding", "outputSizes", "scales", "cropSize")
_MAX_OPTIONS_TO_GUESS = 2  # with more, other libraries order them differently


def check_binding(operator: Operator, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    """Raise TypeError, with what to write instead, if a call's arguments do not fit the operator's signature."""
    by_name = {parameter.python_name: parameter for parameter in operator.parameters.values()}
    positional = [parameter.python_name for parameter in operator.positional]
    if extra := args[len(positional) :]:
        problem = f"options must be given by keyword{_keywords_for(extra, by_name)}"
    elif "out_of_bounds" in keywords and operator.takes_indices:
        problem = "in a graph, out_of_bounds is an option of compute()"
    elif unknown := [key for key in keywords if key not in by_name]:
        written = [_keyword_for(key, keywords[key], by_name) for key in unknown]
        problem = f"there is no keyword {' or '.join(map(brief, unknown))}{_write(list(filter(None, written)))}"
    elif repeated := [name for name in positional[: len(args)] if name in keywords]:
        problem = f"{repeated[0]} is given twice"
    elif missing := [name for name in positional[len(args) :] if name not in keywords]:
        problem = f"{missing[0]} is missing"
    else:
        return
    names = ", ".join([*positional, "*", *(name for name in by_name if name not in (*positional, "label")), "label"])
    raise TypeError(f"{operator.name}: {problem} (the signature is {operator.python_name}({names}))")


def _write(assignments: Sequence[str]) -> str:
    """Return "; write a=1, b=2", or "" if there is nothing to write or one of the assignments is empty."""
    return f"; write {', '.join(assignments)}" if assignments and all(assignments) else ""


def _keywords_for(extra: Sequence[Any], by_name: Mapping[str, Parameter]) -> str:
    """Return "; write ..." with keywords for surplus positional arguments, or "" if their meaning is unclear."""
    if isinstance(extra[0], Mapping):  # as in JavaScript
        return _write([_keyword_for(str(key), value, by_name) for key, value in extra[0].items()])
    options = [each for each in by_name.values() if each.is_option and each.name != "label"]
    if any(each.is_operand for each in options):
        are_tensors = all(isinstance(value, Operand) or getattr(value, "ndim", 0) for value in extra)
        options = [each for each in options if each.is_operand and are_tensors]
    is_clear = len(extra) <= len(options) <= _MAX_OPTIONS_TO_GUESS
    return _write(list(map(_assignment, options, extra))) if is_clear else ""


def _keyword_for(key: str, value: Any, by_name: Mapping[str, Parameter]) -> str:
    """Return "name=value" for the parameter that a keyword probably means, or "" if none is close."""
    key = snake_case(key)
    names = [name for name in by_name if key == name or key in _SYNONYMS.get(name, "").split()]
    names = names or difflib.get_close_matches(key[:100], by_name, n=1, cutoff=0.75)
    return _assignment(by_name[names[0]], value) if names else ""


def _assignment(parameter: Parameter, value: Any) -> str:
    """Return "name=value" as Python source. A value that the parameter would not take is shown as "..."."""
    value = data_type_name(value) if parameter.type == "MLOperandDataType" else _in_expected_form(parameter, value)
    return f"{parameter.python_name}={brief(value) if _accepts(parameter, value) else '...'}"


def _accepts(parameter: Parameter, value: Any) -> bool:
    """Return whether a value has the right type for a parameter that is not an operand."""
    try:
        parameter.convert(value)
    except RuleError:
        return False
    return not parameter.is_operand


def _in_expected_form(parameter: Parameter, value: Any, shape: Shape | None = None) -> Any:
    """Rewrite shorthands of other libraries: one number for a list, negative axes, and -1 in a shape.

    `shape` is that of the call's input, if it is known.
    """
    is_list = parameter.type.startswith("sequence<")
    items = list(value) if isinstance(value, list | tuple) else [value]
    if not all(type(item) in (int, float) for item in items):
        return value
    if parameter.name in _AXIS_PARAMETERS and shape:
        items = [item + len(shape) if item < 0 else item for item in items]
    elif parameter.name == "newShape" and shape is not None and items.count(-1) == 1 and 0 not in items:
        size, remainder = divmod(math.prod(shape), -math.prod(items))
        items = [size if item == -1 and not remainder else item for item in items]
    elif parameter.name == "padding" and len(items) <= 2:  # top, bottom, left and right
        items = [item for item in items for _ in range(4 // len(items))]
    elif parameter.name in _HEIGHT_AND_WIDTH and len(items) == 1:
        items *= 2
    return items if is_list or len(items) != 1 else items[0]


def with_advice(error: RuleError, operator: Operator, arguments: Mapping[str, Any]) -> RuleError:
    """Return the error of a call, followed by the value to write if that is clear. Operands must have a `shape`."""
    parameter = operator.parameters.get(error.rule.split(".")[1])
    if parameter is None or parameter.is_operand or not error.rule.endswith((".value", ".length")):
        return error
    value, primary = arguments.get(parameter.name), arguments[operator.primary_input]
    if isinstance(value, str):  # a data type with a similar name is no substitute
        choices = () if parameter.type == "MLOperandDataType" else parameter.choices
        return RuleError(error.rule, error.message + suggestion(value, choices))
    shape = (primary[0] if isinstance(primary, list | tuple) else primary).shape
    mended = _in_expected_form(parameter, value, shape)
    try:
        operator.define({**arguments, parameter.name: mended})
    except RuleError:
        return error
    return RuleError(error.rule, f"{error.message}; write {parameter.python_name}={mended}")
