"""The public Python signature and docstring of each operator, derived from its formula and the spec's table."""

import inspect
from collections.abc import Callable
from typing import Any

from ..ops import Operator

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


class _Source(str):
    """The source text of an annotation, which `inspect` prints without quotes."""

    def __repr__(self) -> str:
        return str(self)


def public_signature(operator: Operator, *, method: bool) -> inspect.Signature:
    """Return the signature of an operator's direct function or, with `method`, of its `GraphBuilder` method."""
    operand, result = ("Operand", "Operand") if method else ("ArrayLike", "NDArray[Any]")
    by_python_name = {parameter.python_name: parameter for parameter in operator.parameters.values()}
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)] if method else []
    for parameter in inspect.signature(operator.formula).parameters.values():
        text = inspect.formatannotation(parameter.annotation)
        text = text.replace("baseline.core.tensor.Tensor", operand).replace("collections.abc.", "")
        if parameter.name == "out_of_bounds":
            if method:  # for a graph, it is an option of compute()
                continue
            text = "Literal['raise', 'clamp']"
        elif (declared := by_python_name[parameter.name]).type == "MLOperandDataType":
            text = "DTypeLike"
        elif declared.choices:
            text = text.replace("str", f"Literal{list(declared.choices)}")
        if parameter.kind is _KEYWORD and parameter.default is parameter.empty:  # its default is in the traits
            text, parameter = f"{text} | None", parameter.replace(default=None)
        parameters.append(parameter.replace(annotation=_Source(text)))
    parameters.append(inspect.Parameter("label", _KEYWORD, default="", annotation=_Source("str")))
    returns = f"list[{result}]" if operator.returns_list else result
    return inspect.Signature(parameters, return_annotation=_Source(returns))


def public_doc(operator: Operator) -> str:
    """Return the operator's documentation, which is its formula's docstring."""
    return inspect.getdoc(operator.formula) or ""


def publish(function: Callable[..., Any], operator: Operator, *, method: bool) -> Callable[..., Any]:
    """Give `function` the operator's name, docstring and signature, and return it."""
    function.__name__ = operator.python_name
    function.__qualname__ = f"GraphBuilder.{operator.python_name}" if method else operator.python_name
    function.__module__ = "baseline"
    function.__doc__ = public_doc(operator)
    function.__signature__ = public_signature(operator, method=method)  # type: ignore[attr-defined]
    return function
