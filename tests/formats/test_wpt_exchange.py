"""Importing the tests of a WPT checkout as fixtures, and exporting cases as WPT files."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import f32
from hypothesis import given
from hypothesis import strategies as st

import baseline
from baseline.accuracy.allowance import Expected, Tolerance
from baseline.accuracy.compare import compare
from baseline.cli.wpt import export_wpt, import_wpt
from baseline.fixtures.case import Case, encode_case
from baseline.fixtures.making import with_later_runs
from baseline.fixtures.reading import read_cases, read_entries
from baseline.fixtures.writing import write_fixture
from baseline.formats.wpt.exporting import export_cases
from baseline.formats.wpt.importing import import_checkout
from baseline.formats.wpt.tolerance import with_one_tolerance
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.support.errors import InputError

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")

# Stand-ins for WPT's utils.js, in its two calling conventions.
SHARED = "const buildAndExecuteGraph = () => {}, lastSize = (operand) => operand.shape.at(-1);\n"
ONE_AT_A_TIME = SHARED + "const webnn_conformance_test = (build, tolerance, test) => { throw new Error('ran'); };"
ALL_AT_ONCE = SHARED + "async function webnn_conformance_test(\n  tests, build, tolerance) { throw new Error('ran'); }"

PRELUDE = """// META: script=../resources/utils.js
'use strict';
const tensor = (dataType, shape, data) => ({descriptor: {dataType, shape}, data});
const node = (name, input, outputs, options = {}) => ({name, arguments: [{input}, {options}], outputs});
const make = (name, x, y, operators = [node('identity', 'x', 'y')]) =>
    ({name, graph: {inputs: {x}, operators, expectedOutputs: {y}}});
