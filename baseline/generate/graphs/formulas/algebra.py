"""Arithmetic and logic that optimizers simplify."""

import numpy as np

from ...expressions import Value, concat
from ...values import Domain
from ..steps import STEPS
from .registry import forms, formulas, like, vector


def _chosen(condition: Value, x: Value) -> Value:
    return x.call("where", condition=condition, falseValue=like(x))


def _equal_bytes(x: Value) -> Value:
    """Add constants that differ only in their shapes, which must not be merged."""
    values = x.builder.random([x.shape[-1]])
    return (x * values + values[:, None].copy()) * values[:, None, None].copy()


def _shifted_by_maximum(x: Value) -> Value:
    """Subtract the maximum over one new element and all of a row, as an online softmax does."""
    return x - concat([x.builder.input(*x.shape[:-1], 1), x], x.rank - 1).reduce("Max")


def _huge(x: Value, *, step: str, sign: str) -> Value:
    """Compare values that are all beyond 1e30, which a running maximum or minimum with a finite start misses."""

    def values() -> Value:
        sizes = x.builder.random(x.shape, Domain(1, 4)) * np.float32(-1e30 if sign == "negative" else 1e30)
        return x.builder.source("huge", sizes, constant=False)

    if step in ("max", "min"):
        return values().call(step, b=values())
    return values().call(step, axis=1) if step.startswith("arg") else STEPS[step](values())


def _with_itself(x: Value, *, operator: str, type: str) -> Value:
    """Give an operator the same tensor twice, which a simplifier replaces by that tensor or by a constant."""
    y = x.builder.source("y", x.builder.random(x.shape, Domain(1, 4)).astype(type), constant=False)
    return y.call(operator, b=y).call("cast", dataType="float32") + x


def _comparison(x: Value, *, operator: str, then: str) -> Value:
    """Add a comparison in which some elements are equal, and what a simplifier merges with it."""
    x, other = x.call("floor"), like(x).call("floor")
    truth = x.call(operator, b=other)
    if then == "not":
        return truth.call("logicalNot")
    chosen = {
        "operands": (x, other),
        "swapped": (other, x),
        "one-or-zero": (1, 0),
        "zero-or-one": (0, 1),
        "same": (x, x),
    }
    return x.call("where", condition=truth, trueValue=chosen[then][0], falseValue=chosen[then][1]).call("neg")


formulas(
    "div",
    times_reciprocal=lambda x: 1 / x * like(x),
    two_divisions=lambda x: x / vector(x) / vector(x),
    self_quotient=lambda x: x / x + like(x),
)
formulas(
    "pow",
    times_inverse=lambda x: like(x) * x**-1,
    power_of_power=lambda x: (x**2) ** 0.5,
    squared_difference=lambda x: (x - like(x)) ** 2,
)
formulas("sqrt", inverse_root=lambda x: x * (1 / (x.call("abs") + 0.5).call("sqrt")))
formulas(
    "mul",
    subtraction=lambda x: x + like(x) * -1,
    affine_twice=lambda x: (x * vector(x) + vector(x)) * vector(x) + vector(x),
    common_factor=lambda x: x * like(x) + x * like(x),
    equal_bytes=_equal_bytes,
    blend=lambda x: x * like(x) + x.call("sub", a=1, b=x) * like(x),
    times_zeros=lambda x: x.builder.input(4) * np.zeros(x.shape, x.tensor.data_type) + x,
    times_ones=lambda x: (x.builder.input(4) * np.ones(x.shape, x.tensor.data_type)).reduce("Sum", 0),
)
formulas(
    "neg",
    two_negations=lambda x: x.call("neg") * like(x).call("neg"),
    minus_negation=lambda x: x - like(x).call("neg"),
)
formulas(
    "where",
    negated_condition=lambda x: _chosen(x.call("greater", b=like(x)).call("logicalNot"), x),
    maximum=lambda x: x.call("where", condition=x.call("greater", b=1), falseValue=1),
    constant_condition=lambda x: (
        _chosen(x.builder.source("true", np.ones((2, 1, 1, 1), np.uint8)), x).reduce("Sum", 0) + x
    ),
)
formulas(
    "reduceSum",
    mean=lambda x: x.reduce("Sum") / x.shape[-1],
    sum_of_squares=lambda x: (x * x).reduce("Sum") * (1 / x.shape[-1]),
    dot_product=lambda x: (x * vector(x)).reduce("Sum", keep=False),
    axis_restored=lambda x: x.reduce("Sum", 1, keep=False).reshape(4, 1, 4) + x,
)
formulas("reduceMax", shifted_by_maximum=_shifted_by_maximum)
formulas(
    "argMax",
    index_of_softmax=lambda x: x.call("softmax", axis=2).call("argMax", axis=2, keepDimensions=True),
    index_after_scaling=lambda x: (x * -2).transpose(1, 2, 0).call("argMax", axis=1, keepDimensions=False),
)
formulas(
    "cumulativeSum",
    sum_of_a_constant=lambda x: x + x.builder.weights().call("expand", newShape=[4, 4]).call("cumulativeSum", axis=1),
)
_COMPARISONS = ("equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual")
for _name in ("sub", "div", "min", "max", "pow", *_COMPARISONS):
    forms(_name, (4, 4), _with_itself, [{"operator": _name, "type": x} for x in ("float32", "int32")])
for _name in ("logicalAnd", "logicalOr", "logicalXor"):
    forms(_name, (4, 4), _with_itself, [{"operator": _name, "type": "uint8"}])
for _name in _COMPARISONS:
    _readers = ("not", "operands", "swapped", "one-or-zero", "zero-or-one", "same")
    forms(_name, (8, 8), _comparison, [{"operator": _name, "then": x} for x in _readers])
for _step in ("max", "reduceMax", "argMax", "maxPool2d", "maxPool2d:halving", "maxPool2d:global", "reduceLogSumExp"):
    forms(_step.partition(":")[0], (2, 4, 4, 4), _huge, [{"step": _step, "sign": "negative"}])
for _step in ("min", "reduceMin", "argMin"):
    forms(_step, (2, 4, 4, 4), _huge, [{"step": _step, "sign": "positive"}])
forms("softmax", (2, 4, 4, 4), _huge, [{"step": "softmax", "sign": "negative"}])
