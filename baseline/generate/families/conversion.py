"""How the test generators call `cast`, `quantizeLinear` and `dequantizeLinear`."""

import math
from functools import partial
from typing import Any

import numpy as np

from ...accuracy.expected import ACCURACY
from ...core.data_types import FLOAT_TYPES, SPEC_TYPES, TYPES, Shape, is_float
from ...core.location import replace
from ...ops.traits import FOUR_BIT
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..quantization import Quantization
from ..settings import SETTINGS, Settings
from ..values import Domain, ordinary, wide
from .common import ADVISORY_STYLES


def _cast(draw: Draw) -> None:
    source, target, count = draw.data_type, draw["dataType"], math.prod(draw.shape)
    if target == "other":
        target = "int32" if source == "float32" else "float32"
        draw.set(dataType=target)
    values: list[Any] | None = None
    if is_float(source) and not is_float(target) and not draw.recipe.advisory:  # keep within the target's range
        top = min(TYPES[target].highest, TYPES[source].highest // 1000 * 1000, 2**64) * 0.99
        if draw.recipe.values == "wide":
            whole = wide(draw.random, target, count, Domain(limit=lambda highest, count: int(top)))
            values = [x + (math.copysign(0.75, x) if abs(x) < 100 else 0.0) for x in whole]
        elif not TYPES[target].is_signed:
            values = [abs(x) for x in draw.values("input", count)]
    elif is_float(target) and draw.recipe.values == "halves":
        values = _near_ties(draw, count)
    draw.primary_input(values=values)


def _near_ties(draw: Draw, count: int) -> list[Any]:
    """Return values halfway between two neighbouring floats of the target type, and just above and below that."""
    bits, source = TYPES[draw["dataType"]].format.precision, draw.data_type
    half = 4 if bits < 24 or is_float(source) else 2 ** (TYPES[source].bits - bits - 3)
    ties = [(2**bits + 2 * draw.random.randrange(100) + 1) * half for _ in range(count)]
    return [tie + (i % 3 - 1) * (2**-9 if is_float(source) else 1) for i, tie in enumerate(ties)]


_TIES = [
    ("float32", "float16"),
    ("int32", "float16"),
    *((x, "float32") for x in ("int32", "uint32", "int64", "uint64")),
]
FAMILIES["cast"] = Family(
    _cast,
    {"dataType": SPEC_TYPES},
    styles={"wide": "", "landmarks": ""},
    integer_styles={"wide": ""},
    typing="dataType",
    real_work={"dataType": "other"},
    long_input=lambda length: {"shape": (length,), "choices": {"dataType": "other"}},
    positional=False,
    extras=[
        *({"data_type": a, "values": "halves", "choices": {"dataType": b}} for a, b in _TIES),
        {"values": "halves", "choices": {"dataType": "float16"}, "advisory": ACCURACY},
        *({"values": "halves", "choices": {"dataType": x}} for x in ("int32", "int8", "int64")),
        *({"values": "moderate", "choices": {"dataType": x}, "advisory": "cast-range"} for x in ("int8", "uint8")),
        *(
            {"data_type": a, "values": values, "choices": {"dataType": b}, "advisory": advisory}
            for a, b in (FLOAT_TYPES, FLOAT_TYPES[::-1])
            for values, advisory in (ADVISORY_STYLES | {"infinities": "", "overflowing": ""}).items()
        ),
    ],
)

_BLOCKS = ("tensor", "first-axis", "last-axis", "blocks", "blocks-on-two-axes", "elements")
_QUANTIZED = ("uint8", "int8", "int32", "uint32", *FOUR_BIT)
_MIDDLE_OF_A_BYTE = Domain(integers=(-60, 60), unsigned=(70, 190))


def _scale_shape(draw: Draw) -> Shape:
    """Return the shape of the scales. May enlarge the planned input, so that it has several blocks."""
    kind, axes = draw["blocks"], list(range(draw.rank))
    if kind == "elements" or not axes:
        return draw.shape
    if not kind.startswith("blocks"):
        chosen = {"tensor": [], "first-axis": axes[:1], "last-axis": axes[-1:]}[kind]
        draw.widen(chosen)
        return tuple(size if axis in chosen else 1 for axis, size in enumerate(draw.shape))
    counts = list(draw.shape) if kind == "blocks" else [1] * draw.rank
    for i, axis in enumerate(draw.random.sample(axes, min(draw.rank, 1 if kind == "blocks" else 2))):
        if draw.given is None and draw.recipe.shape is None and math.prod(draw.shape) < 100:
            draw.shape = replace(draw.shape, axis, (6, 4)[i])
        counts[axis] = next((n for n in draw.random.sample((2, 3), 2) if draw.shape[axis] % n == 0), 1)
    return tuple(counts)


def _scales(draw: Draw, count: int, typical: float) -> list[float]:
    if draw["scale"] == "power-of-two":
        return [math.ldexp(1, math.frexp(typical)[1] + draw.random.randrange(-2, 2)) for _ in range(count)]
    return [float(f"{x * typical:.3g}") for x in ordinary(draw.random, "float32", count, Domain(0.5, 2))]


def _zero_points(draw: Draw, data_type: str, count: int) -> list[Any]:
    if draw["zeroPoint"] == "zero":
        return [0] * count
    middle = Domain(integers=(-3, 3), unsigned=(5, 11)) if TYPES[data_type].is_packed else _MIDDLE_OF_A_BYTE
    return ordinary(draw.random, data_type, count, middle)


def _quantize(draw: Draw) -> None:
    """Draw a call of `quantizeLinear` whose quotients are either exact ties or far from one."""
    shape, data_type = _scale_shape(draw), draw["type"]
    typical = 0.3
    if draw.given is not None:
        typical = min(max(float(np.abs(draw.sketch.values[draw.given]).max()) / 12, 0.01), 100)
    scales = _scales(draw, math.prod(shape), typical)
    values = None
    if draw.given is None and draw.recipe.values in ("ordinary", "wide"):
        each = np.reshape(scales, shape)
        for axis, size in enumerate(draw.shape):
            each = each.repeat(size // shape[axis], axis)
        reach = 50 if draw.recipe.values == "ordinary" else 400
        if TYPES[data_type].is_packed:
            reach //= 8
        if draw.recipe.values == "wide" and TYPES[data_type].bits == 32 and draw.data_type == "float32":
            reach = 5 * 10**9
        fractions = (0.5, 0.5, 0.25, 0.75, 0) if draw["scale"] == "power-of-two" else (0.3, 0.7, 0)
        steps = [draw.random.randrange(-reach, reach) + draw.random.choice(fractions) for _ in range(each.size)]
        digits = 9 if draw["scale"] == "power-of-two" else 4
        values = [float(f"{x * scale:.{digits}g}") for x, scale in zip(steps, each.ravel().tolist())]
    draw.primary_input(values=values)
    draw.operand("scale", shape, scales)
    draw.operand("zeroPoint", shape, _zero_points(draw, data_type, len(scales)), data_type)


def _dequantize(draw: Draw) -> None:
    shape = _scale_shape(draw)
    may_overflow = TYPES[draw.data_type].highest > TYPES[draw["type"]].highest
    domain = Domain(unsigned=(0, 255), limit=lambda highest, count: 20000 if may_overflow else highest)
    draw.primary_input(values=draw.values("input", math.prod(draw.shape), domain=domain))
    scales = _scales(draw, math.prod(shape), 0.05)
    draw.operand("scale", shape, scales, draw["type"])
    draw.operand("zeroPoint", shape, _zero_points(draw, draw.data_type, len(scales)))


_QUANTIZATION = {"blocks": _BLOCKS, "scale": ("power-of-two", "decimal"), "zeroPoint": ("zero", "nonzero", "nonzero")}
# Shapes in which 4-bit rows, blocks and zero points start in the middle of a byte.
_ODD_BLOCKS: list[dict[str, Any]] = [
    {"shape": shape, "choices": {"blocks": blocks, "zeroPoint": "nonzero", "constants": constants}}
    for shape, blocks in (((), "tensor"), ((9,), "blocks"), ((3, 9), "blocks-on-two-axes"), ((5, 3), "first-axis"))
    for constants in ("none", "weights", "all")
]
FAMILIES["quantizeLinear"] = Family(
    _quantize,
    {"type": _QUANTIZED, **_QUANTIZATION},
    styles={"wide": "", "moderate": "", "infinities": ""},
    typing="type",
    extras=[
        {"choices": {"type": x, "scale": "power-of-two", "zeroPoint": "nonzero", "blocks": "elements"}, "shape": (19,)}
        for x in _QUANTIZED
    ]
    + [{**odd, "choices": {"type": x, **odd["choices"]}} for x in FOUR_BIT for odd in _ODD_BLOCKS],
)
FAMILIES["dequantizeLinear"] = Family(
    _dequantize,
    {"type": FLOAT_TYPES, **_QUANTIZATION},
    integer_styles={"wide": ""},
    typing="type",
    extras=[{**odd, "data_type": x} for x in FOUR_BIT for odd in _ODD_BLOCKS],
)


def _cast_and_back(data_type: str, x: Value) -> Value:
    """Cast to a type, or to the other float type if it is "", and back."""
    own = x.tensor.data_type
    return x.call("cast", dataType=data_type or FLOAT_TYPES[own == "float32"]).call("cast", dataType=own)


def _requantized(scale: float, zero_point: int, data_type: str, x: Value, *, per_channel: bool = False) -> Value:
    """Quantize and dequantize, as a quantized model does between its layers."""
    steps = np.arange(x.size("c")).reshape(x.along("c", x.size("c"), 1)) % 7 if per_channel else 0
    parameters = Quantization.of(scale * (1 + steps / 4), zero_point, data_type, x.tensor.data_type)
    return x.builder.value(parameters.round_trip(x.builder.sketch, x.name))


_UINT8, _INT8 = partial(_requantized, 0.0473, 121, "uint8"), partial(_requantized, 0.0219, -9, "int8")
SETTINGS["cast"] = Settings(
    "conversion",
    {"": partial(_cast_and_back, ""), "integer": partial(_cast_and_back, "int32")},
    idle=lambda x: {"dataType": x.data_type},
    leads=True,
)
SETTINGS["quantizeLinear"] = Settings(
    "conversion",
    {"": _UINT8, "saturating": _INT8, "per-channel": partial(_INT8, per_channel=True)},
    undoing={"again": (_UINT8, "quantizeLinear", _UINT8), "rescaled": (_UINT8, "quantizeLinear", _INT8)},
)
