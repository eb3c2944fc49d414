"""The cases of bfloat16 and float8e4m3: who gets them, how they are stored, and which engines they pass and fail."""

import json
import os
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from extension_backends import Correct, DoesNotSaturate, TruncatesInCasts, TruncatesWhenQuantizing
from faulty import ORDERS, Float32Backend
from helpers import ROOT, graph_of, invoke, validate
from score_seeded_faults import verdict

import baseline
from baseline.accuracy.allowance import Expected
from baseline.accuracy.compare import compare
from baseline.core.data_types import EXTENSION_FLOATS
from baseline.failures.verdict import Status
from baseline.fixtures.case import Level, encode_case
from baseline.fixtures.reading import read_cases
from baseline.generate.extension_floats.large import large_designs
from baseline.generate.extension_suites import EXTENSION_SUITES
from baseline.generate.suite import planned_cases
from baseline.validate.selection import stored_names

TERMS = 4608


@cache
def cases_of(suite, *operators):
    return [case.make() for case in planned_cases(suite, 0, *([operators] if operators else []))]


def failing(backend, cases):
    return [case.name for case in cases if verdict(backend, case).status not in (Status.PASS, Status.UNSUPPORTED)]


@pytest.fixture
def own_backends(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))


def test_names_are_distinct_and_say_their_type():
    names = [(case.name, suite) for suite in EXTENSION_SUITES for case in planned_cases(suite)]
    assert len({name for name, _ in names} - set(stored_names())) == len(names)
    assert all(EXTENSION_SUITES[suite][0] in name for name, suite in names)


@pytest.mark.whole_suite
def test_a_backend_gets_the_cases_of_the_types_that_it_lists(tmp_path, own_backends):
    def types_run(backend, *more):
        done = validate(tmp_path, "--backend", backend, "--only", "identity", "--jobs", 1, *more)
        assert done.returncode == 0, done.text
        ran = [case["name"] for case in done.report["cases"] if case["status"] == "pass"]
        return {data_type for data_type in EXTENSION_FLOATS if any(data_type in name for name in ran)}

    assert types_run("extension_backends:Correct") == {"bfloat16", "float8e4m3"}
    assert types_run("extension_backends:OnlyWebNN") == types_run("reference") == set()
    assert types_run("reference", "--data-type", "bfloat16") == {"bfloat16"}


def test_a_cast_to_a_type_is_not_sent_to_a_backend_that_does_not_list_it(tmp_path, own_backends):
    done = validate(
        tmp_path, "--backend", "extension_backends:OnlyWebNN", "--match", "cast float32 near-ties*bfloat16*"
    )
    assert set(done.statuses) == {"unsupported"}


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("data_type", EXTENSION_FLOATS)
def test_cases_survive_a_fixture_of_version_3(tmp_path, data_type, binary):
    cases = cases_of(data_type, "cast", "reshape")
    baseline.write_cases(tmp_path / "cases.json", cases, binary=binary)
    assert json.loads((tmp_path / "cases.json").read_text())["formatVersion"] == 3
    assert list(map(encode_case, read_cases([tmp_path]))) == list(map(encode_case, cases))
    assert Level.REQUIRED not in {case.level for case in cases}


@pytest.mark.parametrize("data_type", EXTENSION_FLOATS)
def test_a_fixture_that_only_casts_through_a_type_has_version_3(tmp_path, data_type):
    builder = baseline.GraphBuilder()
    y = builder.cast(builder.cast(builder.input("x", "float32", [1]), data_type), "float32")
    baseline.write_cases(tmp_path / "a.json", [baseline.make_case("through", builder.build({"y": y}), {"x": [0.1]})])
    assert json.loads((tmp_path / "a.json").read_text())["formatVersion"] == 3


@pytest.mark.parametrize("data_type", EXTENSION_FLOATS)
def test_large_tensors_pass_through_the_protocol(tmp_path, data_type):
    x = np.random.default_rng(0).standard_normal((70, 1000), np.float32).astype(data_type)
    baseline.write_cases(tmp_path / "a.json", [baseline.make_case("large", graph_of("transpose", input=x))])
    assert validate(tmp_path, tmp_path / "a.json", "--backend", "reference").statuses == ["pass"]


