"""Oracles for the element-wise operators: Python's integers, Fractions and mpmath."""

import math
import operator
from fractions import Fraction
from math import inf, nan

import mpmath
import numpy as np
from oracle_numbers import Near, Rounded, Same, as_option, exact, is_float
from oracle_sampling import ALL_TYPES, Example, oracle

mp = mpmath.mp.clone()
mp.prec = 80

# For each function: its value at a finite float, at -infinity and at +infinity.
FUNCTIONS = {
    "abs": (abs, inf, inf),
    "neg": (operator.neg, inf, -inf),
    "sign": (lambda x: (x > 0) - (x < 0), -1, 1),
    "relu": (lambda x: max(x, 0), 0, inf),
    "ceil": (math.ceil, -inf, inf),
    "floor": (math.floor, -inf, inf),
    "roundEven": (round, -inf, inf),
    "reciprocal": (lambda x: 1 / Fraction(x) if x else math.copysign(inf, x), 0, 0),
    "sqrt": (lambda x: mp.sqrt(x) if x >= 0 else nan, nan, inf),
    "exp": (mp.exp, 0, inf),
    "log": (lambda x: mp.ln(x) if x >= 0 else nan, nan, inf),
    "sin": (mp.sin, nan, nan),
    "cos": (mp.cos, nan, nan),
    "tan": (mp.tan, nan, nan),
    "erf": (mp.erf, -1, 1),
    "tanh": (mp.tanh, -1, 1),
    "sigmoid": (lambda x: 1 / (1 + mp.exp(-x)), 0, 1),
    "softplus": (lambda x: mp.ln(mp.fadd(1, mp.exp(x), prec=300)), 0, inf),
    "softsign": (lambda x: (x := Fraction(x)) / (1 + abs(x)), -1, 1),
    "gelu": (lambda x: x * mp.ncdf(x) if abs(x) < 20 else max(x, 0), 0, inf),  # the tail is below 1e-87 at 20
    "hardSwish": (lambda x: (x := Fraction(x)) * max(0, min(6, x + 3)) / 6, 0, inf),
}

# These take exact numbers, infinities too.
WITH_OPTIONS = {
    "elu": (lambda x, alpha: x if x >= 0 else float(alpha) * mp.expm1(float(x)), {"alpha": 1}),
    "leakyRelu": (lambda x, alpha: x if x >= 0 else alpha * x, {"alpha": 0.01}),
    "linear": (lambda x, alpha, beta: alpha * x + beta, {"alpha": 1, "beta": 0}),
    "hardSigmoid": (lambda x, alpha, beta: max(0, min(1, alpha * x + beta)), {"alpha": 0.2, "beta": 0.5}),
}


def true_values(name, x, **options):
    if name in FUNCTIONS:
        function, lowest, highest = FUNCTIONS[name]
        others = {-inf: lowest, inf: highest}
        at_nan = 0 if name == "sign" else nan
        values = [function(v) if math.isfinite(v) else others.get(v, at_nan) for v in x.ravel().tolist()]
    else:
        function, defaults = WITH_OPTIONS[name]
        options = {key: Fraction(as_option(value, x.dtype)) for key, value in (defaults | options).items()}
        values = [nan if isinstance(v, float) and math.isnan(v) else function(v, **options) for v in exact(x).flat]
    return np.array(values, object).reshape(x.shape)


def _each(function, *arrays):
    arrays = np.broadcast_arrays(*arrays)
    values = [function(*row) for row in zip(*(array.ravel().tolist() for array in arrays))]
    return np.array(values, object).reshape(arrays[0].shape)


def _pair(draw):
    shape = draw.shape()
    return draw.tensor([draw.choice([1, size, size]) for size in shape]), draw.tensor(draw.shrunk(shape))


@oracle(*FUNCTIONS, *WITH_OPTIONS)
def one_input(draw):
    x = draw.tensor(draw.shape())
    names = WITH_OPTIONS[draw.name][1] if draw.name in WITH_OPTIONS else ()
    options = draw.some(**{name: draw.uniform(-3, 3) for name in names})
    check = Near if draw.is_float else Rounded
    return Example([x], options, [check(true_values(draw.name, x, **options), draw.data_type)])


def _order(x):
    return x, math.copysign(1, x)


def largest(*values):
    return nan if any(x != x for x in values) else max(values, key=_order)


def smallest(*values):
    return nan if any(x != x for x in values) else min(values, key=_order)


def _integer_power(a, b):
    return pow(a, b, 2**64) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


