"""Cases of `cast` and quantization for an extension float: every value, every tie, and what lies out of range."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from ...accuracy.expected import ACCURACY, TIGHT_REASONS
from ...core.data_types import EXTENSION_FLOATS, FLOAT_TYPES, FORMATS, INTEGER_TYPES, TYPES, Array, Shape, convert
from ...fixtures.case import Case
from ...fixtures.making import tracked_case
from ..drafts import Draft
from ..quantization import Quantization
from ..sketch import Sketch
from ..values import Domain, any_value, as_tensor, finite_values

_MAX_TIES = 400  # a format that has more gets an evenly spread sample
_ARITHMETIC_FLOATS = (*FLOAT_TYPES, *(name for name in EXTENSION_FLOATS if TYPES[name].is_arithmetic_float))
# The shapes of the scales for an input of `_QUANTIZED_SHAPE`.
_QUANTIZED_SHAPE = (6, 64)
_SCALE_SHAPES = {"tensor": (1, 1), "first-axis": (6, 1), "last-axis": (1, 64), "blocks": (6, 2), "tiles": (3, 4)}
_SCALES = {"power-of-two": (0.25, 0.5, 1, 2), "decimal": (0.3, 0.7, 1.1, 1.9)}

Build = Callable[[Sketch], object]


def conversion_drafts(operator: str, data_type: str) -> Iterator[Draft]:
    """Yield a `Draft` for each of the operator's cases that converts chosen values to or from an extension float."""
    if operator == "cast":
        yield from _casts(data_type)
    elif operator in ("quantizeLinear", "dequantizeLinear") and not TYPES[data_type].is_arithmetic_float:
        yield from _quantizations(operator, data_type)


def _draft(name: str, build: Build, advisory: str = "", *, chained: bool = False) -> Draft:
    def draw(name: str, seed: str) -> Case:
        sketch = Sketch(seed, chained=chained, tight=advisory in TIGHT_REASONS)
        build(sketch)
        return tracked_case(name, sketch.graph(), sketch.tracker, advisory, ["graph"] if chained else [])

    return Draft(f"{name} ({advisory})" if advisory else name, draw, attempts=1)


