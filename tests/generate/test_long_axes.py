"""A kernel that mishandles hard values only on long axes fails both suites."""

import numpy as np
import pytest
from faulty import Float32Backend
from score_seeded_faults import false_positives, verdict

from baseline.accuracy.compare import compare
from baseline.generate.families import FAMILIES
from baseline.generate.large import hard_values
from baseline.ops import OPERATORS


def softmax_without_shift(x):
    """Return softmax without subtracting the maximum, which overflows."""
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def blockwise_softmax(x):
    """Shift each block of 64 by its own maximum, which gives NaN in a block of -Infinity."""
    starts = np.arange(0, x.shape[-1], 64)
    peaks = np.maximum.reduceat(x, starts, -1).repeat(64, -1)[..., : x.shape[-1]]
    weights = np.exp(x - peaks) * np.exp(peaks - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def log_sum_exp_of_infinity_is_nan(x):
    """Return logSumExp with the maximum subtracted even if it is infinite."""
    return x.max(-1) + np.log(np.exp(x - x.max(-1, keepdims=True)).sum(-1))


# Each kernel reduces the last axis. The level is that of the strictest case that it must not pass.
WRONG_KERNELS = {
    "softmax without the maximum subtracted": ("softmax", softmax_without_shift, "required"),
    "softmax in blocks": ("softmax", blockwise_softmax, "required"),
    "logSumExp without the maximum subtracted": ("reduceLogSumExp", lambda x: np.log(np.exp(x).sum(-1)), "required"),
    "logSumExp of an infinity": ("reduceLogSumExp", log_sum_exp_of_infinity_is_nan, "required"),
    "maximum from 0": ("reduceMax", lambda x: x.max(-1, initial=0), "required"),
    "maximum from the lowest float": ("reduceMax", lambda x: x.max(-1, initial=np.finfo(x.dtype).min), "required"),
    "minimum from the highest float": ("reduceMin", lambda x: x.min(-1, initial=np.finfo(x.dtype).max), "required"),
    "maximum that skips NaN": ("reduceMax", lambda x: np.fmax.reduce(x, -1), "advisory"),
    "argMax in float16": ("argMax", lambda x: x.astype(np.float16).argmax(-1), "required"),
}


@pytest.fixture(params=["core", "large"])
def long_cases(request, suite):
    """Return a function that lists an operator's float32 cases with two long rows, in the core or the large suite."""

    def of(operator):
        is_core = request.param == "core"
        cases = suite[operator] if is_core else (planned.make() for planned in hard_values.planned(operator, 0))
        length = "2x259" if is_core else "2x4099"
        return [case for case in cases if "float32" in case.name and length in case.name.replace("x1x", "x")]

    return of


@pytest.mark.parametrize("fault", WRONG_KERNELS)
def test_a_kernel_that_is_wrong_only_on_long_axes_does_not_pass(long_cases, fault):
    operator, kernel, level = WRONG_KERNELS[fault]
    levels = set()
    for case in long_cases(operator):
        expected = case.expected["y"]
        with np.errstate(all="ignore"):
            got = kernel(case.graph.inputs["x"]).astype(expected.values.dtype)
        assert got.shape == expected.values.shape
        if compare("y", expected, got, case.tolerance):
            levels.add(case.level)
    assert level in levels


@pytest.mark.parametrize("operator", ["layerNormalization", "instanceNormalization"])
def test_a_one_pass_variance_differs_on_a_long_axis_with_a_large_offset(long_cases, operator):
    (case,) = (case for case in long_cases(operator) if "near-1000" in case.name)
    assert verdict(Float32Backend(fault=f"one-pass-variance-in-{operator}"), case).status == "differs"


def test_every_float_style_of_every_operator_is_in_the_large_suite():
    for name in OPERATORS:
        words = {word for planned in hard_values.planned(name, 0) for word in planned.name.split()}
        assert set(FAMILIES[name].styles) <= words | ({"nans"} if "one-nan" in words else set()), name


@pytest.mark.whole_suite
def test_no_correct_backend_fails_the_large_suites_hard_values():
    cases = (planned.make() for name in OPERATORS for planned in hard_values.planned(name, 0))
    assert list(false_positives(cases)) == []
