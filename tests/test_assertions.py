"""`assert_op` and `assert_graph`, which check a user's own results from any test."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import f16, f32, validate

import baseline

pytestmark = pytest.mark.filterwarnings("error::baseline.WeakCheckWarning")

X = np.random.default_rng(0).standard_normal((6, 40)).astype("float32")
W = np.random.default_rng(1).standard_normal((40, 5)).astype("float32")


class Foreign:
    """An array of another library, which NumPy can read."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class NeedsGradient(Foreign):
    """A stand-in for a PyTorch tensor that requires gradients."""

    requires_grad = True

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    def numpy(self, *, force=False):
        return self.array if force else self.__array__()


@pytest.mark.parametrize("wrap", [np.asarray, Foreign, NeedsGradient])
def test_a_right_kernel_passes_and_one_in_half_precision_fails(wrap):
    baseline.assert_op(wrap(X @ W), "matmul", wrap(X), wrap(W))
    with pytest.raises(AssertionError, match="of 30 elements wrong"):
        baseline.assert_op(wrap(f32(f16(X)) @ W), "matmul", wrap(X), wrap(W))


def test_the_bounds_and_the_words_are_those_of_validate(tmp_path, monkeypatch):
    builder = baseline.GraphBuilder()
    graph = builder.build({"y": builder.matmul(*(builder.input(n, "float32", a.shape) for n, a in zip("ab", (X, W))))})
    baseline.write_cases(tmp_path / "a.json", [baseline.make_case("product", graph, {"a": X, "b": W})])
    (tmp_path / "ones.py").write_text("import numpy\ndef run(graph): return {'y': numpy.ones((6, 5), 'float32')}")
    monkeypatch.chdir(tmp_path)
    (result,) = validate(tmp_path, "a.json", "--backend", "ones:run").report["cases"]
    with pytest.raises(AssertionError) as from_op:
        baseline.assert_op(np.ones((6, 5), "float32"), "matmul", X, W)
    with pytest.raises(AssertionError) as from_graph:
        baseline.assert_graph({"y": np.ones((6, 5), "float32")}, graph, {"a": X, "b": W})
    assert str(from_op.value) == str(from_graph.value)
    assert str(from_op.value).splitlines()[-2:] == ["y = matmul(a, b)", result["message"]]


def test_results_have_the_types_that_other_libraries_give():
    baseline.assert_op(X > 0, "greater", X, 0)
    baseline.assert_op(X.argmax(1), "argMax", X, 1)
    baseline.assert_op(X.argmin(1).astype("int32"), "arg_min", X, axis=1)
    baseline.assert_op(X.sum(), "reduce_sum", X)
    baseline.assert_op(float(X.max()), "reduce_max", X)
    baseline.assert_op(tuple(np.split(X, 2)), "split", X, 2)
    baseline.assert_op(np.concatenate([X, X]), "concat", [X, Foreign(X)], 0)
    baseline.assert_op([NeedsGradient(row) for row in X], "identity", X)
    baseline.assert_op(f16(X), "cast", X, np.float16)
    baseline.assert_op(np.exp(f32([0.1, 2])), "exp", [0.1, 2])


@pytest.mark.parametrize(
    ("got", "call", "message"),
    [
        (X.astype(float), ("identity", X), "expected data type float32, got float64"),
        (X.sum(), ("identity", X), r"expected shape \[6, 40\], got \[\]"),
        (X >= 0, ("lesser", X, 0), "240 of 240 elements wrong"),
        (X.argmin(1), ("argMax", X, 1), "6 of 6 elements wrong"),
        (X * np.nan, ("relu", X), "NaN matches only NaN"),
        ([X[:3], X[:3]], ("split", X, 2), r"y1\[\d+, \d+\]: expected"),
        ([X[:3]], ("split", X, 2), "expected a list of 2 outputs, got 1"),
        (X, ("split", X, 2), "expected a list of 2 outputs, got one ndarray"),
    ],
)
def test_a_wrong_result_fails(got, call, message):
    with pytest.raises(AssertionError, match=message):
        baseline.assert_op(got, *call)


def test_a_wrong_call_is_not_blamed_on_the_kernel():
    with pytest.raises(TypeError, match="input is float64"):
        baseline.assert_op(X.astype(float), "identity", X.astype(float))
    with pytest.raises(TypeError, match="write axis=1"):
        baseline.assert_op(X, "softmax", X, -1)
    with pytest.raises(TypeError, match="the result y is None"):
        baseline.assert_op(None, "identity", X)
    with pytest.raises(baseline.InputError, match="did you mean 'softmax'"):
        baseline.assert_op(X, "sofmax", X, 1)
    with pytest.raises(IndexError):
        baseline.assert_op(X[5], "gather", X, 9)
    baseline.assert_op(X[5], "gather", X, 9, out_of_bounds="clamp")


def test_a_check_that_judges_little_warns_at_the_callers_line():
    long = f16(np.random.default_rng(2).standard_normal((2, 4000)))
    with pytest.warns(baseline.WeakCheckWarning, match="in 2 of its 2 elements") as caught:
        baseline.assert_op(f16([0, 0]), "reduce_sum", long, axes=[1])
    assert caught[0].filename == __file__
    with pytest.warns(baseline.WeakCheckWarning, match="in 2 of its 2 elements"):
        baseline.assert_op(f32([7, 7]), "sqrt", f32([-1, -2]))
    with pytest.warns(baseline.WeakCheckWarning, match="all zeros would pass"):
        baseline.assert_op(f16([0] * 5), "reduce_sum", np.pad(long, [(0, 3), (0, 0)]), axes=[1])
    long[:, 8:] = 0  # as the warning advises
    baseline.assert_op(long.sum(1), "reduce_sum", long, axes=[1])


def test_every_output_of_a_graph_is_checked_under_the_users_name():
    builder = baseline.GraphBuilder()
    x = builder.input("x", "float32", X.shape)
    graph = builder.build({"x": builder.neg(x), "z": builder.relu(builder.matmul(x, builder.constant(W)))})
    right = {"z": Foreign(np.maximum(X @ W, 0)), "x": -X}
    baseline.assert_graph(right, graph, {"x": NeedsGradient(X)})
    for wrong in (right | {"x": X}, right | {"z": X @ W}, {"x": -X}, right | {"other": X}):
        with pytest.raises(AssertionError):
            baseline.assert_graph(wrong, graph, {"x": X})
    with pytest.raises(TypeError, match="dictionary of arrays"):
        baseline.assert_graph(X, graph, {"x": X})


def test_pytest_shows_only_the_users_frame():
    with pytest.raises(AssertionError) as failure:
        baseline.assert_op(X, "neg", X)
    assert [str(entry.path) for entry in failure.traceback.filter(failure)] == [__file__]


def test_importing_the_package_does_not_load_the_assertions():
    program = "import sys, baseline; assert not {'baseline.assertions', 'baseline.backends'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_numpys_name_for_a_reduction_leads_to_webnns():
    with pytest.raises(baseline.InputError, match="did you mean 'reduceMean'"):
        baseline.assert_op(np.float32(1), "mean", np.float32([1]))
