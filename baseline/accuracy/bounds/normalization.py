"""Rules for softmax and the normalizations. The latter follow the spec's steps in ball arithmetic."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...core.data_types import Array, Values, cast_number
from ...core.location import Block
from ..parts import assemble, finite_magnitude, part_of
from ..profile import FLOAT32
from .ball import Ball
from .call import Call
from .rules import SumBound, rule, unspecified_where
from .terms import ONLINE_SOFTMAX_ROUNDINGS, effective_terms, is_long_narrow_sum

_DECOMPOSED = "The spec's decomposition in midpoint-radius arithmetic"


@rule(
    "softmax",
    bound="`y (γ + F) + ε`, and the effect of an error in each exponent of `ε |x - max| + ε |x|`, "
    "where the last term stops at 12 ε in float16, and 89 ε in bfloat16",
)
def _softmax(call: Call) -> Values:
    max_terms = []

    def radius(part: Block) -> Values:
        found, terms = _softmax_rows(call.part(part))
        max_terms.append(np.max(terms))
        return found

    radii = assemble(call.output.shape, radius, [call.node["axis"]])
    return SumBound(radii, 0, max(max_terms) < call.terms)


def _softmax_rows(call: Call) -> tuple[Values, Values]:
    """Return the radii of whole softmax rows, and how many roundings the sum of each row has."""
    x, size, axis = call.value("input"), call.magnitude("input"), call.node["axis"]
    is_masked = call.full_radius("input") == np.inf
    x[is_masked] = -np.inf
    exponent = x - x.max(axis, keepdims=True)
    # A kernel may scale x before it subtracts the maximum, or not subtract it at all.
    max_unshifted = math.ceil(math.log(call.largest))  # above it exp overflows, so the maximum must be subtracted
    unshifted = np.maximum(FLOAT32.epsilon * size, call.epsilon * np.minimum(size, max_unshifted))
    exponent_error = np.where(
        is_masked, 0.0, call.radius("input") + call.epsilon * finite_magnitude(exponent) + unshifted
    )
    exponent_error = unspecified_where(is_masked & (x.max(axis, keepdims=True) < -call.largest / 4), exponent_error)
    low, high = (np.exp(np.minimum(exponent + side * exponent_error, 100)) for side in (-1, 1))
    shares, terms = high / (low.sum(axis, keepdims=True) + 1e-200), call.terms
    if is_long_narrow_sum(call.arithmetic, terms):
        terms = effective_terms(call.arithmetic, shares, (axis,), ONLINE_SOFTMAX_ROUNDINGS)
    slack = np.exp(np.minimum(call.arithmetic.gamma(terms) + call.function_error, 100))
    least = low / high.sum(axis, keepdims=True) / slack
    most = np.minimum(shares, 1) * slack
    return np.minimum(call.distance(least, most), 1) + (0 if call.tight else call.epsilon), terms


# Returns a block of the named operand, shaped to broadcast against the same block of the input.
Operands = Callable[[str], Ball]


def _in_parts(
    call: Call, parameter_axes: Sequence[int], whole_axes: Sequence[int], moments: Callable[[Operands], Sequence[Ball]]
) -> Values:
    """Bound a normalization block by block, without splitting `whole_axes`.

    `moments` returns `x - mean` and the variance. `parameter_axes` are the axes of the input that the other operands,
    such as the scale, run along.
    """
    parameter_shape = [size if axis in parameter_axes else 1 for axis, size in enumerate(call.output.shape)]

    def radius(part: Block) -> Values:
        def operand(parameter: str) -> Ball:
            def aligned(array: Array) -> Values:
                if parameter != call.node.operator.primary_input:
                    array = array.transpose(np.argsort(parameter_axes)).reshape(parameter_shape)
                return part_of(array, part)

            centre = aligned(call.raw(parameter)).astype(np.float64)
            return Ball(centre, aligned(call.full_radius(parameter)), call.arithmetic)

        deviation, variance = moments(operand)
        inverse = _inverse_deviation(call, variance)
        result = deviation * inverse
        if call.given("scale"):
            scale = operand("scale")
            result = (result * scale).widened(_merged_factor_underflow(call, inverse, scale) * deviation.max_abs)
        if call.given("bias"):
            result += operand("bias")
        return result.radius_about(call.output[part])

    return assemble(call.output.shape, radius, whole_axes)


def _merged_factor_underflow(call: Call, inverse: Ball, scale: Ball) -> Values:
    """Return what `scale / sqrt(variance + epsilon)` loses to underflow, in a kernel that computes it first."""
    least = (np.abs(inverse.centre) - inverse.radius) * (np.abs(scale.centre) - scale.radius)
    lost = np.minimum(inverse.max_abs * scale.max_abs, call.arithmetic.underflow)
    return np.where(least < call.smallest_normal, lost, 0.0)


def _inverse_deviation(call: Call, variance: Ball) -> Ball:
    """Return `1 / sqrt(variance + epsilon)`."""
    given = call.node["epsilon"]
    cast = float(cast_number(given, call.output_type.name))
    total = variance + variance.constant(cast, abs(cast - given))
    # A variance is never negative, so the sum is at least epsilon, unless that is flushed to zero.
    least = min(cast, given) * (cast >= call.arithmetic.underflow) * (1 - call.epsilon)
    return total.apply_monotonic(lambda x: 1 / np.sqrt(np.maximum(x, least)), lambda size: 4 * call.epsilon * size)


@rule("batchNormalization", bound=_DECOMPOSED)
def _batch_normalization(call: Call) -> Values:
    return _in_parts(call, [call.node["axis"]], (), lambda of: (of("input") - of("mean"), of("variance")))


@rule("instanceNormalization", bound=f"{_DECOMPOSED}; the variance may be `mean(x²) - mean(x)²`")
def _instance_normalization(call: Call) -> Values:
    channels, *plane = map(call.node["layout"].index, "chw")
    return _in_parts(call, [channels], plane, lambda of: _moments(call, of("input"), tuple(plane)))


@rule("layerNormalization", bound="As `instanceNormalization`")
def _layer_normalization(call: Call) -> Values:
    axes = tuple(call.resolved["axes"])
    return _in_parts(call, axes, axes, lambda of: _moments(call, of("input"), axes))


def _moments(call: Call, x: Ball, axes: tuple[int, ...]) -> tuple[Ball, Ball]:
    """Return `x - mean` and the variance over `axes`."""
    deviation = x - x.mean(axes)
    variance = (deviation * deviation).mean(axes)
    if call.tight:
        return deviation, variance
    # The one-pass variance, mean(x * x) - mean(x)^2, rounds at the magnitude of x * x.
    size = x.constant(x.max_abs)
    return deviation, variance.widened(2 * (size * size).mean(axes).radius)
