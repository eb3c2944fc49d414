"""The registry of converters: the functions that translate ONNX operators into WebNN nodes.

An operator without a converter is translated through its ONNX function body, if it has one.

A converter takes the emitter, then the node's inputs in order and its attributes by name, with the schema's defaults.
An attribute that it has no parameter for must have its default value. Two further parameters are given to those that
name them: `version`, the opset in which the operator was last defined, and `wanted`, whether each output is read.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from onnx import NodeProto

from .emitter import Emitter
from .reading import domain_of
from .values import Value

MICROSOFT = "com.microsoft"

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Converter:
    """A function that translates one ONNX operator, with the names of the parameters that it takes."""

    function: Callable[..., Any]
    parameters: frozenset[str]
    in_float32: bool

    def __call__(
        self, emit: Emitter, inputs: Sequence[Value | None], keywords: Mapping[str, Any]
    ) -> list[Value | None]:
        """Translate one node, and return its outputs."""
        narrow = inputs[0] if self.in_float32 and inputs[0] is not None and inputs[0].is_narrow else None
        if narrow:
            inputs = [value and emit.widened(value) for value in inputs]
        result = self.function(emit, *inputs, **{key: keywords[key] for key in self.parameters if key in keywords})
        if narrow:
            return [emit.cast(result, narrow.dtype)]
        return [result] if isinstance(result, Value) else list(result)


CONVERTERS: dict[tuple[str, str], Converter] = {}


def converter_of(node: NodeProto) -> Converter | None:
    """Return the converter of the node's operator, or None if there is none."""
    return CONVERTERS.get((domain_of(node), node.op_type))


def converts(
    *op_types: str, domain: str = "", in_float32: bool = False, passes_to: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Return a decorator that registers a function as the converter of these ONNX operators.

    With `in_float32`, 16-bit floats are cast to float32 and the result is cast back, so that intermediate steps
    neither overflow nor round coarsely. A converter that hands `**keywords` on to the function `passes_to` also
    takes the attributes that are the keyword-only parameters of that function.
    """

    def register(function: Function) -> Function:
        _, *own = inspect.signature(function).parameters
        passed_on = inspect.getfullargspec(passes_to).kwonlyargs if passes_to else []
        converter = Converter(function, frozenset(own + passed_on), in_float32)
        CONVERTERS.update({(domain, op_type): converter for op_type in op_types})
        return function

    return register


def converts_each(operators: Mapping[str, str], function: Callable[..., Any]) -> None:
    """Register `function` for each ONNX name in `operators`. Its first argument will be the matching WebNN name."""
    for op_type, operator in operators.items():
        converts(op_type)(partial(function, operator))
