"""Oracles for reductions, matrix products and normalizations."""

import math
from fractions import Fraction
from math import inf, nan

import numpy as np
from oracle_elementwise import largest, smallest
from oracle_numbers import Near, Rounded, as_option, exact, is_float, mp, precise, to_mpf
from oracle_sampling import Example, oracle


def _log(x):
    return mp.ln(to_mpf(x)) if x >= 0 else nan


def _log_sum_exp(values):
    peak = largest(*map(float, values))
    if not math.isfinite(peak):
        return peak
    return peak + mp.ln(mp.fsum(mp.exp(to_mpf(x) - peak) for x in values))


def _product(values):
    if any(isinstance(x, float) for x in values):  # only the finite factors' signs matter
        return math.prod(x if isinstance(x, float) else (x > 0) - (x < 0) for x in values)
    return math.prod(values)


def _in_range(x):
    return x if isinstance(x, float) else min(max(x, -(2**1000)), 2**1000)


# For each reduction: the function that gives its true value from exact numbers, and the check for a float result.
REDUCTIONS = {
    "reduceSum": (sum, Rounded),
    "reduceMean": (lambda values: sum(values) / len(values), Rounded),
    "reduceL1": (lambda values: sum(map(abs, values)), Rounded),
    "reduceSumSquare": (lambda values: sum(x * x for x in values), Rounded),
    "reduceL2": (lambda values: mp.sqrt(to_mpf(sum(x * x for x in values))), Near),
    "reduceLogSum": (lambda values: _log(sum(values)), Near),
    "reduceLogSumExp": (_log_sum_exp, Near),
    "reduceProduct": (_product, lambda values, t: Near(np.frompyfunc(_in_range, 1, 1)(values), t)),
    "reduceMax": (lambda values: largest(*values), Rounded),
    "reduceMin": (lambda values: smallest(*values), Rounded),
    "reduceAll": (all, Rounded),
    "reduceAny": (any, Rounded),
}


def reduce_axes(function, values, axes, keep):
    kept = [axis for axis in range(values.ndim) if axis not in axes]
    rows = values.transpose([*kept, *axes]).reshape(math.prod(values.shape[axis] for axis in kept), -1)
    shape = [size if axis in kept else 1 for axis, size in enumerate(values.shape) if keep or axis in kept]
    return np.array([function(row) for row in rows.tolist()], object).reshape(shape)


def true_reduction(name, x, axes, keep=False):
    function, check = REDUCTIONS[name]
    values = x.astype(object) if name in ("reduceMax", "reduceMin") else exact(x)  # floats keep the sign of zero
    return (check if is_float(x.dtype) else Rounded)(reduce_axes(function, values, axes, keep), x.dtype.name)


@oracle(*REDUCTIONS)
def reduction(draw):
    x, options = draw.tensor(draw.shape()), draw.some(axes=draw.axes(), keep_dimensions=draw.flip())
    axes = options.get("axes", range(draw.rank))
    return Example([x], options, [true_reduction(draw.name, x, axes, options.get("keep_dimensions"))])


@oracle("argMax", "argMin")
def arg_extreme(draw):
    x, axis = draw.tensor(draw.shape()), draw.axis()
    options = draw.some(keep_dimensions=draw.flip(), output_data_type=draw.choice(["int32", "int64"]))
    wanted = getattr(np, draw.name.lower())(x, axis, keepdims=options.get("keep_dimensions", False))
    return Example([x, axis], options, [Rounded(wanted, options.get("output_data_type", "int32"))])


def true_running_sum(x, axis, exclusive=False, reversed=False):
    values = np.moveaxis(exact(x), axis, 0)[:: -1 if reversed else 1]
    sums = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values]), 0)
    sums = (sums[:-1] if exclusive else sums[1:])[:: -1 if reversed else 1]
    return Rounded(np.moveaxis(sums, 0, axis), x.dtype.name)


@oracle("cumulativeSum")
def cumulative_sum(draw):
    x, axis, options = draw.tensor(draw.shape()), draw.axis(), draw.some(exclusive=draw.flip(), reversed=draw.flip())
    return Example([x, axis], options, [true_running_sum(x, axis, **options)])


