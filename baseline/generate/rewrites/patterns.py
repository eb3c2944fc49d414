"""The steps and wiring that each released name of a rewrite pattern stands for, in the order of the stored cases."""

import math
from collections.abc import Callable
from functools import partial
from itertools import permutations, product
from typing import Any

from ...core.data_types import FLOAT_TYPES
from ...ops.traits import FOUR_BIT
from ..draw import is_image_operator
from ..expressions import Value
from ..families import SETTINGS, convolution
from ..graphs.near_misses import near_miss
from ..graphs.steps import IDLE, STEPS, Step, drawn, with_number
from ..graphs.wirings import in_a_row
from ..quantization import Quantization
from . import subgraphs
from .registry import pattern
from .steps import (
    acting,
    call,
    converted,
    layer,
    padded_image,
    padded_row,
    permuted,
    subgraph,
    times_square,
    with_constant,
    with_negative,
)

_BOX, _CUBE, _IMAGE = (2, 3, 4), (3, 3, 3), (1, 2, 4, 3)
_WITH_INTEGERS = ("float32", "int32")
_ARITHMETIC = ("add", "sub", "mul", "div")
_NO_OPS = {step.operator: step for step in IDLE}
_quantized, _dequantized = partial(converted, Quantization.quantize), partial(converted, Quantization.dequantize)


def _only(add: Callable[..., Value]) -> Callable[..., list[Step]]:
    """Return a pattern's steps, if a function adds all of its nodes."""
    return lambda *variant: [subgraph(add, *variant)]


def _each(step: Callable[[str], Step]) -> Callable[..., list[Step]]:
    """Return a pattern's steps, if each word of its variant stands for one."""
    return lambda *variant: list(map(step, variant))


def _steps(*names: str) -> list[Step]:
    """Return the settings with these names. Any other name is an operator without options."""
    return [STEPS.get(name) or call(name) for name in names if name not in ("none", "nothing")]


# Nodes that cancel each other, or only seem to.


def _two_transposes(second: str, between: str = "nothing") -> list[Step]:
    middle = {"softmax": call("softmax", axis=0), "reduceSum": call("reduceSum", axes=[0], keepDimensions=True)}
    middle["add"] = with_constant("add", "last")
    last = permuted({"inverse": "back", "same": "rotated", "other": "matrix"}[second])
    return [permuted("rotated"), *([middle[between]] if between in middle else _steps(between)), last]


def _requantized(data_type: str, then: str) -> list[Step]:
    zero = 9 if data_type == "int8" else 131
    if then == "other":
        return [_quantized(0.5, zero, data_type), _dequantized(0.25, zero - 4, data_type)]
    again = [_quantized(0.37, zero + 20, data_type)]
    after = {"same": [], "again": again, "relu": [STEPS["relu"], *again]}[then]
    return [converted(Quantization.round_trip, 0.5, zero, data_type), *after]


def _padded_and_cut(first: str, alignment: str) -> list[Step]:
    """Return a pad and a slice that restore the shape. They restore the values only if the padding is what is cut."""
    start, fewer = int(alignment == "aligned"), 2 if first == "pad" else 1
    cut = call("slice", lambda x: x.part(x.rank - 1, start, x.shape[-1] - fewer))
    return [padded_row(1, 1, value=0.5), cut] if first == "pad" else [cut, padded_row(1, 0)]


_NEARLY_INVERSE = {
    "square-root": [call("mul", lambda x: {"b": x}), call("sqrt")],
    "exp-log": _steps("exp", "log"),
    "neg-relu": _steps("neg", "relu"),
    "neg-max": [STEPS["neg"], call("reduceMax")],
}
_TURNED = [call("reshape", lambda x: {"newShape": list(x.shape[::-1])}), STEPS["transpose:default"]]
_SHAPE_RESTORED = {"reshape": _TURNED, "transpose": _TURNED[::-1]}
_TRUTH_KEPT = {  # these look like an identity, but turn every non-zero input into 1
    "logicalNot": _steps("logicalNot", "logicalNot"),
    **{name: [call(name, lambda x: {"b": x}), call("identity")] for name in ("logicalAnd", "logicalOr")},
    "cast": [with_constant("logicalAnd"), call("cast", dataType="float32")],
}
_TRUTH_READERS = ("logicalNot", "logicalAnd", "logicalOr", "logicalXor", "where")

