"""Oracles for data movement: NumPy's own functions, and plain loops for scatter."""

import math
from itertools import pairwise

import numpy as np
from oracle_numbers import Same, as_option
from oracle_sampling import Example, oracle


def _moved(arguments, options, *wanted):
    return Example(arguments, options, [Same(array) for array in wanted])


@oracle("identity")
def identity(draw):
    x = draw.tensor(draw.shape())
    return _moved([x], {}, x)


@oracle("slice")
def slice_(draw):
    x = draw.tensor(draw.shape(most=400))
    starts = [draw.choice([0, draw.randrange(size)]) for size in x.shape]
    sizes = [draw.choice([n - start, draw.randint(1, n - start)]) for n, start in zip(x.shape, starts)]
    options = draw.some(strides=draw.sizes(draw.rank))
    steps = options.get("strides", [1] * draw.rank)
    return _moved([x, starts, sizes], options, x[tuple(map(slice, starts, np.add(starts, sizes), steps))])


@oracle("split")
def split(draw):
    x, options = draw.tensor(draw.shape()), draw.some(axis=draw.axis())
    axis = options.get("axis", 0)
    size = x.shape[axis]
    if draw.flip():
        count = draw.choice([n for n in range(1, size + 1) if size % n == 0])
        return _moved([x, count], options, *np.split(x, count, axis))
    cuts = sorted(draw.sample(range(1, size), draw.randrange(size)))
    return _moved([x, [b - a for a, b in pairwise([0, *cuts, size])]], options, *np.split(x, cuts, axis))


@oracle("concat")
def concat(draw):
    shape, axis = draw.shape(most=12), draw.axis()
    inputs = [draw.tensor([*shape[:axis], size, *shape[axis + 1 :]]) for size in draw.sizes(draw.randint(1, 3))]
    return _moved([inputs, axis], {}, np.concatenate(inputs, axis))


@oracle("expand")
def expand(draw):
    shape = draw.shape(draw.rank + draw.randint(0, 2))
    x = draw.tensor([draw.choice([1, size]) for size in shape[len(shape) - draw.rank :]])
    return _moved([x, shape], {}, np.broadcast_to(x, shape))


@oracle("reshape")
def reshape(draw):
    x = draw.tensor(draw.shape())
    shape = [1] * draw.randint(x.size > 1, 8)
    for size in x.shape * (x.size > 1):
        shape[draw.randrange(len(shape))] *= size
    return _moved([x, shape], {}, x.reshape(shape))


@oracle("transpose")
def transpose(draw):
    x, options = draw.tensor(draw.shape()), draw.some(permutation=draw.sample(range(draw.rank), draw.rank))
    return _moved([x], options, x.transpose(options.get("permutation")))


@oracle("reverse")
def reverse(draw):
    x, options = draw.tensor(draw.shape()), draw.some(axes=draw.axes())
    return _moved([x], options, np.flip(x, options.get("axes")))


@oracle("tile")
def tile(draw):
    x, repetitions = draw.tensor(draw.shape(most=8)), draw.shape(most=6)
    return _moved([x, repetitions], {}, np.tile(x, repetitions))


@oracle("pad")
def pad(draw):
    x = draw.tensor(draw.shape(most=8))
    value = draw.choice([-1.5, 0.1, 300, 2**62 + 1, math.nan, -math.inf])
    options = draw.some(mode=draw.choice(["constant", "edge", "reflection", "reflection"]), value=value)
    mode, widths = options.get("mode", "constant"), [[0, 0] for _ in x.shape]
    for axis in draw.axes()[:2]:
        widths[axis] = draw.sizes(2, 0, x.shape[axis] - 1 if mode == "reflection" else 2)
    fill = np.array(as_option(options.get("value", 0), draw.data_type), draw.data_type)
    keywords = {"constant": {"constant_values": fill}, "edge": {"mode": "edge"}, "reflection": {"mode": "reflect"}}
    wanted = np.pad(x, widths, **keywords[mode]) if draw.rank else x
    return _moved([x, [before for before, _ in widths], [after for _, after in widths]], options, wanted)


@oracle("triangular")
def triangular(draw):
    x, options = draw.tensor(draw.shape()), draw.some(upper=draw.flip(), diagonal=draw.randint(-4, 4))
    return _moved([x], options, (np.triu if options.get("upper", True) else np.tril)(x, options.get("diagonal", 0)))


def _indices(draw, shape, sizes, options):
    """Return indices to pass, and the same indices clamped. `sizes` broadcasts along the last axis."""
    data_type, sizes = draw.choice(["int32", "uint32", "int64"]), np.array(sizes)
    indices = np.asarray(draw.numpy.integers(0 if data_type == "uint32" else -sizes, sizes, shape), data_type)
    if draw.flip():
        options["out_of_bounds"] = "clamp"
        indices = np.where(draw.numpy.random(shape) < 0.5, indices, draw.tensor(shape, data_type))
    return indices, np.clip(indices.astype(np.int64), -sizes, sizes - 1)


@oracle("gather")
def gather(draw):
    x, options = draw.tensor(draw.shape(most=16)), draw.some(axis=draw.axis())
    axis = options.get("axis", 0)
    indices, clamped = _indices(draw, draw.shape(draw.randint(0, 8), 4), x.shape[axis], options)
    return _moved([x, indices], options, np.take(x, clamped, axis))


@oracle("gatherElements", "scatterElements")
def elements(draw):
    x, options = draw.tensor(draw.shape(most=12)), draw.some(axis=draw.axis())
    axis = options.get("axis", 0)
    shape = [*x.shape[:axis], draw.randint(1, 4), *x.shape[axis + 1 :]]
    indices, clamped = _indices(draw, shape, x.shape[axis], options)
    if draw.name == "gatherElements":
        return _moved([x, indices], options, np.take_along_axis(x, clamped, axis))
    updates, wanted = draw.tensor(shape), x.copy()
    for at in np.ndindex(*shape):
        wanted[(*at[:axis], clamped[at], *at[axis + 1 :])] = updates[at]
    return _moved([x, indices, updates], options, wanted)


@oracle("gatherND", "scatterND")
def slices(draw):
    x, options, depth = draw.tensor(draw.shape(most=16)), {}, draw.randint(1, draw.rank)
    rows = draw.shape(draw.randint(0, 7), 4)
    indices, clamped = _indices(draw, [*rows, depth], x.shape[:depth], options)
    if draw.name == "gatherND":
        return _moved([x, indices], options, x[tuple(np.moveaxis(clamped, -1, 0))])
    updates, wanted = draw.tensor([*rows, *x.shape[depth:]]), x.copy()
    for row in np.ndindex(*rows):
        wanted[tuple(clamped[row])] = updates[row]
    return _moved([x, indices, updates], options, wanted)
