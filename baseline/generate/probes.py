"""Probes: advisory cases that reveal how an engine does its arithmetic, such as whether it sums in float16.

Required cases must allow the least accurate arithmetic that the spec permits. A probe has data on which a careful
engine is nearly exact, and a narrow tolerance of its own.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.expected import REQUANTIZING
from ..core.data_types import TYPES, Array, Shape
from ..fixtures.case import Case, Level
from ..fixtures.making import tracked_case
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops import OPERATORS
from .drafts import Draft, graph_case
from .quantization import packed_matrix
from .quantized.cases import layer_recipe, usual_scheme
from .quantized.converting import add_quantized_layer
from .sketch import Sketch

OVERFLOW, STALL, LONG_SUM, TF32 = "float16-overflow", "float16-stall", "long-sum", "tf32"
ROUNDED_ACTIVATIONS = "rounded-activations"

_REDUCTIONS = tuple(f"reduce{x}" for x in ("Sum", "Mean", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"))
_POOLS = ("averagePool2d", "l2Pool2d")
_PRODUCTS = ("matmul", "gemm", "conv2d", "convTranspose2d")
_NORMALIZATIONS = ("layerNormalization", "instanceNormalization")
_RECURRENT = ("gru", "gruCell", "lstm", "lstmCell")
_SUMMING = (*_REDUCTIONS, *_POOLS, *_PRODUCTS, *_NORMALIZATIONS, *_RECURRENT, "cumulativeSum", "softmax")
_HAVE_INTEGER_KERNELS = (
    *_PRODUCTS,
    *("add", "sub", "mul", "averagePool2d", "resample2d", "reduceMean", "reduceSum"),
    *("sigmoid", "tanh", "softmax", "leakyRelu", "prelu", "hardSwish"),
)
_WIDTH = 64  # of the image that holds the terms, for operators that take one


@dataclass(frozen=True, slots=True)
class _Sum:
    """The data of a probe that has a long sum."""

    terms: Array
    weight: float = 1
    copies: int = 1  # the number of rows and of columns in a product's result
    is_outer: bool = False  # whether a reduction is over the first axis instead of the last


def _filled(value: float, count: int, data_type: str) -> Array:
    return np.broadcast_to(np.array(value, data_type), (count,))


def _overflowing(operator: str) -> _Sum | None:
    """Return float16 terms whose partial sums overflow although the result fits. None if the operator has none."""
    if operator in ("reduceSum", *_PRODUCTS, *_RECURRENT):
        return _Sum(np.array([32768] * 64 + [-32768] * 64 + [1], np.float16))
    if operator in ("reduceMean", "reduceLogSum", "averagePool2d"):
        return _Sum(_filled(1024, 128, "float16"))
    if operator in ("reduceL2", "l2Pool2d"):
        return _Sum(_filled(128, 128, "float16"))
    if operator in _NORMALIZATIONS:
        return _Sum(np.array([128, -128] * 64, np.float16))
    return _Sum(_filled(0.5, 66560, "float16")) if operator == "reduceLogSumExp" else None


def _stalling(operator: str) -> _Sum:
    """Return terms that float32 adds exactly. A float16 sum is far off even in 32 lanes, and in one stops at 2,048."""
    count = 12288 if operator == "softmax" else 16384  # so that softmax's results are normal numbers
    return _Sum(_filled(179 / 256, count, "float16"), 2**-14 if operator in _RECURRENT else 1)


def _long(operator: str) -> _Sum | None:
    """Return float32 terms whose sum drifts by 1% if added one by one, and hardly at all if added pairwise."""
    if operator in ("softmax", "reduceLogSumExp"):  # equal terms would add up as ones, exactly
        return None
    count = 1 << (16 if operator in _RECURRENT else 20)
    return _Sum(_filled(0.1, count, "float32"), 8 / count if operator in _RECURRENT else 1)


def _finer_than_tf32(operator: str) -> _Sum | None:
    """Return factors that TF32 rounds to 1, in matrices large enough for an engine to use its matrix unit."""
    if operator not in (*_PRODUCTS, *_RECURRENT):
        return None
    return _Sum(_filled(1 + 2**-12, 32, "float32"), 2**-6 if operator in _RECURRENT else 1, copies=16)


# For each advisory reason: the function that gives an operator's terms, and the tolerance in ULP.
_SUM_PROBES: dict[str, tuple[Callable[[str], _Sum | None], int]] = {
    OVERFLOW: (_overflowing, 8),
    STALL: (_stalling, 8),
    LONG_SUM: (_long, 1024),
    TF32: (_finer_than_tf32, 128),
}


def probe_drafts(operator: str) -> Iterator[Draft]:
    """Yield a `Draft` for each of the operator's probes."""
    for reason, (data_of, ulps) in _SUM_PROBES.items():
        if operator in _SUMMING and (data := data_of(operator)):
            name = f"{operator} {data.terms.dtype} probe ({reason})"
            yield Draft(name, partial(_sum_case, operator, data, reason, ulps), is_fixed=True)
            # On an outer axis, a kernel cannot spread one sum over SIMD lanes.
            if operator in _REDUCTIONS and reason in (STALL, LONG_SUM):
                outer = partial(_sum_case, operator, replace(data, is_outer=True), reason, ulps)
                yield Draft(name.replace("probe", "probe outer-axis"), outer, is_fixed=True)
    for data_type in ("uint8", "int8") if operator in _HAVE_INTEGER_KERNELS else ():
        yield Draft(f"{operator} {data_type} probe ({REQUANTIZING})", partial(_requantizing_case, operator, data_type))
    if operator == "matmul":
        yield Draft(f"matmul float32 probe ({ROUNDED_ACTIVATIONS})", _four_bit_product_case)


