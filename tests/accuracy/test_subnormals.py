"""A backend that flushes subnormal numbers to zero never fails, and no other element gets a wider bound for it."""

import contextlib
import ctypes
import os
import platform
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from accuracy.small_cases import case_of, node, passes
from faulty import Float32Backend
from helpers import validate

import baseline
from baseline.accuracy.compare import compare
from baseline.accuracy.expected import SUBNORMAL
from baseline.fixtures.reading import core_suite, find_files, read_entries
from baseline.ops import OPERATORS

BOTH_TYPES = pytest.mark.parametrize("data_type", ["float32", "float16"])
INTEGER_ONLY = {"logicalAnd", "logicalOr", "logicalXor", "logicalNot", "reduceAll", "reduceAny"}


def tiny(data_type):
    return float(np.finfo(data_type).smallest_normal)


def flush(x):
    if x.dtype.kind != "f":
        return x
    return np.where(np.abs(x) < tiny(x.dtype), np.copysign(np.zeros_like(x), x), x)


def near_underflow(array, random):
    """Return the array with some or all elements moved to either side of the smallest normal number."""
    if array.dtype.kind != "f":
        return array
    small = np.sign(array) * tiny(array.dtype) * np.exp2(random.uniform(-4, 3, array.shape))
    # The products of two "root" elements lie on either side too, and a "large" one magnifies what is lost.
    root, large = np.sign(array) * np.sqrt(np.abs(small)), array.clip(-4, 4) * (tiny(array.dtype) ** -0.5)
    other = [array, small, small, root, large][random.integers(5)]
    return np.where(random.random(array.shape) < random.choice([0.3, 1]), other, array).astype(array.dtype)


@pytest.fixture(scope="module")
def cases():
    """The graphs of a sample of the core suite, for every operator and float type, on data near underflow."""
    random, seen, made = np.random.default_rng(0), Counter(), []
    for entry in (entry for path in find_files([core_suite()]) for entry in read_entries(path)):
        types, raw = entry.input_types & {"float32", "float16"}, entry.raw
        if not types or "expectedError" in raw or raw["level"] == "advisory" or not 0 < entry.listed_values < 400:
            continue
        key = entry.path, min(types), len(raw["graph"]["operators"]) > 1
        seen[key] += 1
        if seen[key] in (1, 5, 9, 13):
            graph = entry.decode().graph
            inputs = {name: near_underflow(array, random) for name, array in graph.inputs.items()}
            made.append(baseline.make_case(entry.name, graph.with_inputs(inputs)))
    assert {node.name for case in made for node in case.graph.nodes} >= set(OPERATORS) - INTEGER_ONLY
    return made


def failures(cases, run):
    return [
        (case.name, mismatch.message)
        for case in cases
        for name, got in run(case.graph).items()
        if (mismatch := compare(name, case.expected[name], got, case.tolerance))
    ]


@pytest.mark.parametrize("share", [1, 0.5])
def test_any_operand_of_any_operator_may_be_flushed(cases, share):
    random = np.random.default_rng(1)

    def maybe_flush(x):
        return flush(x) if random.random() < share else x

    def run(graph):
        values = dict(graph.inputs)
        for step in graph.nodes:
            inputs = {name: maybe_flush(values[name]) for _, name in step.operands()}
            results = Float32Backend().run(graph.changed(inputs=inputs, nodes=[step], outputs=step.outputs))
            values |= {name: maybe_flush(np.asarray(result)) for name, result in results.items()}
        return {name: values[name] for name in graph.outputs}

    assert failures(cases, run) == []


@contextlib.contextmanager
def cpu_flushing():
    """Set the flush-to-zero and denormals-are-zero bits of this thread's MXCSR register."""
    libm, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040))
    try:
        yield
    finally:
        libm.fesetenv(saved)


