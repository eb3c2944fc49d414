"""How the test generators call the operators that only move data."""

import math
from itertools import product

from ...core.data_types import SPEC_TYPES, TYPES, is_float
from ...core.location import replace
from ...graph.disputes import SCALAR_PAD, STRIDE_ABOVE_SIZE
from ...ops.traits import FOUR_BIT
from ..draw import FAMILIES, Draw
from ..shapes import AXES, AXIS, factorization
from .common import ADDED_AXES, FLAG, ONE_WAY, along_axes, beyond_narrower_types, broadcast_pair, movement_family


def _some_axes(draw: Draw, kind: str, limit: int = 3) -> list[int]:
    """Return the axes for an operator to change. A large shape gets fewer, to keep the result small."""
    if not draw.rank:
        return []
    fixed = {"first": [0], "middle": [draw.rank // 2], "last": [draw.rank - 1], "all": list(range(draw.rank))}
    if kind in fixed:
        return fixed[kind]
    limit = limit if math.prod(draw.shape) <= 64 else 2 if math.prod(draw.shape) <= 200 else 1
    return draw.random.sample(range(draw.rank), min(draw.rank, limit))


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


FAMILIES["slice"] = movement_family(
    _slice,
    {"starts": ("zero", "inside"), "extent": ("to-end", "short", "one"), "strides": (None, "ones", "uneven", "beyond")},
    extras=[{"shape": (270,), "choices": {"starts": "far", "extent": "short"}}],
    disputes={("strides", "beyond"): STRIDE_ABOVE_SIZE},
    real_work={"starts": "inside", "extent": "short"},
)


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


_SPLITS = ("one", "count", "list-of-one", "even-list", "uneven")
FAMILIES["split"] = movement_family(
    _split, {"axis": (None, *AXIS), "splits": _SPLITS}, ["parts"], real_work={"splits": "uneven"}
)


# Cases of 4-bit operands that start in the middle of a byte.
_MISALIGNED_4_BIT = [
    {"data_type": x, "shape": (3, 5), "choices": {"axis": axis, "inputs": "several", "constants": constants}}
    for x, axis, constants in product(FOUR_BIT, ("first", "last"), ("none", "weights", "all"))
]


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


FAMILIES["concat"] = movement_family(
    _concat,
    {"axis": AXIS, "inputs": ("one", "two", "several", "repeated")},
    ["parts"],
    extras=[{"shape": (259,), "choices": {"inputs": "two"}}, *_MISALIGNED_4_BIT],
    real_work={"inputs": "two", "axis": "last"},
)


def _expand(draw: Draw) -> None:
    if draw.given is None:
        full, shape = broadcast_pair(draw, draw.shape, draw["broadcast"])
        draw.primary_input(shape)
    else:
        grown = [draw.random.choice((1, 2, 3)) if size == 1 else size for size in draw.primary_input()]
        full = (*([2] if draw["broadcast"] in ("lower-rank", "inner-lower-rank", "scalar") else []), *grown)
    draw.set(newShape=list(full))


FAMILIES["expand"] = movement_family(
    _expand, {"broadcast": ONE_WAY}, extras=[ADDED_AXES], real_work={"broadcast": "outer"}
)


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


_NEW_SHAPES = ("same-rank", "flat", "lower", "higher", "ones-added", "ones-removed")
FAMILIES["reshape"] = movement_family(_reshape, {"newShape": _NEW_SHAPES}, real_work={"newShape": "higher"})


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


_PERMUTATIONS = (None, "identity", "rotated", "rotated-back", "last-two", "first-two", "shuffled")
FAMILIES["transpose"] = movement_family(
    _transpose, {"permutation": _PERMUTATIONS}, real_work={"permutation": "rotated"}
)
FAMILIES["reverse"] = movement_family(along_axes, {"axes": AXES}, real_work={"axes": "last"})


def _tile(draw: Draw) -> None:
    draw.primary_input()
    axes = [] if draw["repetitions"] == "ones" else _some_axes(draw, draw["repetitions"], 2)
    if "times" in draw.recipe.sizes:
        axes = _some_axes(draw, "last")
    small = math.prod(draw.shape) <= 64
    draw.set(repetitions=[(draw.size("times", 2, 3) if small else 2) if a in axes else 1 for a in range(draw.rank)])


_REPETITIONS = ("ones", "first", "last", "several")
FAMILIES["tile"] = movement_family(_tile, {"repetitions": _REPETITIONS}, ["times"], real_work={"repetitions": "last"})


_FILLS = [
    {"data_type": data_type, "choices": {"mode": None, "value": value, "padding": "several"}}
    for data_type in SPEC_TYPES
    for value in (("large", "infinite") if is_float(data_type) else ("large", "beyond-type"))
]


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


FAMILIES["pad"] = movement_family(
    _pad,
    {
        "mode": (None, "constant", "edge", "reflection"),
        "value": (None, "zero", "positive", "negative"),
        "padding": ("zeros", "first", "last", "several", "before", "after", "widest"),
    },
    ["amount"],
    extras=_FILLS,
    disputes={("rank", 0): SCALAR_PAD},
    real_work={"padding": "last"},
)


def _triangular(draw: Draw) -> None:
    draw.widen([draw.rank - 2, draw.rank - 1])
    draw.primary_input()


FAMILIES["triangular"] = movement_family(
    _triangular,
    {"upper": FLAG, "diagonal": (None, 0, 1, -1, 2, -2, 9, -9)},
    extras=[
        {"data_type": data_type, "shape": (4, 5), "values": values, "choices": {"upper": upper, "diagonal": 0}}
        for data_type, values, upper in product(("float32", "float16"), ("infinities", "nans"), (False, True))
    ]
    + [{"choices": {"upper": upper, "diagonal": far}} for upper in (False, True) for far in (2**31 - 1, -(2**31))],
    real_work={"diagonal": 0},
)
