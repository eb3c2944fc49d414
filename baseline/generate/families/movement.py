"""How the test generators call the operators that only move data."""

import math
from functools import partial
from itertools import product

from ...core.data_types import SPEC_TYPES, TYPES, is_float
from ...core.location import replace
from ...graph.disputes import SCALAR_PAD, STRIDE_ABOVE_SIZE
from ...ops.traits import FOUR_BIT
from ..draw import FAMILIES, Draw
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Settings, for_each_axis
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


def _without_first(x: Value, letter: str) -> Arguments:
    """Return the arguments of `slice` that drop the first index of an axis, if it has another."""
    start = min(x.size(letter) - 1, 1)
    return {"starts": x.along(letter, start), "sizes": x.along(letter, x.size(letter) - start, x.shape)}


def _every_other(x: Value) -> Arguments:
    arguments = _without_first(x, "w")
    return {**arguments, "strides": x.along("w", min(arguments["sizes"][x.axis("w")], 2), 1)}


def _split_in_two(x: Value, letter: str) -> Arguments:
    size = x.size(letter)
    return {"splits": [size // 2, size - size // 2] if size > 1 else 1, "axis": x.axis(letter)}


def _joined(x: Value, letter: str, *, constant: bool = False) -> Arguments:
    """Return the arguments of `concat` that put a new input after `x`, or a constant before it."""
    shape = x.along(letter, x.new_size(3), x.shape)
    inputs = [x.builder.weights(*shape), x] if constant else [x, x.builder.input(*shape)]
    return {"inputs": inputs, "axis": x.axis(letter)}


def _padded(letters: str, x: Value, *, before: int = 1, after: int = 2, **options: float | str) -> Arguments:
    if options.get("mode") == "reflection":
        before, after = (min(amount, *(x.size(letter) - 1 for letter in letters)) for amount in (before, after))
    return {"beginningPadding": x.along(letters, before), "endingPadding": x.along(letters, after), **options}


def _rotated(steps: int, x: Value) -> Arguments:
    """Return the arguments of `transpose` that rotate all axes but the first, which changes an image's layout."""
    fixed = int(x.rank > 2)
    axes = list(range(fixed, x.rank))
    return {"permutation": [*range(fixed), *axes[steps:], *axes[:steps]]}


def _swapped(first: int, x: Value) -> Arguments:
    """Return the arguments of `transpose` that swap an axis with the next. A negative one counts from the end."""
    axes, first = list(range(x.rank)), max(min(first, x.rank - 2), -x.rank) % x.rank
    axes[first : first + 2] = axes[first : first + 2][::-1]
    return {"permutation": axes}


def _merged(x: Value) -> Arguments:
    return {"newShape": [*x.shape[:-2], math.prod(x.shape[-2:])]}


def _unmerged(x: Value) -> Arguments:
    """Return the arguments of `reshape` that make two axes of the last, equal ones if possible."""
    side = next(n for n in range(math.isqrt(x.shape[-1]), 0, -1) if x.shape[-1] % n == 0)
    return {"newShape": [*x.shape[:-1], side, x.shape[-1] // side]}


def _with_unit_axis(axis: int, x: Value) -> Arguments:
    return {"newShape": [*x.shape[:axis], 1, *x.shape[axis:]]}


def _without_unit_axes(x: Value) -> Arguments:
    return {"newShape": [size for size in x.shape if size > 1] or [1]}


def _regrouped(x: Value) -> Arguments:
    """Return the arguments of `reshape` that keep the rank, and move a factor of the channels to the batch."""
    shape, factor = list(x.shape), math.gcd(x.size("c"), 2)
    shape[x.axis("c")] //= factor
    shape[0] *= factor
    return {"newShape": shape}


_REVERSED = for_each_axis(lambda x, letter: {"axes": [x.axis(letter)]})
SETTINGS["slice"] = Settings(
    "slicing",
    for_each_axis(_without_first) | {"strided": _every_other},
    idle=lambda x: {"starts": [0] * x.rank, "sizes": list(x.shape)},
    undoing={"pad": (partial(_without_first, letter="w"), "pad", partial(_padded, "w", after=0))},
    leads=True,
    drawn={"starts": "inside", "extent": "short"},
    drawn_twice=[{"strides": "uneven", "extent": "to-end"}, {"starts": "inside", "strides": "uneven"}],
)
SETTINGS["split"] = Settings("slicing", for_each_axis(_split_in_two), lambda x: {"splits": 1})
SETTINGS["reverse"] = Settings(
    "slicing",
    {name: _REVERSED[name] for name in ("", "columns")},
    idle=lambda x: {"axes": []},
    undoing={"reverse": (_REVERSED["columns"], "reverse", _REVERSED["columns"])},
    drawn_twice=[{"axes": "apart"}, {"axes": "trailing"}],
)
SETTINGS["concat"] = Settings(
    "concatenation",
    for_each_axis(_joined) | {"constant": partial(_joined, letter="c", constant=True)},
    idle=lambda x: {"axis": 0},
    undoing={"split": (partial(_joined, letter="c"), "split", partial(_split_in_two, letter="c"))},
    leads=True,
    drawn={"inputs": "two", "axis": "last"},
    drawn_twice=[{"axis": "first", "inputs": "two"}, {"axis": "last", "inputs": "two"}],
)
SETTINGS["pad"] = Settings(
    "padding",
    {
        "": partial(_padded, "hw"),
        "even": partial(_padded, "hw", after=1),
        "channels": partial(_padded, "c"),
        "batch": partial(_padded, "n", after=0),
        "value": partial(_padded, "hw", after=1, value=2),
        **{mode: partial(_padded, "hw", after=1, mode=mode) for mode in ("edge", "reflection")},
    },
    idle=lambda x: {"beginningPadding": [0] * x.rank, "endingPadding": [0] * x.rank},
    undoing={"slice": (partial(_padded, "w", after=0), "slice", partial(_without_first, letter="w"))},
    leads=True,
    drawn={"mode": None, "value": "zero", "padding": "last"},
    drawn_twice=[{"mode": None, "value": value, "padding": "last"} for value in ("positive", "negative")],
)
SETTINGS["transpose"] = Settings(
    "transposition",
    {
        "": partial(_rotated, 1),
        "back": partial(_rotated, -1),
        "last-two": partial(_swapped, -2),
        "middle-two": partial(_swapped, 1),
        "first-two": partial(_swapped, 0),
        "default": {},
    },
    idle=lambda x: {"permutation": list(range(x.rank))},
    undoing={
        "inverse": (partial(_rotated, 1), "transpose", partial(_rotated, -1)),
        "again": (partial(_rotated, 1), "transpose", partial(_rotated, 1)),
        "swap-back": (partial(_swapped, -2), "transpose", partial(_swapped, -2)),
    },
    leads=True,
    drawn={"permutation": "rotated"},
)
SETTINGS["reshape"] = Settings(
    "reshaping",
    {
        "": _regrouped,
        "merged": _merged,
        "flattened": lambda x: {"newShape": [x.shape[0], math.prod(x.shape[1:])]},
        "unsqueezed": partial(_with_unit_axis, 1),
        "squeezed": _without_unit_axes,
    },
    idle=lambda x: {"newShape": list(x.shape)},
    undoing={
        "unmerged": (_merged, "reshape", _unmerged),
        "squeezed": (partial(_with_unit_axis, 1), "reshape", _without_unit_axes),
    },
    leads=True,
    drawn={"newShape": "same-rank"},
)
SETTINGS["expand"] = Settings(
    "repetition",
    {
        "": lambda x: {"newShape": [2, *x.shape]},
        "unit-axes": lambda x: {"newShape": [size if size > 1 else 4 for size in x.shape]},
    },
    idle=lambda x: {"newShape": list(x.shape)},
    undoing={"reduceSum": (lambda x: {"newShape": [2, *x.shape]}, "reduceSum", {"axes": [0]})},
)
SETTINGS["tile"] = Settings(
    "repetition",
    {"": lambda x: {"repetitions": x.along("c", 2, 1)}, "columns": lambda x: {"repetitions": x.along("w", 2, 1)}},
    idle=lambda x: {"repetitions": [1] * x.rank},
    leads=True,
    drawn_twice=[{"repetitions": "first"}, {"repetitions": "first"}],
)
SETTINGS["triangular"] = Settings("selection", {"": {"upper": False, "diagonal": 1}})
