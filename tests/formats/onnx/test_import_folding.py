"""Nodes that WebNN cannot express, but whose inputs are all constants."""

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from real_models.agreement import runtime_outputs
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import load_onnx, schemas
from baseline.formats.onnx.importing.emitter import Emitter
from baseline.formats.onnx.importing.limits import MemoryBudget
from baseline.formats.onnx.importing.values import Value
from baseline.support.errors import InputError

CONSTANTS = {
    "f": np.float32([[-2.5, 0.5, 1.5], [-0.25, 3.5, 7]]),
    "g": np.float32([1.5, -2, 1.5]),
    "i": np.int64([[-7, 7, 0], [5, -6, 2]]),
    "j": np.int64([2, -3, 2]),
    "u": np.uint32([1, 6, 9]),
    "p": np.array([[True], [False]]),
    "q": np.array([True, False, True]),
    "empty": np.zeros((2, 0), np.float32),
    "one": np.int64(1),
    "last": np.int64([-1]),
    "sizes": np.int64([2, 1]),
}
UNARY = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Exp Floor Log Neg Reciprocal Round Sign Sin Sqrt Tan Tanh NonZero"
)
BINARY = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod<fmod=1> Mul Sub"
CALLS = [
    *(f"{name}(f)" for name in UNARY.split()),
    *(f"{name}({operands})" for name in BINARY.split() for operands in ("f, g", "i, j")),
    *(f"{name}(p, q)" for name in ("And", "Or", "Xor")),
    *(f"Bitwise{name}(i, j)" for name in ("And", "Or", "Xor")),
    *(f"Reduce{name}({operands})" for name in ("Max", "Min", "Prod", "Sum") for operands in ("i", "f, last")),
    *(f"Reduce{name}({x}, last)" for name in ("L1", "L2", "LogSum", "LogSumExp", "SumSquare") for x in ("f", "empty")),
    *("Gemm<alpha=0.5, transB=1>(f, f)", "Gemm<beta=2.0, transA=1>(f, f, g)", "OptionalHasElement(f)"),
    *("ReduceProd<keepdims=0>(empty, last)", "ReduceSum(empty, last)", "ReduceMax<noop_with_empty_axes=1>(f)"),
    *("BitwiseNot(i)", 'BitShift<direction="LEFT">(u, u)', 'BitShift<direction="RIGHT">(u, u)', "Not(p)", "Mod(i, j)"),
    *("Cast<to=5>(f)", "Cast<to=9>(f)", "Cast<to=11>(i)", "CastLike(f, i)", "Concat<axis=-1>(empty, f)"),
    *("CumSum(i, one)", "CumSum<exclusive=1, reverse=1>(f, one)", "Expand(q, sizes)", "Gather<axis=1>(f, j)"),
    *("MatMul(f, g)", "Pow(f, g)", "Pow(f, j)", "Tile(i, sizes)", "Where(p, f, g)"),
]


@pytest.mark.parametrize("call", CALLS)
def test_a_foldable_operator_agrees_with_onnx_runtime(call):
    model = model_of(f"y = {call}", {}, CONSTANTS)
    (node,) = model.graph.node
    inputs = [Value.of(name, np.asarray(CONSTANTS[name])) for name in node.input]
    (folded,) = schemas.folded_outputs(Emitter([], MemoryBudget()), node, inputs, {"": 21})
    np.testing.assert_allclose(folded.data, runtime_outputs(model, {})["y"], rtol=1e-6, strict=True)


def test_every_foldable_operator_is_compared():
    assert {call.split("(")[0].split("<")[0] for call in CALLS} == schemas.FOLDABLE


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("LSTM<hidden_size=1, clip=0.5>(a, w, r)", "clip=0.5"),
        ("LSTM<hidden_size=1, input_forget=1>(a, w, r)", "input_forget=1"),
        ('LSTM<hidden_size=1>(a, w, r, "", lengths)', "differ in length"),
        ('LSTM<hidden_size=1, activations=["Elu", "Tanh", "Tanh"]>(a, w, r)', "activations"),
    ],
)
def test_a_node_that_onnx_reference_computes_wrongly_is_refused(call, reason):
    constants = {"a": noise(2, 1, 1), "w": noise(1, 4, 1), "r": noise(1, 4, 1), "lengths": np.int32([1])}
    with pytest.raises(InputError, match=reason):
        load_onnx(model_of(f"c = {call} y = Add(x, c)", {"x": noise(1)}, constants))


def test_a_constant_is_sliced_backward_in_a_type_that_webnn_lacks():
    constants = {"c": np.int16([1, 2, 3]), "s": [-9], "e": [-99], "a": [0], "t": [-1]}
    model = model_of("p = Slice(c, s, e, a, t) f = Cast<to=1>(p) y = Concat<axis=0>(x, f)", {"x": noise(1)}, constants)
    np.testing.assert_array_equal(load_onnx(model).compute({"x": np.float32([5])})["y"], [5, 1])
