"""convTranspose2d against a NumPy version that scatters each product. Its values are integers, so it is exact."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle_numbers import Same

import baseline
from baseline.core.fast.paired_dot import solve_pairs
from baseline.core.reductions import Pairs


def scattered(x, w, strides, dilations, padding):
    """Return the transposed convolution, computed by adding each pixel's products to the output."""
    (height, width), (rows, columns) = x.shape[2:], w.shape[2:]
    down = np.add.outer(np.arange(height) * strides[0], np.arange(rows) * dilations[0])
    across = np.add.outer(np.arange(width) * strides[1], np.arange(columns) * dilations[1])
    y = np.zeros((len(x), w.shape[1], down.max() + 1, across.max() + 1))
    with np.errstate(invalid="ignore"):
        terms = (x[:, :, None, :, None, :, None].astype(float) * w[:, :, None, :, None, :]).sum(1)
        np.add.at(y, (..., down[:, :, None, None], across), terms)
    y = y[:, :, padding[0] : y.shape[2] - padding[1], padding[2] : y.shape[3] - padding[3]]
    return np.where(np.isnan(y), np.nan, y + 0.0).astype(x.dtype)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.sampled_from(["float32", "float16"]), st.sampled_from([0, 0, 0.001, 0.03]))
def test_strides_dilations_and_values_that_are_not_finite(seed, data_type, non_finite_share):
    random = np.random.default_rng(seed)
    sizes, taps = random.choice([1, 2, 9, 20], 2), random.choice([1, 3, 4, 9, 40], 2, p=[0.1, 0.3, 0.3, 0.2, 0.1])
    strides, dilations = random.choice([1, 2, 2, 3, 4, 8], 2), random.choice([1, 1, 1, 2, 3, 6], 2)
    covered = (sizes - 1) * strides + (taps - 1) * dilations + 1
    padding = [int(random.integers(min(6, (length + 1) // 2))) for length in covered for _ in range(2)]
    x, w = (random.integers(-3, 4, shape).astype(data_type) for shape in ((2, 5, *sizes), (5, 3, *taps)))
    for each in (x, w)[: random.integers(1, 3)] if random.random() < 0.7 else (w,):
        non_finite = random.random(each.shape) < non_finite_share
        each[non_finite] = random.choice([np.inf, np.inf, -np.inf, np.nan], non_finite.sum())
    options = {"strides": strides.tolist(), "dilations": dilations.tolist(), "padding": padding}
    Same(scattered(x, w, **options)).check(baseline.conv_transpose2d(x, w, **options))


@pytest.mark.parametrize("stride", [1, 2, 30011])
def test_a_filter_far_longer_than_the_image(stride):
    random = np.random.default_rng(stride)
    x, w = (random.integers(-9, 10, shape).astype(np.float32) for shape in ((1, 2, 2, 3), (2, 2, 2, 65573)))
    options = {"strides": [1, stride], "dilations": [1, 1], "padding": [0, 0, 1, 2]}
    Same(scattered(x, w, **options)).check(baseline.conv_transpose2d(x, w, **options))


def test_a_stride_near_the_largest_allowed():
    x, w, stride = np.float32([[[[1, 10]]]]), np.float32([[[[1, 2, 3]]]]), 2**30 + 7
    y = baseline.conv_transpose2d(x, w, strides=[1, stride], padding=[0, 0, stride - 1, 0])
    assert y.ravel().tolist() == [0, 10, 20, 30]


ranges = st.builds(
    lambda start, step, length: range(start, start + step * length, step),
    st.integers(-9, 9),
    st.integers(1, 12),
    st.sampled_from([1, 2, 5, 200]),
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.integers(-20, 300), ranges, ranges)
def test_each_pair_is_found_once(position, first, second):
    count, nth_pair = solve_pairs(Pairs(position, first, second))
    found = [(i, j) for i, j in map(nth_pair, range(count)) if 0 <= i < len(first) and 0 <= j < len(second)]
    assert sorted(found) == [(i, second.index(position - a)) for i, a in enumerate(first) if position - a in second]