def test_export_wpt_writes_them_only_when_asked(tmp_path):
    assert invoke("generate", "--suite", "bfloat16", "--op", "tanh", "--out", tmp_path / "cases").returncode == 0
    refused = invoke("export-wpt", tmp_path / "cases", "--out", tmp_path / "none")
    assert "give --data-type bfloat16" in refused.text
    assert not (tmp_path / "none").exists()
    for out, given in (("files", [tmp_path / "cases"]), ("suite", ["--op", "tanh"])):
        assert invoke("export-wpt", *given, "--data-type", "bfloat16", "--out", tmp_path / out).returncode == 0
    texts = [(tmp_path / out / "baseline_tanh.https.any.js").read_text() for out in ("files", "suite")]
    assert texts[0] == texts[1]
    assert 'dataType: "bfloat16"' in texts[0]


@pytest.mark.parametrize(
    ("backend", "suite", "operator"),
    [
        (TruncatesInCasts, "bfloat16", "cast"),
        (DoesNotSaturate, "float8e4m3", "cast"),
        (TruncatesWhenQuantizing, "float8e4m3", "quantizeLinear"),
    ],
)
def test_a_wrong_conversion_fails(backend, suite, operator):
    cases = cases_of(suite, operator)
    with np.errstate(all="ignore"):
        assert failing(backend(), cases)
    assert not failing(Correct(), cases)


@pytest.mark.whole_suite
def test_no_case_fails_a_backend_that_rounds_its_sums_at_each_step():
    assert failing(Float32Backend(accumulator="own"), cases_of("bfloat16")) == []


@pytest.mark.whole_suite
@pytest.mark.parametrize(("suite", "least_run"), [("bfloat16", 1600), ("float8e4m3", 220)])
def test_no_case_fails_pytorch(suite, least_run):
    pytest.importorskip("torch")
    from pytorch_backend import PyTorch

    backend = PyTorch()
    cases = [case for case in cases_of(suite) if set(case.graph.operator_names) <= set(backend.operators)]
    statuses = {case.name: verdict(backend, case).status for case in cases}
    assert {name for name, status in statuses.items() if status not in (Status.PASS, Status.UNSUPPORTED)} == set()
    assert list(statuses.values()).count(Status.PASS) >= least_run


@pytest.mark.whole_suite
def test_pytorch_tensors_of_these_types_are_read():
    torch = pytest.importorskip("torch")
    a, b = (torch.linspace(0.5, 3, 12, dtype=torch.bfloat16, requires_grad=True).reshape(3, 4) for _ in range(2))
    baseline.assert_op(a @ b.T, "matmul", a, b.T)
    baseline.assert_op(a.to(torch.float8_e4m3fn), "cast", a, torch.float8_e4m3fn)
    with pytest.raises(AssertionError, match="a: bfloat16"):
        baseline.assert_op(a[:, :3] @ b.T[:3], "matmul", a, b.T)


@pytest.mark.whole_suite
@pytest.mark.parametrize(("engine", "least_passed"), [("onnxruntime", 90), ("openvino", 60)])
def test_an_engine_fails_only_the_known_cases(tmp_path, engine, least_passed):
    if not find_spec(engine):
        pytest.skip(f"{engine} is not installed")
    known = json.loads((ROOT / "testdata/known/openvino-extension-floats.json").read_text())["expectations"]
    expected = {name for entry in known for name in entry["names"]} if engine == "openvino" else set()
    cases = [*cases_of("float8e4m3", "cast", "quantizeLinear"), *cases_of("bfloat16", "layerNormalization")]
    baseline.write_cases(tmp_path / "cases.json", cases)
    (tmp_path / "known.json").write_text(json.dumps({"formatVersion": 1, "expectations": known if expected else []}))
    done = validate(tmp_path, tmp_path / "cases.json", "--backend", engine, "--expect", tmp_path / "known.json")
    assert {case["name"] for case in done.report["cases"] if case["status"] not in ("pass", "unsupported")} <= expected
    assert done.statuses.count("pass") >= least_passed


