"""Building and computing graphs."""

import array
import re
import tracemalloc

import numpy as np
import pytest
from oracle_calls import assert_same, call
from oracle_sampling import ORACLES, Draw

import baseline
from baseline.ops import OPERATORS


@pytest.fixture
def builder():
    return baseline.GraphBuilder()


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_a_method_knows_its_shapes_and_agrees_with_the_function(builder, name):
    operator, feeds = OPERATORS[name], {}
    limits = operator.limits[operator.operands[0]]
    with np.errstate(all="ignore"):
        example = ORACLES[name](Draw(1, name, limits.data_types[0], limits.ranks[:4][-1]))

    def operand(value):
        if isinstance(value, list):
            return [operand(item) for item in value]
        if not isinstance(value, np.ndarray | np.generic):
            return value
        feeds[key := f"x{len(feeds)}"] = value
        return builder.input(key, value.dtype.name, value.shape)

    options = {key: operand(value) for key, value in example.options.items()}
    out_of_bounds = options.pop("out_of_bounds", "raise")
    outputs = getattr(builder, operator.python_name)(*map(operand, example.arguments), **options)
    outputs = {f"y{i}": y for i, y in enumerate(outputs if isinstance(outputs, list) else [outputs])}
    wanted = call(name, example.arguments, example.options)
    assert [(y.data_type, y.shape) for y in outputs.values()] == [(y.dtype.name, y.shape) for y in wanted]
    assert_same(wanted, builder.build(outputs).compute(feeds, out_of_bounds=out_of_bounds).values())


def test_shapes_need_no_data(builder):
    x = builder.input("x", "float16", [40_000, 40_000])
    assert builder.reduce_sum(builder.matmul(x, x), axes=[0]).shape == (40_000,)


def test_errors_carry_the_label(builder):
    x = builder.input("x", "float32", [3])
    with pytest.raises(TypeError, match=r"softmax \[scores\]: axis is 1"):
        builder.softmax(x, 1, label="scores")
    graph = builder.build({"y": builder.gather(x, builder.constant([7]), label="pick")})
    with pytest.raises(IndexError, match=r"gather \[pick\]: indices\[0\] is 7"):
        graph.compute({"x": [1, 2, 3]})
    assert graph.compute({"x": [1, 2, 3]}, out_of_bounds="clamp")["y"].tolist() == [3]


def test_outputs_share_no_memory(builder):
    data, x = np.arange(4, dtype=np.int32), builder.input("x", "int32", [4])
    low, high = builder.split(x, 2)
    graph = builder.build({"low": low, "again": low, "sum": builder.add(low, high), "copy": builder.identity(x)})
    results = graph.compute({"x": data})
    assert [y.tolist() for y in results.values()] == [[0, 1], [0, 1], [2, 4], [0, 1, 2, 3]]
    arrays = [data, *results.values(), *graph.compute({"x": data}).values()]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


def test_intermediates_are_rounded_to_their_own_type(builder):
    big, one = builder.constant(2048, "float16"), builder.constant(1, "float16")
    assert builder.build({"y": builder.sub(builder.add(big, one), big)}).compute()["y"] == 0


def test_intermediates_are_freed_after_their_last_use(builder):
    data = np.ones(500_000, np.int32)
    y = builder.input("x", "int32", data.shape)
    for _ in range(40):
        y = builder.neg(y)
    graph = builder.build({"y": y})
    tracemalloc.start()
    try:
        graph.compute({"x": data})
        assert tracemalloc.get_traced_memory()[1] < 4 * data.nbytes
    finally:
        tracemalloc.stop()


def test_a_chain_of_ten_thousand_operators(builder):
    y, one = builder.input("x", "int32", []), builder.constant(1)
    for _ in range(10_000):
        y = builder.add(y, one)
    assert builder.build({"y": y}).compute({"x": 5})["y"] == 10_005


def test_what_no_output_needs_is_not_run(builder):
    x = builder.input("x", "float32", [1])
    builder.gather(builder.input("unused", "float32", [1]), builder.constant([9]))
    assert builder.build({"y": builder.neg(x)}).compute({"x": [1]})["y"] == -1


