"""Softmax, and the normalizations: the spec's own decompositions, in ball arithmetic."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

from collections.abc import Callable, Sequence

import numpy as np

from ...core.data_types import Array, Values, cast_number
from ...core.location import Block
from ..parts import assemble, finite_size, part_of
from ..profile import FLOAT32
from .ball import Ball
from .call import Call
from .rules import Summed, rule, unspecified_where
from .terms import RESCALING, has_narrow_long_sum, weighty_terms

_LARGEST_PLAIN_EXPONENT = 12  # past it, exp overflows float16, and the maximum must be subtracted first
_DECOMPOSED = "The spec's decomposition in midpoint-radius arithmetic"


@rule(
    "softmax",
    bound="`y (γ + F) + ε`, and the effect of an error in each exponent of `ε |x - max| + ε |x|`, "
    "where the last term stops at 12 ε in float16",
)
def _softmax(call: Call) -> Values:
    most_terms = []

    def radius(part: Block) -> Values:
        found, terms = _softmax_lanes(call.part(part))
        most_terms.append(np.max(terms))
        return found

    radii = assemble(call.output.shape, radius, [call.node["axis"]])
    return Summed(radii, 0, max(most_terms) < call.terms)


def _softmax_lanes(call: Call) -> tuple[Values, Values]:
    """The radii, and the roundings in each lane's sum."""
    x, size, axis = call.value("input"), call.size("input"), call.node["axis"]
    is_masked = call.full_radius("input") == np.inf
    x[is_masked] = -np.inf
    exponent = x - x.max(axis, keepdims=True)
    # A kernel may scale x before it subtracts the maximum, or not subtract it at all.
    unshifted = np.maximum(FLOAT32.epsilon * size, call.epsilon * np.minimum(size, _LARGEST_PLAIN_EXPONENT))
    doubt = np.where(is_masked, 0.0, call.radius("input") + call.epsilon * finite_size(exponent) + unshifted)
    doubt = unspecified_where(is_masked & (x.max(axis, keepdims=True) < -call.largest / 4), doubt)
    low, high = (np.exp(np.minimum(exponent + side * doubt, 100)) for side in (-1, 1))
    shares, terms = high / (low.sum(axis, keepdims=True) + 1e-200), call.terms
    if has_narrow_long_sum(call.arithmetic, terms):
        terms = weighty_terms(call.arithmetic, shares, (axis,), RESCALING)
    slack = np.exp(np.minimum(call.arithmetic.gamma(terms) + call.function_error, 100))
    least = low / high.sum(axis, keepdims=True) / slack
    most = np.minimum(shares, 1) * slack
    return np.minimum(call.distance(least, most), 1) + (0 if call.tight else call.epsilon), terms


Operands = Callable[[str], Ball]  # a part of each operand, shaped to broadcast against that part of the input


def _in_parts(
    call: Call, parameter_axes: Sequence[int], whole_axes: Sequence[int], moments: Callable[[Operands], Sequence[Ball]]
) -> Values:
    """`moments` gives the deviation and the variance. The input's `parameter_axes` are the axes of the others."""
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
            result = (result * scale).widened(_merged_factor_underflow(call, inverse, scale) * deviation.size)
        if call.given("bias"):
            result += operand("bias")
        return result.radius_about(call.output[part])

    return assemble(call.output.shape, radius, whole_axes)


def _merged_factor_underflow(call: Call, inverse: Ball, scale: Ball) -> Values:
    """Return what `scale / sqrt(variance + epsilon)` loses to underflow, in a kernel that computes it first."""
    least = (np.abs(inverse.centre) - inverse.radius) * (np.abs(scale.centre) - scale.radius)
    return np.where(least < call.smallest_normal, np.minimum(inverse.size * scale.size, call.arithmetic.underflow), 0.0)


def _inverse_deviation(call: Call, variance: Ball) -> Ball:
    given = call.node["epsilon"]
    cast = float(cast_number(given, call.output_type.name))
    total = variance + variance.constant(cast, abs(cast - given))
    # A variance is never negative, so the sum is at least epsilon, unless that is flushed to zero.
    least = min(cast, given) * (cast >= call.arithmetic.underflow) * (1 - call.epsilon)
    return total.through(lambda x: 1 / np.sqrt(np.maximum(x, least)), lambda size: 4 * call.epsilon * size)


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
    deviation = x - x.mean(axes)
    variance = (deviation * deviation).mean(axes)
    if call.tight:
        return deviation, variance
    size = x.constant(x.size)  # one pass, as mean(x * x) - mean(x)^2, rounds at the size of x * x
    return deviation, variance.widened(2 * (size * size).mean(axes).radius)
