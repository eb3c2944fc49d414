"""Kernels for element-wise operators, activations, casts and quantization."""

import math
from collections.abc import Callable

import ml_dtypes
import numpy as np

from ..arrays import Array
from ..call import Call, kernel


def _from_libm(function: Callable[[float], float], x: Array) -> Array:
    """Apply a scalar function from `math` to each element. NumPy has no erf or erfc."""
    return np.array([function(value) for value in x.ravel().tolist()], np.float32).reshape(x.shape)


def divide(a: Array, b: Array) -> Array:
    """Return a / b. Integer division rounds toward zero."""
    if a.dtype.kind == "f":
        return a / b
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0))).astype(a.dtype)


def power(a: Array, b: Array) -> Array:
    """Return a ** b, also for negative integer exponents, which NumPy refuses."""
    if a.dtype.kind != "i":
        return np.power(a, b)
    # A negative power truncates to 0 unless the base is 1 or -1, where only its parity matters.
    return np.where((b < 0) & (abs(a) != 1), 0, np.power(a, np.where(b < 0, b & 1, b)))


def sigmoid(x: Array) -> Array:
    """Return 1 / (1 + exp(-x)), computed so that exp cannot overflow."""
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


FUNCTIONS: dict[str, Callable[..., Array]] = {
    "abs": np.abs,
    "add": np.add,
    "ceil": np.ceil,
    "cos": np.cos,
    "div": divide,
    "equal": np.equal,
    "erf": lambda x: _from_libm(math.erf, x),
    "exp": np.exp,
    "floor": np.floor,
    "gelu": lambda x: 0.5 * x * _from_libm(math.erfc, x * -math.sqrt(0.5)),
    "greater": np.greater,
    "greaterOrEqual": np.greater_equal,
    "hardSwish": lambda x: x * (np.clip(x + 3, 0, 6) / 6),
    "identity": np.copy,
    "isInfinite": np.isinf,
    "isNaN": np.isnan,
    "lesser": np.less,
    "lesserOrEqual": np.less_equal,
    "log": np.log,
    "logicalAnd": np.logical_and,
    "logicalNot": np.logical_not,
    "logicalOr": np.logical_or,
    "logicalXor": np.logical_xor,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
    "neg": np.negative,
    "notEqual": np.not_equal,
    "pow": power,
    "prelu": lambda x, slope: np.where(x < 0, x * slope, x),
    "reciprocal": np.reciprocal,
    "relu": lambda x: np.maximum(x, 0),
    "roundEven": np.rint,
    "sigmoid": sigmoid,
    "sign": lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype),
    "sin": np.sin,
    "softplus": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
    "softsign": lambda x: x / (1 + abs(x)),
    "sqrt": np.sqrt,
    "sub": np.subtract,
    "tan": np.tan,
    "tanh": np.tanh,
    "where": np.where,
}


@kernel(" ".join(FUNCTIONS))
def without_options(op: Call) -> Array:
    """Apply an element-wise operator that has no options."""
    return FUNCTIONS[op.name](*op.arguments.values())


@kernel("clamp")
def clamp(op: Call) -> Array:
    """Limit the input to the range from minValue to maxValue. NaN passes through."""
    low, high = op.number("minValue"), op.number("maxValue")
    return np.where(op.input < low, low, np.where(op.input > high, high, op.input))


@kernel("elu")
def elu(op: Call) -> Array:
    """Return alpha * (exp(x) - 1) for negative x, and x otherwise."""
    return np.where(op.input < 0, op.number("alpha") * np.expm1(op.input), op.input)


@kernel("leakyRelu")
def leaky_relu(op: Call) -> Array:
    """Return alpha * x for negative x, and x otherwise."""
    return np.where(op.input < 0, op.number("alpha") * op.input, op.input)


@kernel("linear")
def linear(op: Call) -> Array:
    """Return alpha * x + beta."""
    return op.number("alpha") * op.input + op.number("beta")


@kernel("hardSigmoid")
def hard_sigmoid(op: Call) -> Array:
    """Return alpha * x + beta, limited to the range from 0 to 1."""
    return np.clip(linear(op), 0, 1)


@kernel("cast")
def cast(op: Call) -> Array:
    """Convert the input to the requested data type."""
    return op.input.astype(op.dataType)


def blockwise(blocks: Array, shape: tuple[int, ...]) -> Array:
    """Expand per-block scales or zero points to `shape`, by repeating each value over its block."""
    for axis, size in enumerate(shape):
        blocks = np.repeat(blocks, size // blocks.shape[axis], axis)
    return blocks


def _zero_points(op: Call) -> Array:
    return blockwise(op.zeroPoint.astype(np.int64), op.input.shape)


@kernel("quantizeLinear")
def quantize(op: Call) -> Array:
    """Return round(x / scale) + zeroPoint, saturated to the output's data type."""
    steps = np.rint(op.input / blockwise(op.scale, op.input.shape))
    limits = ml_dtypes.iinfo(op.output_dtype)
    # float64 stands in for a saturating integer addition: it holds every 32-bit sum.
    return np.clip(steps.astype(np.float64) + _zero_points(op), limits.min, limits.max)


@kernel("dequantizeLinear")
def dequantize(op: Call) -> Array:
    """Return (x - zeroPoint) * scale."""
    steps = op.input.astype(np.int64) - _zero_points(op)
    return steps.astype(np.float32) * blockwise(op.scale, op.input.shape)
