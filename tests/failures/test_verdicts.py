"""Comparing values, and the status that each kind of reply gets."""

import math

import numpy as np
import pytest
from helpers import case
from hypothesis import given
from hypothesis import strategies as st

from baseline.accuracy.allowance import Expected, Tolerance
from baseline.accuracy.compare import compare, ulp_distance
from baseline.backends.protocol import Reply, ReplyKind
from baseline.failures.verdict import judge
from baseline.fixtures.case import decode_case


def passes(want, got, tolerance=Tolerance(), bounds=None, data_type="float32", alternatives=()):  # noqa: B008
    expected = Expected(np.array(want, data_type), bounds and np.array(bounds, float), alternatives)
    return compare("y", expected, np.array(got, data_type), tolerance) is None


@given(st.sampled_from([np.float16, np.float32]), st.floats(-100, 100, width=16), st.integers(0, 40))
def test_ulp_distance_counts_steps_of_nextafter(data_type, start, steps):
    end = data_type(start)
    for _ in range(steps):
        end = np.nextafter(end, data_type(np.inf))
    assert ulp_distance(np.array([start], data_type), np.array([end]))[0] == steps


def test_an_error_passes_up_to_its_allowance_and_no_further():
    assert passes([1], [1 + 2**-22], Tolerance("ULP", 2))
    assert not passes([1], [1 + 3 * 2**-23], Tolerance("ULP", 2))
    assert passes([1], [1.25], Tolerance("ATOL", 0.25))
    assert not passes([1], [1.26], Tolerance("ATOL", 0.25))
    assert passes([1, 1], [1.5, 1], bounds=[0.5, 0])
    assert not passes([1, 1], [1, 1.5], bounds=[0.5, 0])


def test_nan_matches_only_nan_whatever_the_allowance():
    assert passes([math.nan], [-math.nan])
    for want, got in [(math.nan, 1), (1, math.nan), (math.inf, math.nan)]:
        assert not passes([want], [got], Tolerance("ULP", 1e12), [1e30])
    assert not passes([math.inf], [-math.inf], Tolerance("ATOL", 1e30))


def test_an_unspecified_element_excuses_only_itself():
    assert passes([1, 2], [math.nan, 2], bounds=[math.inf, 0])
    assert not passes([1, 2], [math.nan, 3], bounds=[math.inf, 0])


def test_the_sign_of_zero_counts_only_when_asked():
    assert passes([-0.0], [0.0])
    assert not passes([-0.0], [0.0], Tolerance(signed_zero=True))


def test_wide_integers_are_compared_exactly():
    assert not passes([2**63 + 1], [2**63], data_type="uint64")
    assert not passes([2**63 - 1], [-(2**63)], Tolerance("ULP", 5), data_type="int64")


def test_only_a_listed_alternative_passes():
    assert passes([0, 0], [0, 2], data_type="int32", alternatives=((1, 2),))
    assert not passes([0, 0], [2, 0], data_type="int32", alternatives=((1, 2),))


def test_the_worst_element_is_located_in_a_tensor_of_many_blocks():
    want = np.ones((3, 400_000), np.float32)
    got = want.copy()
    got[0, 5], got[2, 399_998] = 1.5, 9
    message = compare("y", Expected(want), got, Tolerance("ULP", 4)).message
    assert message.startswith("y[2, 399998]: expected 1, got 9, off by 8")
    assert "allowed 4 ULP; 2 of 1200000" in message


WRONG = Reply(ReplyKind.OUTPUTS, outputs={"y": np.float32([5, 5])})
REFUSED = Reply(ReplyKind.ERROR, "no", "TypeError")


@pytest.mark.parametrize(
    ("level", "reply", "status"),
    [
        ("required", WRONG, "fail"),
        ("optional", WRONG, "fail"),
        ("advisory", WRONG, "differs"),
        ("required", REFUSED, "fail"),
        ("required", Reply(ReplyKind.UNSUPPORTED), "missing"),
        ("optional", Reply(ReplyKind.UNSUPPORTED), "unsupported"),
        ("advisory", Reply(ReplyKind.UNSUPPORTED), "unsupported"),
        ("advisory", Reply(ReplyKind.CRASH), "crash"),
    ],
)
def test_status_follows_the_level(level, reply, status):
    assert judge(decode_case(case(level=level)), reply).status == status


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (REFUSED, "pass"),
        (WRONG, "fail"),
        (Reply(ReplyKind.ERROR, "", "RangeError"), "fail"),
        (Reply(ReplyKind.UNSUPPORTED), "unsupported"),
    ],
)
def test_an_invalid_graph_wants_a_type_error(reply, status):
    raw = case(expectedError="TypeError")
    del raw["graph"]["expectedOutputs"]
    assert judge(decode_case(raw), reply).status == status


def test_a_case_without_a_level_gets_the_level_that_the_spec_gives_it():
    raw = case()
    assert decode_case(raw).level == "required"
    raw["graph"]["inputs"]["x"]["descriptor"]["shape"] = [1, 1, 1, 1, 1, 2]
    assert decode_case(raw).level == "optional"