def true_power(a, b):
    if a == 0 and b < 0:
        return math.copysign(inf, a) if b % 2 == 1 else inf
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0:
        return math.pow(a, b)
    if a < 0 and not b.is_integer():
        return nan
    return mp.exp(b * mp.ln(abs(a))) * (-1 if a < 0 and b % 2 else 1)


INTEGER_ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: math.trunc(Fraction(a, b)) if b else 0,
    "pow": _integer_power,
    "max": largest,
    "min": smallest,
    "prelu": lambda x, slope: x * slope if x < 0 else x,
}


@oracle(*INTEGER_ARITHMETIC)
def arithmetic(draw):
    a, b = draw.sample(_pair(draw), 2) if draw.name != "prelu" else _pair(draw)
    if draw.is_float and draw.name == "pow":
        return Example([a, b], {}, [Near(_each(true_power, a, b), draw.data_type)])
    if draw.is_float and draw.name in ("add", "sub", "mul", "div"):  # IEEE 754 rounds these correctly in their type
        values = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}[draw.name](a, b)
    else:
        values = _each(INTEGER_ARITHMETIC[draw.name], a, b)
    return Example([a, b], {}, [Rounded(values, draw.data_type)])


PREDICATES = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "greater": operator.gt,
    "greaterOrEqual": operator.ge,
    "lesser": operator.lt,
    "lesserOrEqual": operator.le,
    "logicalAnd": lambda a, b: bool(a) and bool(b),
    "logicalOr": lambda a, b: bool(a) or bool(b),
    "logicalXor": lambda a, b: bool(a) != bool(b),
}
TESTS = {"logicalNot": operator.not_, "isNaN": math.isnan, "isInfinite": math.isinf}


@oracle(*PREDICATES, *TESTS)
def logical(draw):
    operands = _pair(draw)[: 1 if draw.name in TESTS else 2]
    return Example(operands, {}, [Rounded(_each((PREDICATES | TESTS)[draw.name], *operands), "uint8")])


@oracle("where")
def where(draw):
    shape = draw.shape()
    condition = draw.tensor([draw.choice([1, size]) for size in shape], style="plain")
    data_type = draw.choice(ALL_TYPES)
    a, b = (draw.tensor(draw.shrunk(shape), data_type) for _ in range(2))
    return Example([condition, a, b], {}, [Same(np.choose(np.minimum(condition, 1), [b, a]))])


@oracle("clamp")
def clamp(draw):
    x = draw.tensor(draw.shape())
    low, high = sorted(draw.choices([-inf, -300, -1.5, 0.1, 2.5, 3, 2**53 + 1, 2**63 - 2, 1e30, inf], k=2))
    options = draw.some(min_value=low, max_value=high)
    low = as_option(options.get("min_value", -inf), draw.data_type)
    high = as_option(options.get("max_value", inf), draw.data_type)
    return Example([x], options, [Rounded(_each(lambda v: smallest(largest(v, low), high), x), draw.data_type)])


def true_cast(x, target):
    if not is_float(x.dtype):
        return Rounded(exact(x), target)
    if is_float(target):
        return Rounded(np.where(x == 0, x.astype(object), exact(x)), target)
    return Rounded(_each(lambda v: as_option(math.trunc(v) if math.isfinite(v) else v, target), x), target)


@oracle("cast")
def cast(draw):
    x, target = draw.tensor(draw.shape()), draw.choice(ALL_TYPES)
    return Example([x, target], {}, [true_cast(x, target)])


@oracle("quantizeLinear", "dequantizeLinear")
def quantization(draw):
    shape = draw.shape()
    counts = [draw.choice([n for n in range(1, size + 1) if size % n == 0]) for size in shape]
    quantizes = draw.name == "quantizeLinear"
    real_type = draw.data_type if quantizes else draw.choice(ALL_TYPES[:2])
    whole_type = draw.choice(["uint8", "int8", "uint32", "int32"]) if quantizes else draw.data_type
    x, zero_point = draw.tensor(shape), draw.tensor(counts, whole_type)
    scale = np.asarray(abs(draw.tensor(counts, real_type, draw.choice(["plain", "ties", "wide"]))))
    scale[scale == 0] = 2
    scales, zeros = scale, zero_point
    for axis, (size, count) in enumerate(zip(shape, counts)):
        scales, zeros = (np.repeat(array, size // count, axis) for array in (scales, zeros))

    def quantize(value, step, zero):
        return as_option(round(Fraction(value) / Fraction(step)) + zero if math.isfinite(value) else value, whole_type)

    if quantizes:
        expected = Rounded(_each(quantize, x, scales, zeros), whole_type)
    else:
        expected = Near((exact(x) - exact(zeros)) * exact(scales), real_type)
    return Example([x, scale, zero_point], {}, [expected])
