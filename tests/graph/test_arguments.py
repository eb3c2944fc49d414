"""Masked arrays, booleans and huge integers as arguments of direct calls, as constants and as graph inputs."""

import numpy as np
import pytest
from oracle_numbers import rounded

import baseline

X = np.float32([10, 20, 30])
MASKED = np.ma.array(X, mask=[0, 1, 0])


def computed(data_type, value):
    builder = baseline.GraphBuilder()
    return builder.build({"y": builder.identity(builder.input("x", data_type, [3]))}).compute({"x": value})["y"]


def constant(value, data_type=None):
    builder = baseline.GraphBuilder()
    return builder.build({"y": builder.identity(builder.constant(value, data_type))}).compute()["y"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: baseline.reduce_sum(MASKED),
        lambda: baseline.reduce_sum([MASKED, X]),
        lambda: baseline.add(X, [1.0, np.ma.masked, 2.0]),
        lambda: baseline.concat([X, MASKED], 0),
        lambda: baseline.reduce_sum(X, axes=np.ma.array([0], mask=[1])),
        lambda: baseline.elu(X, alpha=np.ma.masked),
        lambda: constant(MASKED),
        lambda: constant(MASKED, "int32"),
        lambda: computed("float32", MASKED),
    ],
)
def test_a_mask_is_never_ignored(call):
    with pytest.raises(TypeError, match="masked"):
        call()


def test_a_masked_array_that_hides_nothing_is_its_data():
    result = baseline.neg(np.ma.array(X, mask=False))
    assert (type(result), result.tolist()) == (np.ndarray, [-10, -20, -30])


@pytest.mark.parametrize(
    "call",
    [
        lambda: baseline.gather(X, [True, False, True]),
        lambda: baseline.gather(X, True),
        lambda: baseline.gather(X, [2, np.True_]),
        lambda: baseline.gather(X[None], [X > 10], axis=1),
        lambda: baseline.gather_elements(X, (True, False)),
        lambda: baseline.gather_nd(X, [[True]]),
        lambda: baseline.scatter_elements(X, [True], [1]),
        lambda: baseline.scatter_nd(X, [[True]], [1]),
        lambda: baseline.crop_and_resize(X.reshape(1, 3, 1, 1), [[0, 0, 1, 1]], [False], [1, 1]),
        lambda: computed("int32", [True, False, True]),
    ],
)
def test_booleans_are_not_indices(call):
    with pytest.raises(TypeError, match="not booleans"):
        call()


def test_booleans_are_accepted_as_numbers():
    assert baseline.mul(np.int32([4, 5]), [True, False]).tolist() == [4, 0]
    assert computed("uint8", [True, False, True]).tolist() == [1, 0, 1]


@pytest.mark.parametrize("number", [10**30, -(10**30), 2**100 + 2**76 + 1, 2**62 + 2**38 + 1, 2**64 + 2**40 + 1])
def test_a_huge_integer_is_rounded_once(number):
    wanted = rounded(number, "float32")
    assert baseline.add(np.float32(0), number) == wanted
    for items in ([number, 1, 2], [number, 0.5, np.float32(2)]):
        assert baseline.add(np.zeros(3, np.float32), items)[0] == wanted
        assert constant(items, "float32")[0] == computed("float32", items)[0] == wanted
    assert constant([number, 0.5])[0] == wanted


def test_integers_near_and_beyond_the_largest_float():
    assert baseline.sqrt(10**30) == 1e15
    assert baseline.add(np.float64(0), [2**1023, 2**1024 - 2**970 - 1, 2**1024]).tolist() == [
        2.0**1023,
        np.finfo(float).max,
        np.inf,
    ]
    assert baseline.clamp(X, min_value=-(10**5000)).tolist() == X.tolist()
    assert constant([10**30, -(10**30)], "int8").tolist() == [127, -128]
    with pytest.raises(TypeError, match="does not fit int32"):
        baseline.add(np.int32(1), 10**5000)
