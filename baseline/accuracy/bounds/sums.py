"""Reductions, windows and dot products: errors in proportion to the sum of the terms' magnitudes."""

import math

import numpy as np

from ...core.data_types import Array, Values
from .step import INTEGER_RULES, Step, finite_size, rule, unspecified_where

_FACTORS = {"matmul": ("a", "b", ""), "gemm": ("a", "b", "c")}


def _inflated(step: Step, parameter: str) -> Values:
    """An operand's radius, with its share of the rounding errors."""
    radius = step.radius(parameter)
    return radius + step.precision.gamma(step.terms) * (step.size(parameter) + radius)


def _unless_overflowing(step: Step, radius: Values, largest_sum: Values) -> Values:
    return unspecified_where(largest_sum > step.precision.largest, radius)


def _unit(values: Array) -> float:
    """A power of two, down to 1/16, that divides every value; or 0."""
    return next((unit for unit in (1.0, 0.25, 0.0625) if not np.fmod(values, unit).any()), 0.0)


def _is_exact_in_any_order(step: Step, magnitude: Values, *factors: str) -> Values:
    """Every partial sum is a multiple of one unit, and small enough for the type to hold."""
    if step.chained:  # fusion may scale the terms first
        return False
    return magnitude <= math.prod(_unit(step.size(factor)) for factor in factors) * 2 / step.epsilon


@rule("reduceSum", "reduceL1", "cumulativeSum")
def _sum(step: Step) -> Values:
    # An exclusive scan may be an inclusive one less the current value.
    inclusive = {"exclusive": None} if step.node.name == "cumulativeSum" else {}
    radius = step.apply(input=_inflated(step, "input"), **inclusive)
    magnitude = radius / step.precision.gamma(step.terms)
    radius = np.where(_is_exact_in_any_order(step, magnitude, "input"), 0.0, radius)
    return _unless_overflowing(step, radius, magnitude if step.exact_inputs else step.size("input").sum())


@rule("reduceMean", "averagePool2d")
def _mean(step: Step) -> Values:
    radius = step.apply(input=_inflated(step, "input")) + step.terms * step.precision.tiny  # terms may be scaled first
    return _unless_overflowing(step, radius, step.terms * step.size("input").max()) + _empty_windows(step)


@rule("reduceL2", "l2Pool2d")
def _norm(step: Step) -> Values:
    norm = finite_size(step.output)
    flushed = step.terms * step.precision.tiny
    radius = step.apply(input=_inflated(step, "input")) + flushed / np.maximum(norm, math.sqrt(flushed))
    return _unless_overflowing(step, radius, np.square(norm + radius)) + _empty_windows(step)


@rule("reduceSumSquare")
def _sum_of_squares(step: Step) -> Values:
    size, radius = step.size("input"), step.radius("input")
    each = (2 * size + radius) * radius + step.precision.gamma(step.terms) * np.square(size + radius)
    total = step.apply("reduceSum", input=each + step.precision.tiny)
    return np.where(_is_exact_in_any_order(step, finite_size(step.output), "input", "input"), 0.0, total)


@rule("reduceLogSum")
def _log_of_sum(step: Step) -> Values:
    total, radius = (step.apply("reduceSum", input=x) for x in (step.value("input"), _inflated(step, "input")))
    own = step.precision.function_error + 2 * step.epsilon * finite_size(step.output)
    return _unless_overflowing(step, own - np.log1p(-radius / np.abs(total)), step.terms * step.size("input").max())


@rule("reduceLogSumExp")
def _log_sum_exp(step: Step) -> Values:
    spread = 0.0 if step.exact_inputs else step.apply("reduceMax", input=step.radius("input"))
    own = step.precision.gamma(step.terms) + 2 * step.precision.function_error
    return spread + own + 2 * step.epsilon * (finite_size(step.output) + math.log(step.terms))


@rule("reduceProduct")
def _product(step: Step) -> Values:
    size, radius = step.size("input"), step.radius("input")
    spread = 0.0 if step.exact_inputs else step.distance(np.copysign(step.apply(input=size + radius), step.output))
    highest = step.apply(input=np.maximum(size + radius, 1))
    lowest = step.apply(input=np.where(size > 0, np.minimum(size, 1), 1))
    total = spread + step.precision.gamma(step.terms) * (finite_size(step.output) + spread)
    return _unless_overflowing(step, total + (lowest < step.precision.tiny) * step.precision.tiny * highest, highest)


@rule("reduceMax", "reduceMin")
def _extreme(step: Step) -> Values:
    return None if step.exact_inputs else step.distance(*(step.apply(input=end) for end in step.ends("input")))


@rule("maxPool2d")
def _largest_in_window(step: Step) -> Values:
    return _empty_windows(step) + (0.0 if step.exact_inputs else _extreme(step))


@rule("maxPool2d", table=INTEGER_RULES)
def _largest_integer_in_window(step: Step) -> Values:
    return _empty_windows(step) + (0.0 if step.exact_inputs else step.apply(input=step.radius("input")))


def _empty_windows(step: Step) -> Values:
    """Platforms disagree about a window that lies wholly in padding."""
    if not any(map(step.given, ("padding", "outputShapeRounding", "outputSizes"))):
        return 0.0
    return unspecified_where(step.apply("maxPool2d", input=np.ones(step.raw("input").shape, np.uint8)) == 0)


@rule("matmul", "gemm", "conv2d", "convTranspose2d")
def _dot_product(step: Step) -> Values:
    left, right, addend = _FACTORS.get(step.node.name, ("input", "filter", "bias"))
    scales = {name: abs(step.node[name]) for name in ("alpha", "beta") if step.given(name)}
    gamma = step.precision.gamma(step.terms)
    operands = {left: _inflated(step, left), right: step.size(right) + step.radius(right)}
    if step.given(addend):
        operands[addend] = _inflated(step, addend)
    radius = step.apply(**operands, **scales)
    if not step.is_exact(right):
        without_addend = {addend: None} if addend else {}
        radius = radius + step.apply(**{left: step.size(left), right: step.radius(right)}, **without_addend, **scales)
    if step.node.name == "matmul" and np.all(_is_exact_in_any_order(step, radius / gamma, left, right)):
        return None
    largest = step.terms * np.max(step.size(left)) * np.max(step.size(right)) * max(1, scales.get("alpha", 1))
    if step.exact_inputs and not scales:
        largest = radius / gamma
    return _unless_overflowing(step, radius + step.terms * step.precision.tiny, largest)
