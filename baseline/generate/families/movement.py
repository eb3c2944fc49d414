"""The families of the operators that only move data."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

from ...core.data_types import SPEC_TYPES, TYPES, is_float
from ...core.location import replace
from ...graph.disputes import SCALAR_PAD, STRIDE_ABOVE_SIZE
from ...ops.traits import FOUR_BIT
from ..draw import FAMILIES, Draw, Family
from ..shapes import AXES, AXIS, factorization
from .common import ADDED_AXES, COPY_STYLES, FLAG, ONE_WAY, beyond_narrower_types, broadcast_pair

_REAL_WORK: dict[str, dict[str, Any]] = {
    "slice": {"starts": "inside", "extent": "short"},
    "split": {"splits": "uneven"},
    "concat": {"inputs": "two", "axis": "last"},
    "expand": {"broadcast": "outer"},
    "reshape": {"newShape": "higher"},
    "transpose": {"permutation": "rotated"},
    "reverse": {"axes": "last"},
    "tile": {"repetitions": "last"},
    "pad": {"padding": "last"},
    "triangular": {"diagonal": 0},
    "gather": {"indices": "list"},
    "gatherElements": {"length": "same"},
    "scatterElements": {"length": "fewer"},
    "gatherND": {"indices": "list"},
    "scatterND": {"indices": "list"},
}


def movement_family(
    name: str,
    sizes: Sequence[str] = (),
    extras: Sequence[Mapping[str, Any]] = (),
    disputes: Mapping[tuple[str, Any], str] | None = None,
    /,
    **choices: Sequence[Any],
) -> Callable[[Callable[[Draw], None]], Callable[[Draw], None]]:
    """Return a decorator that registers a function as the family of a data-moving operator."""

    def register(draw: Callable[[Draw], None]) -> Callable[[Draw], None]:
        FAMILIES[name] = Family(
            draw,
            choices,
            sizes,
            styles=COPY_STYLES,
            integer_styles={"wide": ""},
            extras=extras,
            disputes=disputes or {},
            real_work=_REAL_WORK[name],
        )
        return draw

    return register


def _some_axes(draw: Draw, kind: str, limit: int = 3) -> list[int]:
    """Return the axes for an operator to change. A large shape gets fewer, to keep the result small."""
    if not draw.rank:
        return []
    fixed = {"first": [0], "middle": [draw.rank // 2], "last": [draw.rank - 1], "all": list(range(draw.rank))}
    if kind in fixed:
        return fixed[kind]
    limit = limit if math.prod(draw.shape) <= 64 else 2 if math.prod(draw.shape) <= 200 else 1
    return draw.random.sample(range(draw.rank), min(draw.rank, limit))


@movement_family(
    "slice",
    (),
    [{"shape": (270,), "choices": {"starts": "far", "extent": "short"}}],
    {("strides", "beyond"): STRIDE_ABOVE_SIZE},
    starts=("zero", "inside"),
    extent=("to-end", "short", "one"),
    strides=(None, "ones", "uneven", "beyond"),
)
def _slice(draw: Draw) -> None:
    if draw.given is None and draw.recipe.shape is None and draw.recipe.form != "single":
        for axis in _some_axes(draw, "some", 2) if math.prod(draw.shape) <= 120 else ():
            draw.shape = replace(draw.shape, axis, draw.shape[axis] + draw.random.choice((3, 4)))
    starts, sizes, strides = [], [], []
    for size in draw.primary_input():
        start = 0 if draw["starts"] == "zero" or size == 1 else draw.random.choice((1, 2) if size > 3 else (0, 1))
        start = size - 9 if draw["starts"] == "far" else start
        left = size - start
        short = 1 if draw["extent"] == "one" and draw.random.random() < 0.5 else max(left - 1, min(left, 2))
        starts.append(start)
        sizes.append(left if draw["extent"] == "to-end" else short)
        uneven = draw.random.choice((2, 3) if sizes[-1] > 3 else (1, 2) if sizes[-1] > 2 else (1,))
        strides.append(
            {"uneven": uneven, "beyond": draw.random.choice((uneven, sizes[-1] + 1))}.get(draw["strides"], 1)
        )
    draw.set(starts=starts, sizes=sizes, strides=strides if draw["strides"] else None)


@movement_family("split", ["parts"], axis=(None, *AXIS), splits=("one", "count", "list-of-one", "even-list", "uneven"))
def _split(draw: Draw) -> None:
    axis, parts = draw.axis(), min(draw.size("parts", 2, 3, 4), 70)
    if (draw.recipe.shape is None and math.prod(draw.shape) <= 130) or "parts" in draw.recipe.sizes:
        draw.shape = replace(draw.shape, axis, parts * draw.random.choice((1, 2) if parts > 3 else (2, 3)))
    length = draw.primary_input()[axis]
    if draw["splits"] == "uneven":
        cuts = sorted(draw.random.sample(range(1, length), min(parts, length) - 1))
        draw.set(splits=[end - start for start, end in zip([0, *cuts], [*cuts, length])])
        return
    count = next(n for n in range(min(parts, length), 0, -1) if length % n == 0)
    count = 1 if "one" in draw["splits"] and "parts" not in draw.recipe.sizes else count
    draw.set(splits=[length // count] * count if "list" in draw["splits"] else count)


# Cases of 4-bit operands that start in the middle of a byte.
_MISALIGNED_4_BIT = [
    {"data_type": x, "shape": (3, 5), "choices": {"axis": axis, "inputs": "several", "constants": constants}}
    for x, axis, constants in product(FOUR_BIT, ("first", "last"), ("none", "weights", "all"))
]


@movement_family(
    "concat",
    ["parts"],
    [{"shape": (259,), "choices": {"inputs": "two"}}, *_MISALIGNED_4_BIT],
    axis=AXIS,
    inputs=("one", "two", "several", "repeated"),
)
def _concat(draw: Draw) -> None:
    axis = draw.axis()
    count = min(draw.recipe.sizes.get("parts", 0), 70) or {"one": 1, "several": 4}.get(draw["inputs"], 2)
    shape = draw.primary_input()
    names = [draw.arguments["inputs"]]
    for i in range(1, count if math.prod(shape) < 100 else min(count, 2)):
        shared = draw.existing(
            lambda other: len(other) == len(shape) and replace(other, axis, 0) == replace(shape, axis, 0)
        )
        names.append(shared or draw.new("inputs", replace(shape, axis, 1 + i % 3 if math.prod(shape) < 100 else 1)))
    if draw["inputs"] == "repeated":
        names.append(names[0])
    if max(shape) < 200:  # a long operand stays first, so that the others get large offsets
        draw.random.shuffle(names)
    draw.set(inputs=names)


@movement_family("expand", (), [ADDED_AXES], broadcast=ONE_WAY)
def _expand(draw: Draw) -> None:
    if draw.given is None:
        full, shape = broadcast_pair(draw, draw.shape, draw["broadcast"])
        draw.primary_input(shape)
    else:
        grown = [draw.random.choice((1, 2, 3)) if size == 1 else size for size in draw.primary_input()]
        full = (*([2] if draw["broadcast"] in ("lower-rank", "inner-lower-rank", "scalar") else []), *grown)
    draw.set(newShape=list(full))


@movement_family("reshape", newShape=("same-rank", "flat", "lower", "higher", "ones-added", "ones-removed"))
def _reshape(draw: Draw) -> None:
    shape, kind = list(draw.primary_input()), draw["newShape"]
    if kind == "ones-removed":
        shape = [size for size in shape if size > 1]
    elif kind == "ones-added" and len(shape) < 8:
        shape.insert(draw.random.randrange(len(shape) + 1), 1)
    else:
        rank = {"flat": 1, "lower": draw.rank - 1, "higher": min(draw.rank + 1, 8)}.get(kind, draw.rank)
        shape = list(factorization(draw.random, math.prod(shape), max(rank, math.prod(shape) > 1)))
    draw.set(newShape=shape)


@movement_family(
    "transpose", permutation=(None, "identity", "rotated", "rotated-back", "last-two", "first-two", "shuffled")
)
def _transpose(draw: Draw) -> None:
    axes = list(range(len(draw.primary_input())))
    orders = {
        "identity": axes,
        "rotated": axes[1:] + axes[:1],
        "rotated-back": axes[-1:] + axes[:-1],
        "last-two": axes[:-2] + axes[-2:][::-1],
        "first-two": axes[:2][::-1] + axes[2:],
        "shuffled": draw.random.sample(axes, len(axes)),
    }
    draw.set(permutation=orders.get(draw["permutation"]))


@movement_family("reverse", axes=AXES)
def _reverse(draw: Draw) -> None:
    draw.axes()
    draw.primary_input()


@movement_family("tile", ["times"], repetitions=("ones", "first", "last", "several"))
def _tile(draw: Draw) -> None:
    draw.primary_input()
    axes = [] if draw["repetitions"] == "ones" else _some_axes(draw, draw["repetitions"], 2)
    if "times" in draw.recipe.sizes:
        axes = _some_axes(draw, "last")
    small = math.prod(draw.shape) <= 64
    draw.set(repetitions=[(draw.size("times", 2, 3) if small else 2) if a in axes else 1 for a in range(draw.rank)])


_FILLS = [
    {"data_type": data_type, "choices": {"mode": None, "value": value, "padding": "several"}}
    for data_type in SPEC_TYPES
    for value in (("large", "infinite") if is_float(data_type) else ("large", "beyond-type"))
]


@movement_family(
    "pad",
    ["amount"],
    _FILLS,
    {("rank", 0): SCALAR_PAD},
    mode=(None, "constant", "edge", "reflection"),
    value=(None, "zero", "positive", "negative"),
    padding=("zeros", "first", "last", "several", "before", "after", "widest"),
)
def _pad(draw: Draw) -> None:
    kind = "last" if "amount" in draw.recipe.sizes else draw["padding"]
    axes = [] if kind == "zeros" else _some_axes(draw, kind, 1 if kind == "widest" else 2)
    draw.widen(axes)
    shape = draw.primary_input()
    before, after = [0] * draw.rank, [0] * draw.rank
    for axis in axes:
        amounts = draw.random.sample((1, 2) if math.prod(shape) <= 64 else (0, 1), 2)
        if kind == "widest" and shape[axis] < 8:
            amounts[draw.random.randrange(2)] = shape[axis] + 1
        amounts[0] = draw.recipe.sizes.get("amount", amounts[0])
        if draw["mode"] == "reflection":
            amounts = [min(amount, shape[axis] - 1) for amount in amounts]
        before[axis], after[axis] = 0 if kind == "after" else amounts[0], 0 if kind == "before" else amounts[1]
    floats = is_float(draw.data_type)
    values = {
        "zero": 0,
        "positive": 5.3 if floats else 123,
        "negative": -6.7 if floats else -125 if TYPES[draw.data_type].is_signed else 125,
        "large": beyond_narrower_types(draw.data_type),
        "infinite": -math.inf,
        "beyond-type": 2**65 + 5,
    }
    draw.set(beginningPadding=before, endingPadding=after, value=values.get(draw["value"]))


@movement_family(
    "triangular",
    (),
    [
        {"data_type": data_type, "shape": (4, 5), "values": values, "choices": {"upper": upper, "diagonal": 0}}
        for data_type in ("float32", "float16")
        for values in ("infinities", "nans")
        for upper in (False, True)
    ]
    + [{"choices": {"upper": upper, "diagonal": far}} for upper in (False, True) for far in (2**31 - 1, -(2**31))],
    upper=FLAG,
    diagonal=(None, 0, 1, -1, 2, -2, 9, -9),
)
def _triangular(draw: Draw) -> None:
    draw.widen([draw.rank - 2, draw.rank - 1])
    draw.primary_input()