def _sum_case(operator: str, data: _Sum, reason: str, ulps: int, name: str, seed: str) -> Case:
    """Return the probe in which the operator adds up these terms, and may be `ulps` off."""
    shape, others, options = _layout_of(operator, data)
    count, data_type = data.terms.size, data.terms.dtype
    x = data.terms.reshape(shape) if math.prod(shape) == count else np.broadcast_to(data.terms[0], shape)
    constants = {key: np.broadcast_to(np.array(value, data_type), size) for key, (value, size) in others.items()}
    arguments = {OPERATORS[operator].primary_input: "x", **{key: key for key in constants}, **options}
    nodes = [Node(operator, arguments, ("y", "cell")[: 2 if operator.startswith("lstm") else 1])]
    if operator == "cumulativeSum":  # only its last element is small enough to store
        nodes = [Node(operator, arguments, ("sums",))]
        nodes.append(Node("slice", {"input": "sums", "starts": [0, count - 1], "sizes": [1, 1]}, ("y",)))
    graph = CaseGraph({"x": x, **constants}, frozenset(constants), nodes, nodes[-1].outputs)
    return graph_case(name, graph, ["probe"], reason, Tolerance("ULP", ulps))


def _layout_of(operator: str, data: _Sum) -> tuple[Shape, dict[str, tuple[float, Shape]], dict[str, Any]]:
    """Return the input's shape, the fill value and shape of each constant, and the call's other arguments."""
    count, copies, weight = data.terms.size, data.copies, data.weight
    image = (1, 1, count // _WIDTH, _WIDTH)
    if operator in _RECURRENT:
        return _recurrent_layout(operator, data)
    if operator in ("matmul", "gemm"):
        return (copies, count), {"b": (weight, (count, copies))}, {}
    if operator in _PRODUCTS:
        channels = (copies, count) if operator == "conv2d" else (count, copies)
        return (1, count, 1, copies), {"filter": (weight, (*channels, 1, 1))}, {}
    if operator in _NORMALIZATIONS:  # the bias keeps the result from zero, where a ULP means nothing
        bias_shape = image[1:] if operator == "layerNormalization" else (1,)
        return image, {"bias": (3, bias_shape)}, {"epsilon": 0.001}
    if data.is_outer:
        return (count // 4, 3), {}, {"axes": [0]}
    if operator in _POOLS:
        return image, {}, {}
    return (1, count), {}, {"axes": [1]} if operator in _REDUCTIONS else {"axis": 1}


def _recurrent_layout(operator: str, data: _Sum) -> tuple[Shape, dict[str, tuple[float, Shape]], dict[str, Any]]:
    """Return what `_layout_of` does, for one step of a GRU or LSTM in which every gate gets the sum."""
    record, size = OPERATORS[operator], data.copies
    leading = (1,) if record.traits.sequential_steps else ()
    rows = len(record.parameters["layout"].default) * size
    constants: dict[str, tuple[float, Shape]] = {
        "weight": (data.weight, (*leading, rows, data.terms.size)),
        "recurrentWeight": (0, (*leading, rows, size)),
        **dict.fromkeys(record.traits.states, (0, (*leading, size, size))),
    }
    return (*leading, size, data.terms.size), constants, {**({"steps": 1} if leading else {}), "hiddenSize": size}


def _requantizing_case(operator: str, data_type: str, name: str, seed: str) -> Case:
    """Return a quantized layer that must give the nearest integer, except close to a tie."""
    sketch = Sketch(seed, chained=True)
    # Optimizers treat a zero point of 0 differently from others, so each kind gets one of the two data types.
    zero_points = "zero" if TYPES[data_type].is_signed else "usual"
    scheme = replace(usual_scheme(operator, data_type), zero_points=zero_points)
    add_quantized_layer(sketch, layer_recipe(operator), scheme)
    last = sketch.nodes[-1]
    steps = sketch.values[last["input"]].astype(np.float64) / sketch.values[last["scale"]]
    near_a_tie = np.abs(steps % 1 - 0.5) < 0.2
    expected = {output: Expected(sketch.values[output], near_a_tie.astype(np.float64)) for output in last.outputs}
    return Case(
        name, sketch.graph(last.outputs), expected, level=Level.ADVISORY, tags=("probe",), advisory=REQUANTIZING
    )


def _four_bit_product_case(name: str, seed: str) -> Case:
    """Return a product with 4-bit weights, which shows whether the engine also rounds the activations."""
    sketch = Sketch(seed, chained=True)
    x = sketch.source("x", sketch.random_array("float32", (2, 32)))
    y = sketch.call("matmul", a=x, b=packed_matrix(sketch, "float32", "int4", (32, 4), (2, 4)))
    return tracked_case(name, sketch.graph([y]), sketch.tracker, ROUNDED_ACTIVATIONS, ["probe"])
