"""Calls share no state with other threads, and leave the caller's decimal, mpmath and NumPy settings alone."""

import decimal
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
from oracle_reductions import true_reduction

import baseline

LOG_PROBABILITIES = np.log(np.random.default_rng(0).dirichlet([1] * 6, 12)).astype(np.float32)


def test_threads_give_the_true_values():
    def work(i):
        with baseline.evaluator(["grid", "loop"][i % 2]):
            return baseline.reduce_log_sum_exp(LOG_PROBABILITIES, axes=[1])

    precision, interval = mpmath.mp.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            results = list(pool.map(work, range(24)))
    finally:
        sys.setswitchinterval(interval)
    assert mpmath.mp.prec == precision
    assert len({result.tobytes() for result in results}) == 1
    true_reduction("reduceLogSumExp", LOG_PROBABILITIES, [1]).check(results[0])


def test_the_callers_settings_are_neither_read_nor_changed():
    with decimal.localcontext(decimal.Context(3, traps=[decimal.Inexact, decimal.FloatOperation])) as context:
        with np.errstate(all="raise"), baseline.evaluator("loop"):
            result = baseline.reduce_log_sum_exp(LOG_PROBABILITIES, axes=[1])
        assert context.prec == 3 and not any(context.flags.values())
    true_reduction("reduceLogSumExp", LOG_PROBABILITIES, [1]).check(result)