@pytest.mark.skipif((platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="needs x86-64 glibc")
def test_a_cpu_that_flushes_in_every_instruction_passes(cases):
    def run(graph):
        with cpu_flushing():
            assert np.float32([1e-30]) * np.float32([1e-10]) * np.float32([1e30]) == 0
            return Float32Backend().run(graph)

    assert failures(cases, run) == []


def running_sum(terms):
    total = terms[..., 0]
    for i in range(1, terms.shape[-1]):
        total = flush(total + terms[..., i])
    return total


def intermediate_underflows(data_type):
    """Each row is an operator, its arguments, and a kernel in which normal inputs give a subnormal intermediate."""
    t, number = tiny(data_type), np.dtype(data_type).type
    cancelling, huge, large = [[1.9 * t, -t] * 8], 2 / t, t**-0.5
    return [
        ("hardSwish", {"input": [4.3 * t, -5.9 * t]}, lambda x: flush(x / 6) * (x + 3)),
        ("softsign", {"input": [huge]}, lambda x: x * flush(1 / (1 + x))),
        ("div", {"a": [huge], "b": [huge]}, lambda a, b: a * flush(1 / b)),
        ("linear", {"input": [1.9 * t], "alpha": 0.5, "beta": 2 * t}, lambda x: flush(x / 2) + number(2 * t)),
        ("linear", {"input": [large], "alpha": t / 2}, lambda x: x * flush(number(t / 2))),
        ("hardSigmoid", {"input": [large], "alpha": t / 2, "beta": 0}, lambda x: x * flush(number(t / 2))),
        ("leakyRelu", {"input": [-large], "alpha": t / 2}, lambda x: x * flush(number(t / 2))),
        ("clamp", {"input": [-1], "minValue": t / 2}, lambda x: np.maximum(x, flush(number(t / 2)))),
        ("mul", {"a": [t], "b": [np.nextafter(number(1), 0)]}, lambda a, b: 0 * a),  # it rounds up to t
        ("reduceSum", {"input": cancelling, "axes": [1]}, running_sum),
        ("reduceMean", {"input": [[7 * t] * 8], "axes": [1]}, lambda x: running_sum(flush(x / 8))),
        ("reduceLogSum", {"input": [[*cancelling[0], 30 * t]], "axes": [1]}, lambda x: np.log(running_sum(x))),
        ("gemm", {"a": [[3 * t]], "b": [[large]], "alpha": 0.25}, lambda a, b: flush(a / 4) @ b),
        ("gemm", {"a": [[1.5 * t]], "b": [[0.5]], "alpha": 64}, lambda a, b: 64 * flush(a @ b)),
        ("gemm", {"a": [[0]], "b": [[0]], "c": [large], "beta": t / 2}, lambda a, b, c: a + c * flush(number(t / 2))),
        (
            "batchNormalization",
            {"input": [[large]], "mean": [0], "variance": [64], "scale": [4 * t]},
            lambda x, mean, variance, scale: (x - mean) * flush(scale / np.sqrt(variance)),
        ),
        (
            "layerNormalization",
            {"input": [[7 * t] * 8], "epsilon": 2 * t},
            lambda x: (x - running_sum(flush(x / 8))) / np.sqrt(number(2 * t)),
        ),
        (
            "resample2d",
            {"input": [[[[2 * t, 2.99 * t]]]], "mode": "linear", "sizes": [1, 8]},
            lambda x: sum(
                flush(x[..., [i]] * np.abs(1 - i - (np.arange(8) / 4 - 0.375).clip(0, 1)).astype(x.dtype))
                for i in (0, 1)
            ),
        ),
    ]


@BOTH_TYPES
@pytest.mark.parametrize("row", range(len(intermediate_underflows("float32"))))
def test_an_intermediate_of_a_kernel_may_be_flushed(row, data_type):
    operator, arguments, kernel = intermediate_underflows(data_type)[row]
    inputs = {name: np.array(x, data_type) for name, x in arguments.items() if name in OPERATORS[operator].operands}
    case = case_of(node(operator, **arguments | {name: name for name in inputs}), inputs=inputs)
    got = flush(np.asarray(kernel(*inputs.values()), data_type))
    assert (got != case.expected["y"].values).any()
    assert passes(case, got), operator


@BOTH_TYPES
@pytest.mark.parametrize(
    ("step", "got"),
    [
        (node("relu", input="x"), [-0.75, 0.125]),
        (node("abs", input="x"), [-0.75, 0.125]),
        (node("reduceMax", input="x"), -0.75),
        (node("reduceMin", input="x"), 0.125),
    ],
    ids=["relu", "abs", "reduceMax", "reduceMin"],
)
def test_a_kernel_may_compare_subnormals_as_zeros_and_copy_either(step, got, data_type):
    case = case_of(step, inputs={"x": np.array([-0.75, 0.125], data_type) * tiny(data_type)})
    assert passes(case, np.multiply(got, tiny(data_type)))
    assert not passes(case, np.multiply(got, 32 * tiny(data_type)))


@BOTH_TYPES
@pytest.mark.parametrize("operator", ["mul", "matmul"])
def test_infinity_times_a_subnormal_may_be_nan(operator, data_type):
    inputs = {"a": np.array([[tiny(data_type) / 2], [1]], data_type), "b": np.array([[np.inf]], data_type)}
    case = case_of(node(operator, a="a", b="b"), inputs=inputs)
    assert passes(case, [[np.nan], [np.inf]]) and not passes(case, [[np.inf], [np.nan]])


@BOTH_TYPES
@pytest.mark.parametrize(
    "step",
    [
        *(node(name, input="x") for name in ("sqrt", "log", "reciprocal", "exp", "sign", "ceil", "relu", "identity")),
        *(node(name, a="w", b="x") for name in ("div", "mul", "pow", "greater", "max")),
        *(node(name, input="x", axes=[1]) for name in ("reduceSum", "reduceProduct", "reduceMax", "reduceL2")),
        *(node(name, input="x", axis=1) for name in ("softmax", "argMax")),
        node("gemm", a="x", b="w", bTranspose=True),
    ],
    ids=lambda step: step.name,
)
def test_a_subnormal_does_not_widen_the_bounds_of_other_rows(step, data_type):
    def other_row(first):
        x = np.array([[first, 0.7, 0.3], [0, 1000.3, 3.1]], data_type)
        case = case_of(step, inputs={"x": x, "w": np.array([[1.1, 2.1, 3.1]], data_type)})
        expected = case.expected["y"]
        return case.tolerance, np.broadcast_to(0 if expected.bounds is None else expected.bounds, expected.values.shape)

    (tolerance, bounds), (usual_tolerance, usual) = other_row(tiny(data_type) / 4), other_row(tiny(data_type) * 4)
    assert tolerance == usual_tolerance
    np.testing.assert_array_equal(bounds[1], usual[1])


@BOTH_TYPES
@pytest.mark.parametrize(
    "step",
    [*(node(name, input="x") for name in ("sqrt", "sign", "abs", "identity")), node("add", a="x", b="x")],
    ids=lambda step: step.name,
)
def test_only_an_advisory_case_detects_flushing(step, data_type):
    inputs = {"x": np.array([tiny(data_type) / 4, 1], data_type)}
    usual, advisory = case_of(step, inputs=inputs), case_of(step, inputs=inputs, advisory=SUBNORMAL)
    flushed = usual.graph.with_inputs({"x": flush(inputs["x"])}).reference_outputs()["y"]
    assert passes(usual, flushed) and not passes(advisory, flushed)


@pytest.mark.skipif(not os.environ.get("BASELINE_BROWSER"), reason="BASELINE_BROWSER is not set")
def test_chromium_flushes_and_does_not_fail(tmp_path):
    x, ones = np.float32([1e-40, -3e-39, 4]), np.float32([1, 1, 1])
    steps = [node(name, input="x") for name in ("sqrt", "log", "reciprocal", "sign", "ceil", "abs")]
    steps += [node(name, a="x", b="huge") for name in ("mul", "pow")] + [node("greater", a="x", b="zero")]
    inputs = {"x": x, "huge": np.float32([1e30, 1e30, 1]), "zero": 0 * ones}
    made = [replace(case_of(step, inputs=inputs), name=step.name) for step in steps]
    probe = replace(case_of(steps[0], inputs={"x": np.abs(x)}, advisory=SUBNORMAL), name="advisory")
    baseline.write_cases(tmp_path / "cases.json", [*made, probe])
    done = validate(tmp_path, tmp_path / "cases.json", "--backend", "browser")
    assert done.statuses == ["pass"] * len(made) + ["differs"]