@cache
def long_sum(operator):
    """Return the large bfloat16 case in which this operator alone sums 4,608 terms."""
    words = ("4608", "channels 512", "ResNet 3x3 of 512", "64, windowWidth 72", "64, width 72")
    alone = (design for design in large_designs("bfloat16") if design.operators == (operator,))
    return next(design for design in alone if any(word in design.about for word in words)).case(0)


def normalized(x, kept, scale, bias):
    deviations = x - (x * kept).mean(-1, keepdims=True)
    return deviations / np.sqrt((deviations**2 * kept).mean(-1, keepdims=True) + 1e-5) * scale + bias


# Each operator's result for some rows, if only the terms where `kept` is true enter its sums.
ROW_FORMULAS = {
    "reduceSum": lambda x, kept: (x * kept).sum(-1),
    "softmax": lambda x, kept: np.exp(x) / (np.exp(x) * kept).sum(-1, keepdims=True),
    "layerNormalization": normalized,
}


@pytest.mark.parametrize(
    "operator",
    [name if name == "reduceSum" else pytest.param(name, marks=pytest.mark.whole_suite) for name in ROW_FORMULAS],
)
def test_dropping_any_one_of_4608_terms_of_a_row_fails(operator):
    case = long_sum(operator)
    (x, *parameters), ((name, expected),) = case.graph.inputs.values(), case.expected.items()
    parameters = [array.astype(np.float64) for array in parameters]
    sizes = x.astype(np.float32)
    row_of_term = (sizes if operator == "softmax" else np.abs(sizes)).argmax(0)

    def passes(row, dropped):
        part = Expected(expected.values[[row]], None if expected.bounds is None else expected.bounds[[row]])
        got = ROW_FORMULAS[operator](x[[row]].astype(np.float64), np.arange(TERMS) != dropped, *parameters)
        return not compare(name, part, got.astype(x.dtype), case.tolerance)

    assert case.level is Level.OPTIONAL
    assert passes(0, None)
    assert [position for position in range(TERMS) if passes(row_of_term[position], position)] == []


@pytest.mark.parametrize("operator", ["matmul", "gemm", "conv2d", "convTranspose2d"])
def test_a_product_of_4608_terms_is_exact_and_every_term_counts(operator):
    case = long_sum(operator)
    node, ((_, expected),) = case.graph.nodes[0], case.expected.items()
    # Each term is 1 or -1 where it counts, so a result that has lost one is off by 1.
    assert case.tolerance.value == 0
    assert expected.bounds is None or expected.bounds.max() < 0.5
    left, right = (case.graph.inputs[node[name]].astype(np.float32) for name in node.operator.traits.factors[:2])
    assert set(np.unique(np.abs(left))) | set(np.unique(np.abs(right))) == {0, 1}
    if "filter" in node.arguments:
        assert right.any(node["filterLayout"].index("o")).all() and left.any((0, 2, 3)).all()
    else:
        assert left.reshape(-1, TERMS).any(0).all() and right.any(int(operator == "matmul")).all()


@pytest.mark.whole_suite
@pytest.mark.parametrize("operator", ["gemm", "reduceSum"])
def test_a_long_sum_passes_in_float32_and_when_rounded_at_each_step(operator):
    backends = [Float32Backend(), *(Float32Backend(order, accumulator="own") for order in ORDERS[::2])]
    case = long_sum(operator)
    assert [failing(backend, [case]) for backend in backends] == [[]] * len(backends)


def test_a_failure_on_bfloat16_inputs_is_shrunk_and_written_up(tmp_path, own_backends):
    a, b = (np.full(shape, 0.3, "bfloat16") for shape in ((2, 3), (3, 2)))
    baseline.write_cases(tmp_path / "a.json", [baseline.make_case("product", graph_of("matmul", a=a, b=b))])
    done = invoke(
        "shrink", tmp_path / "a.json", "--backend", "extension_backends:LosesATerm", "--out", tmp_path / "out"
    )
    (finding,) = read_cases([tmp_path / "out"])
    assert [array.size for array in finding.graph.inputs.values()] == [1, 1], done.text