const one = tensor('float32', [1], [1]), ulp = (value) => () => ({metricType: 'ULP', value});
"""


def make_checkout(root, harness=ONE_AT_A_TIME, **files):
    for folder in ("resources", "conformance_tests"):
        (root / "webnn" / folder).mkdir(parents=True)
    (root / "webnn/resources/utils.js").write_text(harness)
    for name, code in files.items():
        (root / f"webnn/conformance_tests/{name}.https.any.js").write_text(PRELUDE + code)
    return root


def single(name, **arguments):
    inputs = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}
    return CaseGraph(inputs, frozenset(), [Node(name, arguments | {key: key for key in inputs}, ("y",))], ["y"])


def exact(name, graph, **fields):
    return Case(name, graph, {key: Expected(values) for key, values in graph.reference_outputs().items()}, **fields)


def fixture_of(folder, *cases):
    write_fixture(folder / "cases.json", map(encode_case, cases), {})
    return folder / "cases.json"


@needs_node
def test_import_keeps_every_number(tmp_path):
    code = """
        const floats = tensor('float32', [4], [NaN, -0, -Infinity, 0.1]);
        const longs = tensor('int64', [3], [9223372036854775807n, -(2 ** 63), '9007199254740993']);
        const clamped = [node('clamp', 'x', 'y', {maxValue: 9223372036854775807n})];
        webnn_conformance_test(
            [make('floats', floats, floats), make('longs', longs, longs, clamped)], buildAndExecuteGraph, ulp(2));"""
    import_checkout(make_checkout(tmp_path, ALL_AT_ONCE, numbers=code), tmp_path / "out")
    floats, longs = read_cases([tmp_path / "out"])
    assert floats.graph.inputs["x"].tobytes() == f32([np.nan, -0.0, -np.inf, 0.1]).tobytes()
    assert longs.expected["y"].values.tolist() == [2**63 - 1, -(2**63), 2**53 + 1]
    assert longs.graph.nodes[0]["maxValue"] == 2**63 - 1
    assert floats.tolerance == Tolerance("ULP", 2)


@needs_node
def test_import_gives_tolerance_functions_the_intermediate_shapes(tmp_path):
    code = """
        const pool = node('maxPool2d', 'x', 'max', {windowDimensions: [1, 2], strides: [1, 2], roundingType: 'ceil'});
        const test = make('chain', tensor('float32', [1, 1, 1, 5], 1), tensor('float32', [1, 1, 1, 3], 1),
                          [pool, node('relu', 'max', 'y')]);
        const tolerance = (graph, operands) => ({metricType: 'ATOL', value: lastSize(operands.max) / 8});
        if (navigator.ml) webnn_conformance_test(buildAndExecuteGraph, tolerance, test, true);"""
    import_checkout(make_checkout(tmp_path, chain=code), tmp_path / "out")
    (case,) = read_cases([tmp_path / "out"])
    assert case.tolerance == Tolerance("ATOL", 3 / 8)


@needs_node
def test_import_says_what_it_skipped_and_keeps_what_the_spec_lacks(tmp_path):
    code = """
        const add = (test, tolerance = ulp(0)) => webnn_conformance_test(buildAndExecuteGraph, tolerance, test);
        const nibble = tensor('int2', [1], [1]), whole = tensor('int32', [1], [1]);
        add(make('twin', one, one));
        add(make('twin', whole, whole), ulp(undefined));
        add(make('nibble', nibble, nibble));
        add(make('vague', one, one), ulp(undefined));
        add(make('throwing', one, one), () => { throw new Error('boom'); });"""
    checkout = make_checkout(tmp_path, mixed=code, broken="let = = 1;", direct="promise_test(async () => {}, 'x');")
    output = CliRunner().invoke(import_wpt, [str(checkout), "--out", str(tmp_path / "out")]).output
    for said in ("SyntaxError", "broken.https", "no graphs", "direct.https", "'int2'", "vague", "boom", "4 skipped"):
        assert said in output
    assert [entry.name for entry in read_entries(tmp_path / "out/mixed.json")] == ["twin", "twin (2)", "nibble"]


def test_import_refuses_other_folders_and_foreign_files(tmp_path):
    with pytest.raises(InputError, match="not a WPT checkout"):
        import_checkout(tmp_path, tmp_path)
    (tmp_path / "mine.json").write_text("[]")
    with pytest.raises(InputError, match="not overwritten"):
        import_checkout(make_checkout(tmp_path, mine=""), tmp_path)
    assert (tmp_path / "mine.json").read_text() == "[]"


RELU = single("relu", input=f32([-1, 2]))
TEXT = "'\"`${x}\\ </script>\n// META: script=x\u2028"


@needs_node
@pytest.mark.parametrize("harness", [ONE_AT_A_TIME, ALL_AT_ONCE], ids=["older", "newer"])
def test_exported_files_evaluate_to_the_same_cases(tmp_path, harness):
    joined = [Node("concat", {"inputs": ["a", TEXT], "axis": 0}, ("c",)), Node("neg", {"input": "c"}, ("y",))]
    cases = [
        exact(TEXT, CaseGraph({"a": f32([1]), TEXT: f32([2])}, frozenset({TEXT}), joined, ["y"])),
        exact("floats", single("identity", input=f32([np.nan, -0.0, np.inf, 0.1])), tolerance=Tolerance("ULP", 3)),
        exact("halves", single("identity", input=np.array([0.1, 6e-8], np.float16))),
        exact("filled", single("identity", input=np.full(5000, 7, np.int64))),
        exact("longs", single("clamp", input=np.array([2**64 - 1], np.uint64), maxValue=2**64 - 2)),
        exact("infinite option", single("clamp", input=f32([1]), minValue=-np.inf), tolerance=Tolerance("ATOL", 0.5)),
    ]
    source, checkout = fixture_of(tmp_path, *cases), make_checkout(tmp_path / "wpt", harness)
    assert export_cases([source], checkout / "webnn/conformance_tests").skipped == []
    import_checkout(checkout, tmp_path / "back")
    before, after = (
        {case.name: encode_case(case) for case in read_cases([path])} for path in (source, tmp_path / "back")
    )
    for name, case in before.items():
        assert (after[name]["graph"], after[name]["tolerance"]) == (case["graph"], case["tolerance"])


@needs_node
@pytest.mark.parametrize(
    "harness",
    [
        "const webnn_conformance_test = (build, tolerance, test) => report(build, tolerance, [test]);",
        "async function webnn_conformance_test(\n  tests, build, tolerance) { report(build, tolerance, tests); }",
    ],
    ids=["older", "newer"],
)
def test_exported_files_follow_the_harness_and_give_concat_operands(tmp_path, harness):
    graph = CaseGraph({"a": f32([1])}, frozenset(), [Node("concat", {"inputs": ["a"], "axis": 0}, ("y",))], ["y"])
    export_cases([fixture_of(tmp_path, exact("joined", graph, tolerance=Tolerance("ULP", 7)))], tmp_path)
    stand_in = """
        globalThis.navigator ??= {};
        navigator.ml = {};
        const createOperand = (context, builder, name, {data}) => `${name}=${data}`;
        const buildAndExecuteGraph = (context, builder, {operators: [{arguments: [{inputs}, {axis}]}]}) =>
            builder.concat(inputs, axis);
        const report = (build, tolerance, [{name, graph}]) =>
            console.log(JSON.stringify([name, tolerance(graph).value, build({}, {concat: (...all) => all}, graph)]));
    """
    script = stand_in + harness + (tmp_path / "baseline_concat.https.any.js").read_text()
    printed = subprocess.run(["node", "-e", script], capture_output=True, check=True).stdout
    assert json.loads(printed) == ["joined", 7, [["a=1"], 0]]


def loose(**fields):
    return Case("", RELU, {"y": Expected(f32([0, 2]), **fields)})


def chain(*nodes):
    return exact("", CaseGraph({"x": f32([1])}, frozenset(), nodes, ["y"]))


INEXPRESSIBLE = {
    "invalid": Case("", RELU, None),
    "extension": exact("", single("reduceAny", input=np.ones(1, np.uint8))),
    "advisory": exact("", RELU, level="advisory"),
    "sign of zero": exact("", RELU, tolerance=Tolerance(signed_zero=True)),
    "error bounds": loose(bounds=np.array([0.5, 0])),
    "more than once": with_later_runs(exact("", RELU), exact("", RELU)),
    "WPT would require it": exact("", single("slice", input=f32([1, 2]), starts=[0], sizes=[2], strides=[3])),
    "unspecified": loose(bounds=np.array([0, np.inf])),
    "more than one value": loose(alternatives=((0, 1),)),
    "float16 NaN": exact("", single("isNaN", a=np.array([np.nan], np.float16))),
    "across zero": exact("", single("neg", input=np.array([6e-8], np.float16)), tolerance=Tolerance("ULP", 2)),
    "ATOL": exact("", single("neg", input=f32([np.inf])), tolerance=Tolerance("ATOL", 1)),
    "an input twice": chain(Node("add", {"a": "x", "b": "x"}, ("y",))),
    "no output depends": exact("", RELU.changed(inputs={**RELU.inputs, "spare": f32(0)})),
    "computed operand": chain(
        Node("neg", {"input": "x"}, ("n",)), Node("concat", {"inputs": ["n"], "axis": 0}, ("y",))
    ),
    "confuse": chain(Node("neg", {"input": "x"}, ("0",)), Node("softmax", {"input": "0", "axis": 0}, ("y",))),
}


@pytest.mark.parametrize("reason", INEXPRESSIBLE)
def test_export_names_what_wpt_cannot_express(tmp_path, reason):
    source = fixture_of(tmp_path, replace(INEXPRESSIBLE[reason], name="awkward"), exact("plain", RELU))
    outcome = export_cases([source], tmp_path / "out")
    ((name, why),) = outcome.skipped
    assert name == "awkward" and reason in why
    assert outcome.cases == 1
    assert not any("awkward" in path.read_text() for path in (tmp_path / "out").iterdir())


def test_export_replaces_only_its_own_untouched_files(tmp_path):
    source = fixture_of(tmp_path, exact("neg", single("neg", input=f32([1]))), exact("relu", RELU))
    export_cases([source], tmp_path)
    export_cases([source], tmp_path)
    edited = tmp_path / "baseline_relu.https.any.js"
    edited.write_text("// mine\n" + edited.read_text())
    (tmp_path / "baseline_neg.https.any.js").unlink()
    with pytest.raises(InputError, match="not overwritten"):
        export_cases([source], tmp_path)
    assert edited.read_text().startswith("// mine")
    assert not (tmp_path / "baseline_neg.https.any.js").exists()


def test_export_command_selects_operators_and_prints_names_as_text(tmp_path):
    leaky = exact("kept", single("leakyRelu", input=f32([1])))
    source = fixture_of(tmp_path, exact("other", RELU), leaky, replace(leaky, name="\x1b]0;x\a", level="advisory"))
    arguments = [str(source), "--out", str(tmp_path / "out"), "--op"]
    result = CliRunner().invoke(export_wpt, [*arguments, "leaky_relu"], color=True)
    assert result.exit_code == 0 and "advisory" in result.output and "\x1b" not in result.output
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["baseline_leakyRelu.https.any.js"]
    assert isinstance(CliRunner().invoke(export_wpt, [*arguments, "add"]).exception, InputError)


@needs_node
def test_a_second_export_keeps_the_earlier_cases(tmp_path):
    checkout = make_checkout(tmp_path / "wpt")
    out = checkout / "webnn/conformance_tests"
    export_cases([fixture_of(tmp_path, exact(TEXT, RELU))], out)
    export_cases([fixture_of(tmp_path, exact("second", RELU))], out)
    other = fixture_of(tmp_path, exact("second", single("relu", input=f32([7]))))
    with pytest.raises(InputError, match="another test named 'second'"):
        export_cases([other], out)
    export_cases([other], out, replace=True)
    import_checkout(checkout, tmp_path / "back")
    back = {case.name: case.expected["y"].values.tolist() for case in read_cases([tmp_path / "back"])}
    assert back == {TEXT: [0, 2], "second": [7]}


def test_a_custom_case_with_bounds_is_exported(tmp_path):
    builder, random = baseline.GraphBuilder(), np.random.default_rng(0)
    weights = builder.constant(f32(random.normal(size=(40, 8))))
    graph = builder.build({"y": builder.relu(builder.matmul(builder.input("x", "float32", [4, 40]), weights))})
    case = baseline.make_case("layer", graph, {"x": f32(random.normal(size=(4, 40)))})
    assert case.expected["y"].bounds.any()
    assert export_cases([fixture_of(tmp_path, case)], tmp_path / "out").skipped == []


@given(
    st.sampled_from(["float32", "float16"]),
    st.lists(st.tuples(st.floats(-1000, 1000), st.floats(0, 0.01)), min_size=1, max_size=5),
    st.integers(0, 30),
)
def test_one_tolerance_admits_all_that_the_bounds_do(data_type, pairs, ulps):
    values, bounds = np.array([value for value, _ in pairs], data_type), np.array([bound for _, bound in pairs])
    case = Case("", RELU, {"y": Expected(values, bounds)}, Tolerance("ULP", ulps))
    for side in (-1, 1):
        stepped = values
        for _ in range(ulps):
            stepped = np.nextafter(stepped, np.array(side * np.inf, data_type))
        for got in (stepped, (values + side * bounds).astype(data_type)):
            if compare("y", case.expected["y"], got, case.tolerance) is None:
                for form in with_one_tolerance(case):
                    assert compare("y", form.expected["y"], got, form.tolerance) is None