for _source, _values, _chains in (
    ("float32", "large", ["float16 float32", "int32 float32", "int8 float32", "float16 int32", "int64 float16"]),
    ("float16", "large", ["int32 float16", "float32 float16", "int8 float32"]),
    ("int32", "wide", ["int8 int32", "uint8 int32", "uint8 float32", "int64 int32", "uint32 int64", "float32 int32"]),
    ("int64", "wide", ["int32 int64"]),
    ("int8", "ordinary", ["uint8 int32", "uint32 float32"]),
):
    _casts = [tuple(chain.split()) for chain in _chains]
    pattern("casts", "cast", _BOX, _each(lambda x: call("cast", dataType=x)), _casts, [_source], values=_values)
_BETWEEN = ("nothing", "relu", "softmax", "reduceSum", "add")
pattern("two-transposes", "transpose", _BOX, _two_transposes, product(("inverse", "same", "other"), _BETWEEN))
pattern("two-transposes-of-a-cube", "transpose", _CUBE, _two_transposes, ["same", "other"])
pattern("reshaped", "reshape", _BOX, _only(subgraphs.reshaped), ["back", "around", "twice", "size-one"])
pattern(
    "transposed-product",
    "matmul",
    (2, 2, 3, 3),
    lambda how, side: [permuted(how), drawn("matmul", swap=side == "b")],
    product(("matrix", "batch", "both", "rotated"), "ab"),
)
_QUANTIZED = product(("int8", "uint8"), ("same", "other", "again", "relu"))
pattern("quantized", "quantizeLinear", _BOX, _requantized, _QUANTIZED, FLOAT_TYPES, values="large")
pattern("two-constants", "mul", _BOX, _each(with_constant), product(_ARITHMETIC, repeat=2), _WITH_INTEGERS)
pattern(
    "neutral-that-broadcasts",
    "add",
    _BOX,
    lambda name, value: [with_number(name, "b", value, "larger")],
    [("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("pow", 1), ("mul", 0)],
    wiring="then-neg",
)
pattern("nearly-inverse", "abs", _BOX, _NEARLY_INVERSE.__getitem__, _NEARLY_INVERSE)
pattern("split-and-rejoined", "split", (4, 6), _only(subgraphs.split_and_rejoined), [0, 1])
pattern("negated-condition", "where", _BOX, _only(subgraphs.negated_condition), ["greater", "equal"])
pattern("shape-restored", "reshape", (2, 6), _SHAPE_RESTORED.__getitem__, _SHAPE_RESTORED)
pattern("padded-and-cut", "slice", (3, 4), _padded_and_cut, product(("pad", "slice"), ("shifted", "aligned")))
_INVERSES = [("div", "mul"), ("mul", "div"), ("max", "min"), ("sub", "add")]
pattern("undone", "div", (3, 4), _only(subgraphs.undone), _INVERSES, _WITH_INTEGERS)
pattern("truth-kept", "logicalNot", (3, 4), _TRUTH_KEPT.__getitem__, _TRUTH_KEPT, ["uint8"], values="zeros")
_THEN_NOTHING = product(("relu", "neg"), ("identity", "clamp", "cast", "reshape", "reverse"))
pattern("then-nothing", "identity", (3, 4), lambda a, b: [STEPS[a], _NO_OPS[b]], _THEN_NOTHING, FLOAT_TYPES)
pattern(  # engines may hold a comparison's result as a boolean, which a numeric operator refuses
    "truth-as-a-number",
    "greater",
    (3, 4),
    lambda a, b: [drawn(a, broadcast="same"), drawn(b, dataType="float32")],
    product(("greater", "isInfinite"), ("slice", "transpose", "concat", "cast", "add")),
)
pattern("cast-meets-its-value", "cast", (3, 4), _only(subgraphs.cast_meets_its_value), ["equal", "sub"])
_TRUTHS = product(("int32", "int64", "int8", "uint8"), _TRUTH_READERS)
pattern("cast-to-a-truth", "cast", (4, 7), _only(subgraphs.cast_to_a_truth), _TRUTHS, values="landmarks")
pattern("narrowed-to-a-truth", "cast", (3, 4), _only(subgraphs.narrowed_to_a_truth), _TRUTH_READERS, ["int32", "int64"])

# A bias, scale or slope that a fused kernel applies while it writes its result.

_REDUCTIONS: dict[str, dict[str, Any]] = {
    **{
        f"reduce{name}": {"axes": "last"}
        for name in ("Sum", "Mean", "Max", "Min", "Product", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
    },
    **{name: {"axis": "last"} for name in ("cumulativeSum", "softmax")},
    **{name: {"dilations": None, "padding": None} for name in ("averagePool2d", "l2Pool2d", "maxPool2d")},
    "layerNormalization": {"axes": "last"},
    "instanceNormalization": {},
}


def _folded_then(operator: str, arithmetic: str) -> list[Step]:
    positive = _steps("abs" if operator == "reduceLogSum" else "none")
    return [*positive, drawn(operator, **_REDUCTIONS[operator]), with_negative(arithmetic)]


def _equal_sizes_then(first: Step, operator: str, groups: str, follower: str, along: str) -> list[Step]:
    is_row = along == "channels" and not is_image_operator(operator)  # the channels of a matrix are its columns
    return [first, with_constant(follower, "row" if is_row else along)]


for _name in _REDUCTIONS:
    pattern(
        "folded-then",
        _name,
        _IMAGE if is_image_operator(_name) else _BOX,
        _folded_then,
        product([_name], ("add", "mul")),
    )
_pointwise = partial(convolution.layer, taps=(1, 1), padding=(0, 0, 0, 0), has_bias=False)
for _layer, _groups, _shape in (
    (STEPS["conv2d:pointwise"], "one", (1, 4, 4, 4)),
    (call("conv2d", partial(_pointwise, groups=2)), "two", (1, 4, 4, 4)),
    (call("convTranspose2d", partial(_pointwise, is_transposed=True)), "one", (1, 4, 4, 4)),
    (STEPS["matmul"], "one", (4, 4)),
    (STEPS["gemm:no-bias"], "one", (4, 4)),
    (STEPS["reduceSum:dropped"], "one", (4, 4, 4)),
):
    _broadcasts = ("channels", "rows", "last", "whole", "higher-rank")
    _variants = product([_layer.operator], [_groups], ("add", "mul", "prelu"), _broadcasts)
    pattern("equal-sizes-then", "add", _shape, partial(_equal_sizes_then, _layer), _variants, varied=False)
_REMOVALS = ("reshape", "reduceMax", "reduceSum", "reduceMean", "other-axis")
_UNIT_AXES = product(("front", "middle", "end"), _REMOVALS, ("rows", "last"))
pattern("unit-axis-then", "reshape", (3, 3), _only(subgraphs.unit_axis_then), _UNIT_AXES, varied=False)

# Nodes that an optimizer fuses into a convolution, a pool or a matrix product.


def _normalized(operator: str, bias: str, axis: int, activation: str) -> list[Step]:
    normalization = drawn("batchNormalization", axis=axis, epsilon=0.7, scale=True, bias=True)
    return [layer(operator, bias=bias == "bias"), normalization, *_steps(activation)]


def _activated(operator: str, activation: str) -> list[Step]:
    return [layer(operator), STEPS[activation.replace("relu6", "clamp:relu6")]]


def _layout_changed(operator: str) -> list[Step]:
    return [STEPS["transpose"], drawn(operator, mode="linear", axes=None, dilations=None, padding=None)]


def _idle_transpose(side: str, then: str) -> list[Step]:
    bias = [with_constant("add", "last")] if then == "add" else []
    return [_NO_OPS["transpose"], times_square("matmul", side), *bias]


def _joined(operator: str) -> list[Step]:
    keeps_size: dict[str, Any] = {
        "window": "3x3",
        "padding": "even",
        "strides": None,
        "dilations": None,
        "windowDimensions": "given",
    }
    return [drawn(operator, **keeps_size, broadcast="same", layout="nchw", inputLayout="nchw"), STEPS["concat"]]


_LAYERS = ("conv2d", "gemm", "matmul", "add")
_ACTIVATIONS = ("relu", "relu6", "clamp", "leakyRelu", "sigmoid", "hardSwish", "elu")
_NORMALIZED = product(("conv2d", "convTranspose2d"), ("bias", "no-bias"), (1, 3), ("relu", "none"))
pattern("normalized", "batchNormalization", _IMAGE, _normalized, _NORMALIZED, FLOAT_TYPES)
pattern("activated", "relu", _IMAGE, _activated, product(_LAYERS, _ACTIVATIONS))
_REUSED = product(_LAYERS, ("relu", "clamp"))
pattern("activated-and-reused", "relu", _IMAGE, _activated, _REUSED, wiring="middle-read-again")
pattern(
    "then-constant",
    "add",
    _IMAGE,
    lambda first, second, along: [layer(first), with_constant(second, along, swapped=second == "sub")],
    product(_LAYERS[:3], ("add", "mul", "sub", "div"), ("channels", "last", "scalar")),
)
pattern(
    "transposed-into-gemm",
    "gemm",
    (3, 3),
    lambda side, again: [STEPS["transpose:default"], times_square("gemm", side, is_transposed=again)],
    product("ab", (False, True)),
)
_ROW_SUM = call("reduceSum", lambda x: {"axes": [x.rank - 1]})
pattern("scaled-sum", "reduceSum", (3, 4), lambda name: [_ROW_SUM, with_constant(name)], ["mul", "div"], FLOAT_TYPES)
pattern("transposed-and-squared", "matmul", (3, 2, 3), lambda: [permuted("rotated"), call("matmul", lambda x: x @ x)])
_WITH_LAYOUTS = ["resample2d", "conv2d", "maxPool2d", "instanceNormalization"]
pattern("layout-changed-before", "transpose", (1, 2, 3, 4), _layout_changed, _WITH_LAYOUTS)
pattern("idle-transpose-into-product", "matmul", (3, 3), _idle_transpose, product("ab", ("alone", "add")))
for _name, _shape in (("conv2d", _IMAGE), ("convTranspose2d", _IMAGE), ("gemm", (4, 3)), ("matmul", _IMAGE)):
    _folded = product([_name], ("mul", "add", "batchNormalization", "relu"))
    pattern("weights-shared", "identity", _shape, _steps, _folded, wiring="first-weights-shared")
_JOINED = ["conv2d", "maxPool2d", "relu", "add"]
pattern("joined-to-its-input", "concat", _IMAGE, _joined, _JOINED, wiring="first-operand=residual")

# 4-bit tensors inside a graph, for engines that refuse 4-bit inputs and outputs.

_MOVES, _SCALES = product(FOUR_BIT, ("nothing", "reshape", "concat", "join")), ("tensor", "columns", "blocks")
pattern("packed-between", "quantizeLinear", (3, 5), _only(subgraphs.packed_between), _MOVES, FLOAT_TYPES)
pattern(
    "packed-weights",
    "dequantizeLinear",
    (3, 9),
    _only(subgraphs.packed_weights),
    product(FOUR_BIT, _SCALES),
    FLOAT_TYPES,
)
pattern("packed-embedding", "dequantizeLinear", (3, 5), _only(subgraphs.packed_embedding), FOUR_BIT, FLOAT_TYPES)

# A `pad` before a window. Merging zeros into it is right for a convolution, and wrong for a pool.

_POOLS = ("maxPool2d", "averagePool2d", "l2Pool2d")
_SIDES = {"even": (1, 1, 1, 1), "end": (0, 1, 0, 1), "uneven": (1, 0, 2, 1)}
_window = partial(drawn, windowDimensions="given", dilations=None, outputSizes=None, layout="nchw", inputLayout="nchw")


def _pad_before(operator: str, mode: str, value: float) -> list[Step]:
    either = [_window(operator, window="uneven", padding=x, outputShapeRounding=None) for x in (None, "one-side")]
    return [padded_image(mode=mode, value=value), subgraph(lambda x: x.builder.sketch.random.choice(either)(x))]


def _zeros_before(operator: str, rounding: str, sides: str, own: str) -> list[Step]:
    padding = "even" if own == "padded" else None
    window = _window(operator, window="3x3", strides="even", padding=padding, outputShapeRounding=rounding)
    return [padded_image(_SIDES[sides]), window]


_MODES = [("constant", 0), ("constant", 1.5), ("edge", 0), ("reflection", 0)]
_PADDED = [(name, *mode) for name, mode in product((*_POOLS, "conv2d"), _MODES)]
pattern("pad-before", "pad", (2, 3, 4, 5), _pad_before, _PADDED, values="negative")
for _name, _rounding in [("conv2d", "floor"), *product(_POOLS, ("floor", "ceil"))]:
    _sides = product([_name], [_rounding], _SIDES, ("unpadded", "padded"))
    pattern("zeros-before", "pad", (1, 3, 4, 2), _zeros_before, _sides, values="negative", varied=False)

# Two nodes that an optimizer merges or swaps.

_REPEATED = (
    *("clamp", "slice", "pad", "reverse", "linear", "reduceMean", "reduceSumSquare", "softmax", "cumulativeSum"),
    *("leakyRelu", "concat", "tile", "neg", "relu"),
)
_PAIRED = (
    *("relu", "neg", "clamp", "mul", "add", "transpose", "reshape", "slice", "pad", "reduceMax", "reduceSum"),
    *("softmax", "concat", "gather"),
)


def _twice(operator: str, order: int = 1) -> list[Step]:
    return [drawn(operator, **choices) for choices in SETTINGS[operator].drawn_twice[::order]]


def _clamped(operator: str, low: float, high: float) -> list[Step]:
    return [STEPS[operator], call("clamp", minValue=low, maxValue=high)]


def _between_quantizations(operator: str, result: str) -> list[Step]:
    after = [_quantized(0.11, 12, "int8")] if result == "requantized" else []
    return [_dequantized(0.043, -7, "int8"), acting(operator, dilations=None, padding=None), *after]


for _name in _REPEATED:
    _shape = (3, 11) if _name == "slice" else _BOX
    _differ = SETTINGS[_name].drawn_twice[0] != SETTINGS[_name].drawn_twice[1]
    pattern("twice", _name, _shape, _twice, product([_name], (1, -1) if _differ else (1,)))
    pattern("side-by-side", _name, _shape, _twice, [_name] if _differ else [], wiring="side-by-side")
pattern("clamped-after", "clamp", _BOX, _clamped, [("relu", 1, math.inf), ("relu", -math.inf, 2)])
pattern(  # the result may be constant, so the input is added to it
    "clamped-after",
    "clamp",
    _BOX,
    lambda *variant: [subgraph(lambda x: in_a_row(x, _clamped(*variant)) + x)],
    [("relu", -1, 2), ("relu", -3, -1), ("clamp", 2.5, 3), ("clamp", -3.5, -2)],
)
_TWO_MODES = [("edge", "edge"), ("reflection", "reflection"), ("edge", "reflection"), ("constant", "edge")]
pattern("padded-twice", "pad", (3, 4), _each(lambda mode: padded_row(1, 1, mode=mode)), _TWO_MODES)
for _name in _PAIRED:
    pattern("pair", _name, (2, 2, 3), _each(acting), [(_name, second) for second in _PAIRED if second != _name])
pattern("pair", "clamp", (3, 4), _each(acting), permutations(("relu", "clamp", "neg"), 2), ("int32", "float16"))
_INTEGER_KERNELS = [
    *product((*_PAIRED, "conv2d", "matmul", "maxPool2d", "averagePool2d", "sigmoid"), ["requantized"]),
    *product(("reshape", "transpose", "slice"), ["float"]),
]
pattern("between-quantizations", "dequantizeLinear", (1, 2, 3, 4), _between_quantizations, _INTEGER_KERNELS, ["int8"])
_MOVING = ("transpose", "reshape", "slice", "gather", "pad", "concat", "expand", "tile", "reverse", "split")
_MOVED = _only(subgraphs.quantized_weights_moved), product(_MOVING, ("tensor", "rows"))
pattern("quantized-weights-moved", "dequantizeLinear", (3, 3), *_MOVED, varied=False)

# An operand that is read more than once, so that its buffer must not be reused.


def _between_reads(operator: str, distance: int) -> list[Step]:
    return [drawn("cos" if i % 2 else operator, broadcast="same") for i in range(distance)]


_OVERWRITERS = ("relu", "neg", "sigmoid", "reverse", "identity", "add", "scatterND", "scatterElements", "softmax")
_OF_TWO = (*_ARITHMETIC, "max", "min", "prelu", "greater", "equal", "concat", "matmul")
_SCALED = call("linear", alpha=0.5, beta=0.25)
pattern("output-read-again", "identity", _BOX, lambda x: [_SCALED, drawn(x)], _OVERWRITERS, wiring="middle-is-output")
pattern("both-orders", "sub", _BOX, _only(subgraphs.both_orders), ("sub", "div", "greater", "concat"))
pattern("kept-alive", "identity", _BOX, _between_reads, product(_OVERWRITERS, (1, 3)), wiring="input-read-again")
_VIEWS = product(("split", "slices", "reshaped", "scalar"), _OF_TWO)
pattern("two-views", "split", (6, 3), _only(subgraphs.two_views), _VIEWS, varied=False)

# The graphs suite's formulas. By the variant's words: the formula, and the near misses that are applied to it.

_SPELLED_NORMS = {
    "layer exact": "layer-norm",
    "layer other-axis": "layer-norm, reduceMean-1 axes-changed, reduceMean-2 axes-changed",
    "layer second-axis": "layer-norm, reduceMean-2 axes-changed",
    "layer axes-dropped": "layer-norm, reduceMean-1 keepDimensions-changed, reduceMean-2 keepDimensions-changed",
    "layer exponent": "layer-norm, pow-1 b-changed",
    "layer epsilon": "layer-norm, add-1 b-changed",
    "layer row-scale": "layer-norm, mul-1 b-is-a-column",
    "layer row-bias": "layer-norm, add-2 b-is-a-column",
    "rms exact": "rms-norm",
    "rms other-axis": "rms-norm, reduceMean-1 axes-changed",
    "rms second-axis": "rms-norm, reduceMean-1 axes-changed",
    "rms axes-dropped": "rms-norm, reduceMean-1 keepDimensions-changed",
    "rms exponent": "rms-norm, pow-1 b-changed",
    "rms epsilon": "rms-norm, add-1 b-changed",
    "rms row-scale": "rms-norm, mul-1 b-is-a-column",
}
_SPELLED_SOFTMAX = {
    "exact": "softmax",
    "other-axis": "softmax, reduceMax-1 axes-changed, reduceSum-1 axes-changed",
    "sum-axis": "softmax, reduceSum-1 axes-changed",
    "axes-dropped": "softmax, reduceMax-1 keepDimensions-changed, reduceSum-1 keepDimensions-changed",
    "other-sum": "softmax, reduceSum-1 input-is-recomputed",
}
_SPELLED_GELU = {
    "erf exact": "gelu-halved-last",
    "erf inner-constant": "gelu-halved-last, div-1 b-changed",
    "erf offset": "gelu-halved-last, add-1 b-changed",
    "erf half": "gelu-halved-last, mul-2 b-changed",
    "erf other-factor": "gelu-halved-last, mul-1 a-is-another",
    "tanh exact": "gelu-tanh",
    "tanh inner-constant": "gelu-tanh, mul-3 b-changed",
    "tanh offset": "gelu-tanh, add-2 b-changed",
    "tanh half": "gelu-tanh, mul-1 b-changed",
    "tanh other-factor": "gelu-tanh, mul-1 a-is-another",
}
_SPELLED_SWISH = {"exact": "swish", "scaled": "quick-gelu", "other-factor": "swish, mul-1 a-is-another"}
_SPELLED_HARD_SWISH = {
    "exact": "hard-swish",
    "offset": "hard-swish, add-1 b-changed",
    "limit": "hard-swish, clamp-1 maxValue-changed",
    "divisor": "hard-swish, div-1 b-changed",
}
_SPELLED_ATTENTION = {
    "exact": "attention",
    "other-axis": "attention, softmax-1 axis-changed",
    "untransposed": "attention, transpose-1 permutation-changed",
    "row-mask": "attention scale=mul mask=row-bias",
}


def _spelled(formulas: dict[str, str], *variant: str) -> list[Step]:
    return [subgraph(near_miss, formulas[" ".join(variant)])]


for _name, _operator, _shape, _formulas in (
    ("norm", "layerNormalization", _CUBE, _SPELLED_NORMS),
    ("softmax", "softmax", _CUBE, _SPELLED_SOFTMAX),
    ("gelu", "gelu", (3, 4), _SPELLED_GELU),
    ("swish", "sigmoid", (3, 4), _SPELLED_SWISH),
    ("hard-swish", "hardSwish", (4, 5), _SPELLED_HARD_SWISH),
    ("attention", "softmax", (2, 2, 2, 2), _SPELLED_ATTENTION),
):
    _words = [tuple(words.split()) for words in _formulas]
    pattern(f"spelled-{_name}", _operator, _shape, partial(_spelled, _formulas), _words, varied=False)
_ROW_BIAS = [subgraph(near_miss, "rms-norm"), with_constant("add", "rows")]  # the formula has no bias of its own
pattern("spelled-norm", "layerNormalization", _CUBE, lambda *_: _ROW_BIAS, [("rms", "row-bias")], varied=False)