def _near_ties(source: str, target: str) -> Array:
    """Return, in the source type, the midpoints between the target's normal or 8-bit values, and their neighbours."""
    steps = finite_values(target)
    if TYPES[target].is_arithmetic_float:  # a backend may flush the subnormals of such a type
        steps = steps[np.abs(steps) >= FORMATS[target].smallest_normal]
    ties = ((steps[:-1] + steps[1:]) / 2)[:: steps.size // _MAX_TIES | 1]
    ties = ties[(np.abs(ties) >= FORMATS[source].smallest_normal) & (np.abs(ties) < FORMATS[source].largest)]
    nudge = FORMATS[source].spacing(ties)
    return convert(np.stack([ties - nudge, ties, ties + nudge], 1), source)


def _out_of_range(source: str, target: str) -> Array:
    """Return values of the source type around the point at which the target overflows, and far beyond it."""
    largest = FORMATS[target].largest
    near = largest + FORMATS[target].spacing(largest) * np.array([0, 0.25, 0.75, 1, 2])
    sizes = np.array([*near, FORMATS[source].largest, math.inf])
    return convert(np.stack([sizes, -sizes]), source)


def _casts(data_type: str) -> Iterator[Draft]:
    def cast(values: Callable[[], Array], *targets: str, constant: bool = False) -> Build:
        def build(sketch: Sketch) -> None:
            x = sketch.source("x", values(), constant)
            for target in targets:
                x = sketch.call("cast", input=x, dataType=target)

        return build

    for source in (name for name in _ARITHMETIC_FLOATS if FORMATS[name].precision > FORMATS[data_type].precision):
        ties, to = partial(_near_ties, source, data_type), f"dataType={data_type}"
        yield _draft(f"cast {source} near-ties {to}", cast(ties, data_type))
        yield _draft(f"cast {source} near-ties {to}", cast(ties, data_type), ACCURACY)
        yield _draft(f"cast {source} near-ties {to} constants=all", cast(ties, data_type, constant=True))
        yield _draft(f"cast {source} near-ties {to} and back", cast(ties, data_type, source), chained=True)
        if FORMATS[source].largest > FORMATS[data_type].largest:
            yield _draft(f"cast {source} out-of-range {to}", cast(partial(_out_of_range, source, data_type), data_type))
    if TYPES[data_type].is_arithmetic_float:  # `single_nodes` has the rest
        return
    for other in _ARITHMETIC_FLOATS:
        yield _draft(f"cast {data_type} every-value dataType={other}", cast(partial(_every, data_type), other))
        for source, target in ((other, data_type), (data_type, other)):
            values = partial(as_tensor, [math.nan, 1, -math.nan, -2], source, (4,))
            yield _draft(f"cast {source} nans dataType={target}", cast(values, target), "nan")
    for other in INTEGER_TYPES:
        yield _draft(f"cast {data_type} every-value dataType={other}", cast(partial(_every, data_type, other), other))
        yield _draft(f"cast {other} every-value dataType={data_type}", cast(partial(_integers, other), data_type))


def _every(data_type: str, within: str = "float32") -> Array:
    """Return every finite value of an 8-bit float that lies in the range of another type."""
    values, (lowest, highest) = finite_values(data_type), TYPES[within].range
    return convert(values[(lowest <= values) & (values <= highest)], data_type)


def _integers(data_type: str) -> Array:
    """Return the integers of a type from -500 to 500, and the ends of its range."""
    lowest, highest = TYPES[data_type].range
    return np.array([lowest, *range(max(lowest + 1, -500), min(highest, 501)), highest], data_type)


def _quantizations(operator: str, data_type: str) -> Iterator[Draft]:
    build = _quantize if operator == "quantizeLinear" else _dequantize
    for floats, blocks, scale in product(_ARITHMETIC_FLOATS, _SCALE_SHAPES, _SCALES):
        first, second = (floats, data_type) if build is _quantize else (data_type, floats)
        name = f"{operator} {first} type={second} blocks={blocks} scale={scale}"
        yield _draft(name, partial(build, floats, data_type, _SCALE_SHAPES[blocks], _SCALES[scale]))
    for floats in _ARITHMETIC_FLOATS:
        if build is _quantize:
            name = f"{operator} {floats} out-of-range type={data_type}"
            yield _draft(name, partial(_quantize_out_of_range, floats, data_type))
            yield _draft(
                f"{operator} {floats} type={data_type} and back", partial(_and_back, floats, data_type), chained=True
            )
        else:
            name = f"{operator} {data_type} type={floats} as the weights of matmul"
            yield _draft(name, partial(_weights, floats, data_type), chained=True)


def _parameters(sketch: Sketch, floats: str, data_type: str, shape: Shape, scales: tuple[float, ...]) -> Quantization:
    """Return parameters for quantizing to a float type: random scales, and zero points of 0, as engines require."""
    drawn = np.reshape(sketch.random.choices(scales, k=math.prod(shape)), shape)
    return Quantization.of(drawn, 0, data_type, floats)


def _quantize(floats: str, data_type: str, shape: Shape, scales: tuple[float, ...], sketch: Sketch) -> None:
    """Add a call whose quotients are ties and their neighbours, or lie a quarter of a step from a value."""
    parameters, count = _parameters(sketch, floats, data_type, shape, scales), math.prod(_QUANTIZED_SHAPE)
    if scales == _SCALES["power-of-two"]:
        quotients = np.array(sketch.random.choices(_near_ties(floats, data_type).ravel().tolist(), k=count))
    else:
        quotients = np.array(any_value(sketch.random, data_type, count, Domain()))
        quotients += np.copysign(FORMATS[data_type].spacing(quotients) / 4, quotients)
    each = np.kron(parameters.scale.astype(np.float64), np.ones(np.floor_divide(_QUANTIZED_SHAPE, shape)))
    parameters.quantize(sketch, sketch.source("x", convert(quotients.reshape(_QUANTIZED_SHAPE) * each, floats)))


def _quantize_out_of_range(floats: str, data_type: str, sketch: Sketch) -> None:
    Quantization.of(1, 0, data_type, floats).quantize(sketch, sketch.source("x", _out_of_range(floats, data_type)))


def _any_values(sketch: Sketch, data_type: str, shape: Shape) -> Array:
    return as_tensor(any_value(sketch.random, data_type, math.prod(shape), Domain()), data_type, shape)


def _dequantize(floats: str, data_type: str, shape: Shape, scales: tuple[float, ...], sketch: Sketch) -> None:
    x = sketch.source("x", _any_values(sketch, data_type, _QUANTIZED_SHAPE))
    _parameters(sketch, floats, data_type, shape, scales).dequantize(sketch, x)


def _and_back(floats: str, data_type: str, sketch: Sketch) -> None:
    """Add a pair of nodes that an optimizer may not cancel, since the first one rounds."""
    Quantization.of(0.5, 0, data_type, floats).round_trip(
        sketch, sketch.source("x", sketch.random_array(floats, (5, 7)))
    )


def _weights(floats: str, data_type: str, sketch: Sketch) -> None:
    """Add a product with dequantized weights, which is the form in which engines compute with 8-bit floats."""
    weights = sketch.source("weights", sketch.random_array(data_type, (4, 8)), constant=True)
    b = _parameters(sketch, floats, data_type, (1, 8), _SCALES["power-of-two"]).dequantize(sketch, weights)
    sketch.call("matmul", a=sketch.source("x", sketch.random_array(floats, (3, 4))), b=b)
