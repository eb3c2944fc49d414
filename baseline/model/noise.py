"""How large rounding noise is: the distance from the reference to a twin that is disturbed at every operator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..accuracy.parts import parts
from ..accuracy.profile import FLOAT32, PRECISIONS
from ..core.data_types import Array, type_of
from ..core.evaluate import evaluate
from ..core.tensor import Tensor
from ..graph.program import Node
from ..ops.traits import Kind
from .piece import Piece

Arrays = Mapping[str, Array]

FAR_ABOVE = 16  # times the noise
_LOUD = 8
_MAX_TWINS = 4
_BEYOND_CHANCE = 1000
_FLIPPED = 1 / 256  # the share of quantized values that an integer kernel is taken to round the other way


@dataclass(frozen=True, slots=True)
class Size:
    """Of a tensor or a difference. The mean shows an error that is everywhere, and the peak one that is local."""

    rms: float
    peak: float

    def over(self, other: "Size") -> float:
        return max(self.rms / other.rms, self.peak / other.peak) if other.peak < math.inf else 0.0

    def at_least(self, other: "Size") -> "Size":
        return Size(max(self.rms, other.rms), max(self.peak, other.peak))


def difference(want: Array, got: Array | None) -> Array:
    """From zero, if `got` is None. It is 0 where `want` is not finite, or so large that it can only be a mask."""
    record, wanted = type_of(want), want.astype(np.float64)
    with np.errstate(invalid="ignore"):
        apart = np.abs(wanted if got is None else wanted - got.astype(np.float64))
    if not record.is_float:
        return np.asarray(apart)
    return np.where(np.abs(wanted) < record.highest / 4, np.where(np.isnan(apart), np.inf, apart), 0.0)


def distance(want: Array, got: Array | None = None) -> Size:
    energy = peak = 0.0
    for part in parts(want.shape):
        apart = np.ravel(difference(np.asarray(want[part]), None if got is None else np.asarray(got[part])))
        energy, peak = energy + float(apart @ apart), max(peak, float(apart.max()))
    return Size(math.sqrt(energy / want.size), peak)


def relative_error(want: Arrays, got: Arrays) -> float:
    """In the 2-norm, of the worst output."""
    return max(distance(array, got[name]).rms / (distance(array).rms or 1) for name, array in want.items())


def _one_rounding(want: Array) -> Size:
    record = type_of(want)
    if not record.is_float:
        return Size(math.sqrt(_FLIPPED), 1)
    precision, size = PRECISIONS[record.name], distance(want)
    return Size(*(precision.epsilon / 2 * max(part, precision.smallest_normal) for part in (size.rms, size.peak)))


def over_one_rounding(want: Arrays, got: Arrays) -> float:
    """A ceiling on `over_noise` that costs no run."""
    errors = ((array, distance(array, got[name])) for name, array in want.items())
    return max(error.over(_one_rounding(array)) if error.peak else 0.0 for array, error in errors)


def over_noise(piece: Piece, want: Arrays, got: Arrays) -> float:
    """The error of the worst output, as a multiple of its noise."""
    errors = {name: distance(array, got[name]) for name, array in want.items()}

    def ratio(loudness: float, seed: int) -> float:
        twin = computed(piece, loudness, seed)
        return max(errors[name].over(distance(x, twin[name]).at_least(_one_rounding(x))) for name, x in want.items())

    least = ratio(1, 0)
    # A few large elements may make up the error, and one twin may spare them by chance. Or rounding may have tipped a
    # comparison, which a louder twin would most likely tip too.
    for seed in range(1, _MAX_TWINS):
        if least <= FAR_ABOVE or (seed > 1 and least > _BEYOND_CHANCE):
            break
        least = min(least, _LOUD * ratio(_LOUD, seed))
    return least


def computed(piece: Piece, loudness: float = 0, seed: int = 0, out_of_bounds: str = "clamp") -> dict[str, Array]:
    """The reference's outputs or, with a loudness, the twin's."""
    random = np.random.default_rng(seed)
    live = {name: Tensor.of(array) for name, array in piece.graph.inputs.items()}
    results: dict[str, Array] = {}
    for layer, node, finished in piece.steps():
        try:
            outputs = _evaluated(node, live, loudness, random, out_of_bounds)
        except IndexError as error:
            raise IndexError(f"layer {layer.name!r}: {error}") from None
        live |= {name: Tensor.of(array) for name, array in zip(node.outputs, outputs)}
        results |= {name: live[name].data for name in node.outputs if name in piece.outputs}
        for name in finished:
            del live[name]
    return results


def _evaluated(
    node: Node, live: Mapping[str, Tensor], loudness: float, random: np.random.Generator, out_of_bounds: str
) -> list[Array]:
    defined = node.define(live, out_of_bounds)
    if not loudness or node.operator.traits.kind is Kind.MOVEMENT:
        return [evaluate(output) for output in defined]
    primary_input = live[node.primary_input]
    terms = primary_input.shape[node["axis"]] if node.operator.traits.reduces_axis else defined[0].terms
    # A sum's roundings grow as the root of its length, and blocked sums stay well below a plain loop's.
    summing = FLOAT32.epsilon * math.sqrt(terms) / 4
    operands = {name: live[name] for _, name in node.operands()}
    operands[node.primary_input] = Tensor.of(_disturbed(primary_input.data, loudness, summing, random))
    outputs = [evaluate(output) for output in node.define(operands, out_of_bounds)]
    if node.operator.traits.quantizes:
        return [_flipped(outputs[0], loudness, random)]
    return [_disturbed(array, loudness, summing, random) for array in outputs]


def _disturbed(array: Array, loudness: float, summing: float, random: np.random.Generator) -> Array:
    """Whole numbers stay as they are: they are masks, indices and counts."""
    record = type_of(array)
    if not record.is_float:
        return array
    reach = np.float32(loudness * max(PRECISIONS[record.name].epsilon, summing))
    result = np.empty(array.shape, array.dtype)
    with np.errstate(all="ignore"):
        for part in parts(array.shape):
            values = np.asarray(array[part], np.float32)
            shift = values * (reach * (2 * random.random(values.shape, np.float32) - 1))
            result[part] = np.where(values == np.rint(values), values, values + shift)
    return result


def _flipped(steps: Array, loudness: float, random: np.random.Generator) -> Array:
    if steps.size == 1:  # a zero point
        return steps
    result = np.array(steps, order="C")
    places = random.integers(steps.size, size=math.ceil(steps.size * _FLIPPED * loudness))
    moved = result.flat[places].astype(np.int64) + random.choice([-1, 1], places.size)
    result.flat[places] = np.clip(moved, *type_of(steps).range).astype(steps.dtype)
    return result
