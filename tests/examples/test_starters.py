"""The starters in examples/: an engine in C, and a graph optimizer as a backend."""

import runpy
import shutil
import subprocess

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, validate

import baseline

SOURCE = (ROOT / "examples/c_engine.c").read_text()
# Each kernel writes what it was passed to its output, so that every form of argument is seen to arrive.
ECHOING_KERNELS = """
#define OUT(tensor) ((float *)(tensor)->data)
const char *webnn_concat(const Tensor **inputs, int64_t axis, Tensor *y) {
    OUT(y)[0] = OUT(inputs[1])[0], OUT(y)[1] = !inputs[2], OUT(y)[2] = axis;
    return NULL;
}
const char *webnn_split(const Tensor *x, const Tensor *splits, int64_t axis, Tensor *first, Tensor *second) {
    OUT(first)[0] = splits->rank, OUT(second)[0] = *(int64_t *)splits->data;
    return NULL;
}
const char *webnn_resample2d(const Tensor *x, char *mode, Tensor *scales, Tensor *sizes, Tensor *axes, Tensor *y) {
    OUT(y)[0] = !strcmp(mode, "nearest-neighbor"), OUT(y)[1] = ((double *)scales->data)[1];
    OUT(y)[2] = !sizes, OUT(y)[3] = ((int64_t *)axes->data)[1];
    return NULL;
}
const char *webnn_clamp(const Tensor *x, double low, double high, Tensor *y) {
    OUT(y)[0] = low != low, OUT(y)[1] = high;
    return NULL;
}
"""


def compiled(tmp_path, source):
    """Return the path of the shared library that is built from C source."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    (tmp_path / "kernels.c").write_text(source)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "kernels.so", "kernels.c"], cwd=tmp_path, check=True)
    return tmp_path / "kernels.so"


def test_the_c_engine_passes_and_gets_only_its_own_operators(tmp_path):
    library = f"library={compiled(tmp_path, SOURCE)}"
    done = validate(tmp_path, "--backend", "examples.c_engine:CEngine", "--set", library, cwd=ROOT)
    passed = {name for case in done.report["cases"] if case["status"] == "pass" for name in case["operators"]}
    sent = {name for case in done.report["cases"] for name in case["operators"]}
    assert (done.returncode, passed, sent) == (0, {"gather", "leakyRelu"}, {"gather", "leakyRelu"})


def engine_of(tmp_path, source):
    return runpy.run_path(ROOT / "examples/c_engine.py")["CEngine"](compiled(tmp_path, source))


def test_an_element_that_a_c_kernel_skips_is_wrong(tmp_path):
    engine = engine_of(tmp_path, SOURCE.replace("i < input->count", "i < input->count - 1"))
    got = engine.run(graph_of("leakyRelu", input=f32([-1, 0])))["y"]
    with pytest.raises(AssertionError, match=r"y\[1\]: expected 0, .* 1 of 2 elements wrong"):
        baseline.assert_op(got, "leakyRelu", f32([-1, 0]))


def test_a_c_kernel_gets_its_arguments_as_documented(tmp_path):
    engine = engine_of(tmp_path, SOURCE + ECHOING_KERNELS)

    def run(operator, x, *args, **options):
        builder = baseline.GraphBuilder()
        operand = [builder.constant(item) for item in x] if isinstance(x, list) else builder.constant(x)
        y = getattr(builder, operator)(operand, *args, **options)
        graph = builder.build({f"y{i}": each for i, each in enumerate(y if isinstance(y, list) else [y])})
        return np.concatenate(list(engine.run(graph.bind()).values()), None).tolist()

    assert run("concat", [f32([[4]]), f32([[5, 6]])], 1) == [5, 1, 1]
    assert (run("split", f32([1, 2]), 2), run("split", f32([1, 2]), [1, 1])) == ([0, 2], [1, 1])
    assert run("resample2d", f32([[[[1]]]]), scales=[1, 4.5]) == [1, 4.5, 1, 3]
    assert run("clamp", f32([1, 2]), max_value=6) == [1, 6]


@pytest.mark.whole_suite
def test_the_optimizer_backend_finds_a_wrong_merge_of_two_clamps(tmp_path):
    if pytest.importorskip("onnxscript").__version__ != "0.7.2":
        pytest.skip("needs the release of onnxscript that has the fault")
    cases = []
    for low in (-2.5, 2.5):
        builder = baseline.GraphBuilder()
        y = builder.clamp(builder.clamp(builder.input("x", "float32", [1]), max_value=0), min_value=low)
        cases.append(baseline.make_case(f"min {low}", builder.build({"y": y}), {"x": [-1]}))
    baseline.write_cases(tmp_path / "clamps.json", cases)
    done = validate(tmp_path, tmp_path / "clamps.json", "--backend", "examples.optimizer:Optimizer", cwd=ROOT)
    assert done.statuses == ["pass", "fail"]
    assert "expected 2.5, got 0" in done.report["cases"][1]["message"]