@pytest.mark.parametrize(
    ("arguments", "data_type", "values"),
    [
        ([[1, 2]], "int32", [1, 2]),
        ([[0.5, 1e-60]], "float32", [0.5, 0]),
        ([[True, False]], "uint8", [1, 0]),
        ([np.float16(3)], "float16", 3),
        ([[2.5, 3.5, 300, -1, np.nan], "uint8"], "uint8", [2, 4, 255, 0, 0]),
        ([np.array([2.5, 3.5, 1e30, -1e30, np.nan]), "int64"], "int64", [2, 4, 2**63 - 1, -(2**63), 0]),
        ([np.array([-1, 300]), "uint8"], "uint8", [0, 255]),
        ([[2**64 - 1, 1], "uint64"], "uint64", [2**64 - 1, 1]),
        ([[2**64 - 1, -1], "uint64"], "uint64", [2**64 - 1, 0]),
        ([np.array([1e-9, 1e9]), "float16"], "float16", [0, np.inf]),
    ],
)
def test_constants(builder, arguments, data_type, values):
    with np.errstate(all="raise"):
        result = builder.build({"y": builder.identity(builder.constant(*arguments))}).compute()["y"]
    assert (result.dtype, result.tolist()) == (data_type, values)


@pytest.mark.parametrize("make", [np.float32, lambda values: array.array("f", values)])
@pytest.mark.parametrize("data_type", [None, "float32"])
def test_later_changes_by_the_caller_do_not_reach_the_graph(builder, make, data_type):
    data, repetitions = make([1, 2]), [2]
    graph = builder.build({"y": builder.tile(builder.constant(data, data_type), repetitions)})
    data[0] = repetitions[0] = 9
    assert graph.compute()["y"].tolist() == [1, 2, 1, 2]


MISUSES = [
    (lambda b, x: b.input("x", "float32", [1]), "already an input named 'x'"),
    (lambda b, x: b.input("", "float32", [1]), "name must be a string that is not empty"),
    (lambda b, x: b.input("z", "float64", [1]), "the data type is 'float64'"),
    (lambda b, x: b.input("z", "float32", [0]), "has shape [0]"),
    (lambda b, x: b.input("z", "float32", [-1]), "shape must be a list of positive integers"),
    (lambda b, x: b.constant(np.ones(2)), "the data type is 'float64'"),
    (lambda b, x: b.constant([2**31]), "does not fit int32"),
    (lambda b, x: b.add(x, 1), "add: b must be an operand"),
    (lambda b, x: b.concat(x, 0), "concat: inputs must be a list of operands"),
    (lambda b, x: b.gather(x, x, out_of_bounds="clamp"), "out_of_bounds is an option of compute()"),
    (lambda b, x: baseline.GraphBuilder().relu(x), "relu: input belongs to another GraphBuilder"),
    (lambda b, x: baseline.relu(x), "relu: input is Operand("),
    (lambda b, x: b.build({}), "at least one named operand"),
    (lambda b, x: b.build({"y": x}), "is an input or a constant"),
    (lambda b, x: b.build({"y": b.relu(x)}).compute({}), "input 'x' is missing"),
    (lambda b, x: b.build({"y": b.relu(x)}).compute({"z": [1, 2]}), "'z' is not an input"),
    (lambda b, x: b.build({"y": b.relu(x)}).compute(np.ones(2)), "inputs must be a dictionary"),
    (lambda b, x: b.build({"y": b.relu(x)}).compute({"x": [1]}), "is float32 [1], but was declared float32 [2]"),
    (lambda b, x: b.build({"y": b.relu(x)}).compute({"x": np.ones(2)}), "is float64 [2], but was declared float32"),
]


@pytest.mark.parametrize(("misuse", "message"), MISUSES, ids=[message for _, message in MISUSES])
def test_misuse_is_refused(builder, misuse, message):
    x = builder.input("x", "float32", [2])
    with pytest.raises(TypeError, match=re.escape(message)):
        misuse(builder, x)
