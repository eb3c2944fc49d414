"""How outputs are compared: infinities, the worst error, and the count of tightly checked elements."""

import numpy as np
import pytest

from baseline.accuracy.allowance import Expected, Tolerance
from baseline.accuracy.compare import Worst, assess, compare
from baseline.accuracy.tightness import count_judged

INF = np.inf


@pytest.mark.parametrize(
    ("want", "got", "ulps", "bound", "passes"),
    [
        (INF, INF, 0, 0, True),
        (INF, 65504, 1, 0, False),
        (-INF, -65504, 1000, 0, False),
        (INF, -INF, 10**6, 1000, False),
        (INF, 65504, 1, 32, False),
        (INF, 65504, 1, 48, True),
        (INF, 3, 0, INF, True),
        (INF, np.nan, 10**6, 1000, False),
        (65504, INF, 1, 0, False),
        (65504, INF, 2, 0, True),
        (65504, -INF, 2, 0, False),
        (65472, INF, 0, 65, True),
        (60000, INF, 18, 100, False),
    ],
)
def test_an_infinity_is_matched_only_where_rounding_may_or_may_not_overflow(want, got, ulps, bound, passes):
    expected = Expected(np.float16([1, want]), np.array([0.0, bound]) if bound else None)
    assert (compare("y", expected, np.float16([1, got]), Tolerance("ULP", ulps)) is None) == passes


def test_the_worst_error_is_the_largest_share_of_an_allowance():
    want, bounds = np.ones(100_000, np.float32), np.zeros(100_000)
    got = want.copy()
    got[[5, 70_000, 90_000, 99_999]] += np.float32([1, 30, 100, 10**6]) * 2**-23
    bounds[[70_000, 90_000, 99_999]] = np.array([40, 400, INF]) * 2**-23
    found = assess("y", Expected(want, bounds), got, Tolerance("ULP", 2))
    assert (found.mismatch, found.judged, found.worst) == (None, 99_999, Worst(30, 40))


@pytest.mark.parametrize(
    ("tolerance", "bounds", "judged"),
    [
        (Tolerance("ULP", 4), None, 3),
        (Tolerance("ULP", 9216), None, 1),
        (Tolerance("ATOL", 1), None, 1),
        (Tolerance(), np.array([INF, 0.5, 1]), 1),
    ],
)
def test_an_element_with_a_wide_tolerance_or_bound_is_not_counted_as_judged(tolerance, bounds, judged):
    assert count_judged(Expected(np.float16([0, 1, 12]), bounds), tolerance) == judged
