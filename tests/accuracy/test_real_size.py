"""At 4,608 terms, one dropped or repeated term fails, and no correct algorithm does."""

import numpy as np
import pytest
from accuracy.small_cases import case_of, node, passes, widest
from faulty import ORDERS, Float32Backend
from score_seeded_faults import false_positives, verdict

TERMS = 4608
BOTH_TYPES = pytest.mark.parametrize("data_type", ["float32", "float16"])


def sparse(random, shape, count, data_type):
    """Return an array of zeros in which each slice along the first axis has `count` values of 1 or -1."""
    rows = np.zeros((shape[0], int(np.prod(shape[1:]))), data_type)
    for row in rows:
        row[random.choice(row.size, count, replace=False)] = random.choice([-1, 1], count)
    return rows.reshape(shape)


def layer(operator, data_type):
    """Return the arguments and the sparse inputs of a call that sums TERMS terms."""
    random = np.random.default_rng(0)
    if operator in ("matmul", "gemm"):
        x, w = sparse(random, (4, TERMS), TERMS // 2, data_type), sparse(random, (6, TERMS), 20, data_type).T
        return {"a": "x", "b": "w"}, {"x": x, "w": w}
    if operator in ("conv2d", "convTranspose2d"):
        x = sparse(random, (512, 4, 4), 2, data_type)[None]
        w = sparse(random, (16, 512, 3, 3), 9, data_type)
        if operator == "conv2d":
            return {"input": "x", "filter": "w"}, {"x": x, "w": w}
        return {"input": "x", "filter": "w", "padding": [2] * 4, "filterLayout": "ohwi"}, {
            "x": x,
            "w": w.transpose(0, 2, 3, 1),
        }
    x = sparse(random, (6, 64, 72), 16, data_type)[None]
    return {"input": "x", **({} if "Pool" in operator else {"axes": [2, 3]})}, {"x": x}


def assert_one_wrong_term_fails(nodes, inputs, changed):
    """Check that correct backends pass, and that dropping or doubling an element of the input `changed` fails."""
    case = case_of(*nodes, inputs=inputs)
    assert list(false_positives([case])) == []
    shown = 0
    for place in np.random.default_rng(1).permutation(np.argwhere(inputs[changed]))[:12]:
        for factor in (0, 2):
            wrong = inputs[changed].copy()
            wrong[tuple(place)] *= factor
            got = case.graph.changed(inputs=case.graph.inputs | {changed: wrong}).reference_outputs()["y"]
            if (got != case.expected["y"].values).any():
                assert not passes(case, got)
                shown += 1
        if shown >= 4:
            return case
    pytest.fail("too few of the terms take part")


DOT_PRODUCTS = ["matmul", "gemm", "conv2d", "convTranspose2d"]
REDUCTIONS = ["reduceSum", "reduceL1", "reduceSumSquare", "reduceMean", "averagePool2d", "reduceL2", "l2Pool2d"]


@BOTH_TYPES
@pytest.mark.parametrize("operator", DOT_PRODUCTS + REDUCTIONS)
def test_one_wrong_term_fails_a_single_operator(operator, data_type):
    arguments, inputs = layer(operator, data_type)
    assert_one_wrong_term_fails([node(operator, **arguments)], inputs, "w" if "w" in inputs else "x")


@BOTH_TYPES
@pytest.mark.parametrize("operator", ["matmul", "conv2d"])
def test_one_wrong_term_fails_a_layer_with_bias_residual_and_relu(operator, data_type):
    arguments, inputs = layer(operator, data_type)
    shape = case_of(node(operator, **arguments), inputs=inputs).expected["y"].values.shape
    ones = (1,) * inputs["w"].ndim
    inputs |= {
        "q": inputs.pop("w").astype(np.int8),
        "scale": np.full(ones, 1, data_type),
        "zero": np.zeros(ones, np.int8),
        "bias": np.full(shape[-1:], 2, data_type),
        "residual": np.random.default_rng(2).integers(-2, 3, shape).astype(data_type),
    }
    nodes = [
        node("dequantizeLinear", "w", input="q", scale="scale", zeroPoint="zero"),
        node(operator, "sum", **arguments),
        node("add", "biased", a="sum", b="bias"),
        node("add", "joined", a="biased", b="residual"),
        node("relu", input="joined"),
    ]
    bounds = {"matmul": {"float32": 2e-5, "float16": 0.16}, "conv2d": {"float32": 7.3e-5, "float16": 0.6}}
    assert widest(assert_one_wrong_term_fails(nodes, inputs, "q")) == bounds[operator][data_type]


@BOTH_TYPES
def test_one_wrong_term_fails_a_mean_after_relu(data_type):
    _, inputs = layer("averagePool2d", data_type)
    assert_one_wrong_term_fails([node("relu", "t", input="x"), node("averagePool2d", input="t")], inputs, "x")


def test_a_sum_may_start_from_the_bias_that_is_added_to_it():
    a, b, bias = np.full((1, 400), 0.7, np.float32), np.full((400, 1), 0.001, np.float32), np.float32([1000])
    case = case_of(node("matmul", "t", a="a", b="b"), node("add", a="t", b="c"), inputs={"a": a, "b": b, "c": bias})
    started = np.add.accumulate(np.concatenate([bias, a[0] * b[:, 0]]))[-1]
    assert abs(started - case.expected["y"].values) > 100 * np.spacing(bias)
    assert passes(case, [[started]])


@pytest.mark.parametrize("count", [64, 300, 2000])
@pytest.mark.parametrize("operator", ["softmax", "reduceLogSumExp", "layerNormalization"])
def test_small_terms_beside_large_ones_may_all_round_one_way(operator, count):
    """Each lane has three large terms, and others that are equal and from 2^-8 to 2^-22 of them."""
    terms = np.exp2(-np.linspace(8, 22, 57))[:, None].repeat(count, 1)
    terms[:, [0, count // 2, -1]] = 1, 0.7, 0.9
    x = 64 * np.sqrt(terms) if operator == "layerNormalization" else np.log(terms)
    axis = {"axis": 1} if operator == "softmax" else {"axes": [1]}
    for lane in x.astype(np.float16):  # alone, since one dense lane would keep WPT's budget for all
        case = case_of(node(operator, input="x", **axis), inputs={"x": lane[None]})
        assert {verdict(Float32Backend(order, accumulator="own"), case).status for order in ORDERS} == {"pass"}
