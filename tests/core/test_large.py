"""Tensors large enough to need many blocks. Small integers make NumPy's float64 results exact."""

import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from oracle_numbers import Near, Same

import baseline
from baseline.core.fast.settings import Settings, using_settings


@pytest.fixture(autouse=True)
def small_blocks(request):
    """Lower the block sizes, so that these tensors span several blocks. Memory is measured with the defaults."""
    smaller = Settings(tile_elements=1 << 17, chunk_elements=1 << 19, cache_elements=1 << 16)
    with using_settings(Settings() if "memory" in request.node.name else smaller):
        yield


def integers(*shape):
    return np.random.default_rng(shape).integers(-999, 1000, shape).astype(np.float32)


def _windows(x):
    return sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))


def _scattered(x, rows):
    result = x.copy()
    result[rows] = -x[: len(rows)]
    return result


ROWS, PICKS = np.random.default_rng(0).permutation(70)[:50], np.random.default_rng(0).integers(-90, 90, (5, 21))
FILTER = integers(6, 70, 3, 3)

# The reference's call and NumPy's. Each gets the same [70, 90, 60] tensor, as float32 and as float64 respectively.
PAIRS = {
    "transpose": (lambda x: baseline.transpose(x, permutation=[2, 0, 1]), lambda x: x.transpose(2, 0, 1)),
    "reshape": (lambda x: baseline.reshape(x, [9, 7, 6000]), lambda x: x.reshape(9, 7, 6000)),
    "reverse": (lambda x: baseline.reverse(x, axes=[0, 2]), lambda x: x[::-1, :, ::-1]),
    "slice": (lambda x: baseline.slice(x, [1, 0, 3], [69, 90, 50], strides=[1, 1, 2]), lambda x: x[1:, :, 3:53:2]),
    "tile": (lambda x: baseline.tile(x, [2, 1, 2]), lambda x: np.tile(x, [2, 1, 2])),
    "pad": (lambda x: baseline.pad(x, [30] * 3, [2] * 3), lambda x: np.pad(x, (30, 2))),
    "reflect": (lambda x: baseline.pad(x, [9] * 3, [2] * 3, mode="reflection"), lambda x: np.pad(x, (9, 2), "reflect")),
    "concat": (lambda x: baseline.concat([x, x[:, :7]], 1), lambda x: np.concatenate([x, x[:, :7]], 1)),
    "gather": (lambda x: baseline.gather(x, PICKS, axis=1), lambda x: x[:, PICKS]),
    "scatterND": (lambda x: baseline.scatter_nd(x, ROWS[:, None], -x[:50]), lambda x: _scattered(x, ROWS)),
    "reduceSum": (lambda x: baseline.reduce_sum(x, axes=[0, 2]), lambda x: x.sum((0, 2))),
    "reduceMean": (lambda x: baseline.reduce_mean(x, axes=[1]), lambda x: x.mean(1)),
    "reduceMin": (lambda x: baseline.reduce_min(x, axes=[0]), lambda x: x.min(0)),
    "argMax": (lambda x: baseline.arg_max(x, 1), lambda x: x.argmax(1).astype(np.int32)),
    "cumulativeSum": (lambda x: baseline.cumulative_sum(x, 0), lambda x: x.cumsum(0)),
    "matmul": (lambda x: baseline.matmul(x, x[0].T), lambda x: x @ x[0].T),
    "conv2d": (
        lambda x: baseline.conv2d(x[None], FILTER, padding=[1] * 4),
        lambda x: np.einsum("nchwij,ocij->nohw", _windows(x[None]), FILTER),
    ),
    "depthwise": (
        lambda x: baseline.conv2d(x[None], FILTER[0, :, None], padding=[1] * 4, groups=70),
        lambda x: np.einsum("nchwij,cij->nchw", _windows(x[None]), FILTER[0]),
    ),
    "averagePool2d": (
        lambda x: baseline.average_pool2d(x[None], window_dimensions=[3, 3], padding=[1] * 4),
        lambda x: _windows(x[None]).sum((4, 5)) / _windows(np.ones((1, 1, 90, 60))).sum((4, 5)),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("storage", ["contiguous", "transposed", "broadcast"])
def test_large_tensors_match_numpy(name, storage):
    x = integers(60, 90, 70).T
    x = {"contiguous": x.copy(), "transposed": x, "broadcast": np.broadcast_to(x[:1], x.shape)}[storage]
    ours, theirs = PAIRS[name]
    wanted = theirs(x.astype(np.float64))
    np.testing.assert_array_equal(
        ours(x), wanted.astype(np.float32) if wanted.dtype.kind == "f" else wanted, strict=True
    )


@pytest.mark.parametrize("reversed", [False, True])
def test_a_long_scan_carries_its_exact_total_from_block_to_block(reversed):
    x, hidden = integers(400_000), slice(5, 300_000)
    x[[hidden.start, hidden.stop]] = 0
    wanted = np.cumsum(x, dtype=np.float64).astype(np.float32)
    x[[hidden.start, hidden.stop]], wanted[hidden] = [2.0**100, -(2.0**100)], 2.0**100
    x[-9], wanted[-9:] = np.inf, np.inf
    step = -1 if reversed else 1
    Same(wanted[::step]).check(baseline.cumulative_sum(x[::step], 0, reversed=reversed))


@pytest.mark.parametrize(
    ("reduce", "special", "wanted"),
    [
        (baseline.reduce_product, -0.0, -0.0),
        (baseline.reduce_product, -np.inf, -np.inf),
        (baseline.reduce_log_sum_exp, np.inf, np.inf),
    ],
)
def test_zero_and_infinite_results_of_long_reductions(reduce, special, wanted):
    x = np.ones(300_000, np.float32)
    x[7] = special
    Same(np.float32(wanted)).check(reduce(x))


def test_a_long_integer_scan():
    x = np.random.default_rng(0).integers(2**64, size=300_000, dtype=np.uint64)
    Same(np.cumsum(x) - x).check(baseline.cumulative_sum(x, 0, exclusive=True))


def test_a_sum_of_many_chunks_under_cancellation():
    half = np.ldexp(integers(1_200_000), np.arange(1_200_000) % 200 - 100)
    x = np.concatenate([half, np.float32([1e-40]), -half[::-1]])
    assert baseline.reduce_sum(x) == np.float32(1e-40)
    assert baseline.matmul(x[None], np.full((len(x), 1), 2, np.float32)) == np.float32(1e-40) * 2


def test_a_few_cancelling_elements_of_a_large_product_are_exact():
    a, b = integers(700, 40), integers(40, 300)
    a[::97, :2], b[1] = 0, b[0]
    wanted = (a.astype(np.float64) @ b).astype(np.float32)
    a[::97, :2] = [2.0**90, -(2.0**90)]
    np.testing.assert_array_equal(baseline.matmul(a, b), wanted)


def test_large_softmax():
    x = integers(300, 1000) / 100
    weights = np.exp(x.astype(np.float64))
    Near(weights / weights.sum(0), "float32").check(baseline.softmax(x, 0))


def test_a_bad_index_in_a_later_block_is_located():
    indices = np.zeros((400, 1000), np.int32)
    indices[399, 17] = 3
    with pytest.raises(IndexError, match=r"indices\[399, 17\] is 3"):
        baseline.gather(integers(3), indices)


MEMORY_INTENSIVE = {
    "conv2d": lambda: ((x := integers(1, 64, 128, 128) / 7), baseline.conv2d(x, integers(4, 64, 7, 7))),
    "maxPool2d": lambda: ((x := integers(1, 1, 400, 400)), baseline.max_pool2d(x, window_dimensions=[16, 16])),
    "lstm": lambda: (
        (x := integers(1, 60_000, 1)),
        *baseline.lstm(x, integers(1, 128, 1), integers(1, 128, 32), 1, 32),
    ),
    "exp": lambda: ((x := np.ones(20_000_000, np.float16)), baseline.exp(x)),
    "reduceSum": lambda: ((x := np.ones(20_000_000, np.float16)), baseline.reduce_sum(x)),
}


@pytest.mark.parametrize("name", MEMORY_INTENSIVE)
def test_peak_memory_follows_the_inputs_and_outputs(name):
    tracemalloc.start()
    try:
        arrays = MEMORY_INTENSIVE[name]()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak <= 4 * sum(array.nbytes for array in arrays) + 100e6