@oracle("matmul")
def matmul(draw):
    batch, (rows, columns), inner = draw.shape(draw.rank - 2, 4), draw.sizes(2), draw.randint(1, 8)
    batches = draw.sample([[draw.choice([1, size]) for size in batch], draw.shrunk(batch)], 2)
    a, b = draw.tensor([*batches[0], rows, inner]), draw.tensor([*batches[1], inner, columns])
    return Example([a, b], {}, [Rounded(exact(a) @ exact(b), draw.data_type)])


@oracle("gemm")
def gemm(draw):
    (rows, columns), inner = draw.sizes(2), draw.randint(1, 8)
    a, b, c = draw.tensor([rows, inner]), draw.tensor([inner, columns]), draw.tensor(draw.shrunk([rows, columns]))
    alpha, beta = draw.choices([0, -1, 0.1, 1e-7, 3.3, 1000.1], k=2)
    options = draw.some(c=c, alpha=alpha, beta=beta, a_transpose=draw.flip(), b_transpose=draw.flip())
    alpha, beta = (Fraction(as_option(options.get(name, 1), draw.data_type)) for name in ("alpha", "beta"))
    wanted = alpha * (exact(a) @ exact(b)) + (beta * exact(c) if "c" in options else 0)
    operands = [a.T if options.get("a_transpose") else a, b.T if options.get("b_transpose") else b]
    return Example(operands, options, [Rounded(wanted, draw.data_type)])


def true_softmax(x, axis):
    def row(values):
        peak = largest(*values.tolist())
        if not -inf < peak < inf:  # the spec's decomposition subtracts an infinite maximum from itself
            return np.full(len(values), nan, object)
        weights = [mp.exp(value - peak) for value in precise(values)]
        return np.array(weights, object) / mp.fsum(weights)

    return Near(np.apply_along_axis(row, axis, x), x.dtype.name)


@oracle("softmax")
def softmax(draw):
    x, axis = draw.tensor(draw.shape()), draw.axis()
    return Example([x, axis], {}, [true_softmax(x, axis)])


def true_normalization(x, mean, variance, epsilon=1e-5, scale=1, bias=0):
    """Return a check that allows half an ULP, plus 2^-50 of the magnitudes of the terms that may cancel."""
    spread = np.frompyfunc(mp.sqrt, 1, 1)(variance + as_option(epsilon, x.dtype))
    values = precise(x)
    terms = abs(scale) * (abs(values) + abs(mean)) / spread + abs(bias)
    slack = np.nan_to_num(np.asarray(terms * 2.0**-50, np.float64), nan=0, posinf=0)
    return Near((values - mean) / spread * scale + bias, x.dtype.name, slack, ulps=0.5)


def true_statistics(x, axes):
    def mean_of(values):
        return reduce_axes(lambda row: mp.fsum(row) / len(row), np.asarray(values, object), axes, True)

    mean = mean_of(precise(x))
    return mean, mean_of((precise(x) - mean) ** 2)


@oracle("batchNormalization", "instanceNormalization", "layerNormalization")
def normalization(draw):
    x, options = draw.tensor(draw.shape()), draw.some(epsilon=draw.choice([1e-7, 0.1, 2]))
    if draw.name == "batchNormalization":
        options |= draw.some(axis=draw.axis()) if draw.rank > 1 else {"axis": 0}
        features = [options.get("axis", 1)]
    elif draw.name == "instanceNormalization":
        options |= draw.some(layout=draw.choice(["nchw", "nhwc"]))
        axes, features = ([1, 2], [3]) if options.get("layout") == "nhwc" else ([2, 3], [1])
    else:
        options |= draw.some(axes=draw.axes())
        axes = features = options.get("axes", list(range(1, draw.rank)))

    def aligned(parameter):
        sizes = [size if axis in features else 1 for axis, size in enumerate(x.shape)]
        return precise(parameter).transpose(np.argsort(features).astype(int)).reshape(sizes)

    scale, bias, mean, variance = (draw.tensor([x.shape[axis] for axis in features]) for _ in range(4))
    affine = draw.some(scale=scale, bias=bias)
    if draw.name == "batchNormalization":
        arguments, statistics = [x, mean, abs(variance)], (aligned(mean), aligned(abs(variance)))
    else:
        arguments, statistics = [x], true_statistics(x, axes)
    parameters = {name: aligned(value) for name, value in affine.items()}
    expected = true_normalization(x, *statistics, options.get("epsilon", 1e-5), **parameters)
    return Example(arguments, options | affine, [expected])
