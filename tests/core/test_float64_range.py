"""A float64 result that fits is not lost to overflow or underflow on the way."""

import math
from fractions import Fraction

import numpy as np
import pytest

import baseline as b

BIG = 2.0**1023
ROW = np.array([BIG, BIG, -BIG])
IMAGE, ONES = np.full((1, 1, 2, 2), BIG), np.ones((1, 1, 1, 3))

EXACT = {
    "reduceSum": (lambda: b.reduce_sum([1e308, 1e308, -1e308]), 1e308),
    "reduceSum, truly infinite": (lambda: b.reduce_sum([BIG, BIG]), math.inf),
    "reduceSum with an infinity": (lambda: b.reduce_sum([BIG, BIG, -math.inf]), -math.inf),
    "reduceMean": (lambda: b.reduce_mean([BIG] * 3), BIG),
    "reduceL2": (lambda: b.reduce_l2([3 * 2.0**700, 4 * 2.0**700]), 5 * 2.0**700),
    "reduceL2 of tiny values": (lambda: b.reduce_l2([3 * 2.0**-700, 4 * 2.0**-700]), 5 * 2.0**-700),
    "reduceProduct": (lambda: b.reduce_product([BIG, BIG, 1 / BIG, 1 / BIG, 3]), 3),
    "cumulativeSum": (lambda: b.cumulative_sum(ROW, 0), [BIG, math.inf, BIG]),
    "matmul": (lambda: b.matmul([[1e200, 1e200]], [[1e200], [-1e200]]), 0),
    "matmul of tiny values": (lambda: b.matmul([[2.0**-538] * 4], [[2.0**-538]] * 4), 2.0**-1074),
    "gemm's alpha": (lambda: b.gemm([[BIG]], [[1 / BIG]], alpha=BIG), BIG),
    "gemm's beta": (lambda: b.gemm([[BIG]], [[-3.0]], c=[BIG], beta=4), BIG),
    "conv2d": (lambda: b.conv2d(ROW.reshape(ONES.shape), 2 * ONES, bias=[-BIG]), BIG),
    "convTranspose2d": (lambda: b.conv_transpose2d(ROW.reshape(1, 3, 1, 1), ONES.T), BIG),
    "averagePool2d": (lambda: b.average_pool2d(IMAGE), BIG),
    "l2Pool2d": (lambda: b.l2_pool2d(IMAGE / 4), BIG / 2),
    "resample2d": (lambda: b.resample2d(IMAGE, mode="linear", sizes=[3, 3]), BIG),
    "cropAndResize": (lambda: b.crop_and_resize(IMAGE.T.reshape(1, 2, 2, 1), [[0, 0, 1, 1.0]], [0], [4, 4]), BIG),
    "linear": (lambda: b.linear([BIG], alpha=2, beta=-BIG), BIG),
    "hardSwish": (lambda: b.hard_swish([BIG]), BIG),
    "softsign": (lambda: b.softsign([-BIG]), -1),
    "softmax": (lambda: b.softmax(ROW, 0), [0.5, 0.5, 0]),
    "batchNormalization": (lambda: b.batch_normalization([[BIG]], [-BIG], [16.0], epsilon=0), BIG / 2),
    "layerNormalization": (lambda: b.layer_normalization([[BIG, BIG, -BIG, -BIG]]), [1, 1, -1, -1]),
    "layerNormalization of equal values": (lambda: b.layer_normalization([[BIG, BIG]]), 0),
    "layerNormalization of tiny values": (lambda: b.layer_normalization([[1e-200, -1e-200]], epsilon=0), [1, -1]),
    "layerNormalization's scale": (
        lambda: b.layer_normalization([[4.0, -1, -1, -1, -1]], scale=[BIG] * 5, bias=[-BIG] * 5, epsilon=0)[0, 0],
        BIG,
    ),
    "lstmCell": (
        lambda: b.lstm_cell([[BIG, -BIG]], [[4.0, 4.0]] * 4, [[0.0]] * 4, [[0.0]], [[2.0]], 1)[1],
        1,
    ),
}


@pytest.fixture(params=["grid", "loop"], autouse=True)
def either_evaluator(request):
    with b.evaluator(request.param):
        yield


@pytest.mark.parametrize("name", EXACT)
def test_the_result_fits(name):
    call, wanted = EXACT[name]
    got = call()
    assert got.dtype == np.float64 and (got == np.array(wanted)).all()


def test_logarithms_of_sums_that_overflow():
    assert b.reduce_log_sum([BIG] * 4) == pytest.approx(1025 * math.log(2), rel=1e-15)
    assert b.reduce_log_sum_exp([BIG, BIG]) == BIG


def test_a_mean_of_tiny_values_is_rounded_once():
    x = np.ldexp(np.random.default_rng(0).standard_normal((100, 3)), -950)
    assert b.reduce_mean(x, axes=[1]).tolist() == [float(sum(map(Fraction, row)) / 3) for row in x.tolist()]
