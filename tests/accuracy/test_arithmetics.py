"""A backend that names its arithmetic is excused for what that arithmetic allows, and for nothing else."""

import json
import sys
from collections import Counter
from math import inf, nan

import numpy as np
import pytest
from faulty.emulation import EmulatedBackend
from helpers import f32, graph_of, validate
from score_seeded_faults import emulated_verdicts

from baseline.accuracy.arithmetics import ARITHMETICS
from baseline.backends.protocol import Reply, ReplyKind
from baseline.failures.verdict import judge, judge_runs
from baseline.fixtures.making import make_case
from baseline.fixtures.reading import core_suite, find_files, read_entries

ULP = 2.0**-23
NEAR_ONE = {"a": f32([[1 + 2**-11] * 4]), "b": f32([[1]] * 4)}


def reply(values, arithmetic, data_type="float32"):
    return Reply(ReplyKind.OUTPUTS, outputs={"y": np.array(values, data_type)}, arithmetic=arithmetic)


@pytest.mark.parametrize(
    ("arithmetic", "operator", "arguments", "got", "status"),
    [
        ("wgsl", "log", {"input": f32([0, 1])}, [-88, 0], "differs"),
        ("wgsl", "log", {"input": f32([0, 1])}, [-88, 0.01], "fail"),
        ("wgsl", "add", {"a": f32([inf]), "b": f32([1])}, [3e38], "differs"),
        ("wgsl", "div", {"a": f32([3]), "b": f32([2])}, [1.5 + 3 * ULP], "differs"),
        ("wgsl", "div", {"a": f32([3]), "b": f32([2])}, [1.5 + 6 * ULP], "fail"),
        ("wgsl", "sqrt", {"input": f32([1])}, [1 + 4 * ULP], "differs"),
        ("wgsl", "sqrt", {"input": f32([1])}, [1 + 6 * ULP], "fail"),
        ("wgsl", "sin", {"input": f32([100])}, [0], "differs"),
        ("wgsl", "sin", {"input": f32([3])}, [0], "fail"),
        ("wgsl", "reduceLogSumExp", {"input": f32([100, 100])}, inf, "fail"),
        ("wgsl", "pow", {"a": f32([-2]), "b": f32([2])}, [nan], "fail"),
        ("wgsl", "pow", {"a": f32([0]), "b": f32([0.5])}, [2**-63.5], "differs"),
        ("wgsl", "pow", {"a": f32([0]), "b": f32([0.5])}, [1], "fail"),
        ("wgsl", "tanh", {"input": f32([100])}, [nan], "fail"),
        ("wgsl", "reduceMax", {"input": f32([-1e30, -1e25])}, -1e20, "fail"),
        ("wgsl", "sub", {"a": np.int32([2**24 + 1]), "b": np.int32([0])}, [2**24], "fail"),
        ("wgsl", "matmul", NEAR_ONE, [[4]], "fail"),
        ("tf32", "matmul", NEAR_ONE, [[4]], "differs"),
        ("tf32", "matmul", NEAR_ONE, [[3.9]], "fail"),
        ("tf32", "mul", {"a": f32([1 + 2**-11]), "b": f32([1])}, [1], "fail"),
        ("tf32", "log", {"input": f32([0])}, [-88], "fail"),
        ("float16", "relu", {"input": f32([0.1, 1e5])}, [np.float16(0.1), inf], "differs"),
        ("float16", "relu", {"input": f32([0.1])}, [0.1002], "fail"),
        ("bfloat16", "relu", {"input": f32([0.1])}, [0.10009765625], "differs"),
        ("bfloat16", "relu", {"input": f32([1e5])}, [inf], "fail"),
    ],
)
def test_an_error_differs_only_within_the_arithmetic(arithmetic, operator, arguments, got, status):
    case = make_case("case", graph_of(operator, **arguments))
    data_type = case.expected["y"].values.dtype
    assert judge(case, reply(got, "", data_type)).status == "fail"
    verdict = judge(case, reply(got, arithmetic, data_type))
    assert verdict.status == status
    assert verdict.message.endswith(ARITHMETICS[arithmetic].reason) == (status == "differs")


def test_a_failure_names_an_element_that_the_arithmetic_does_not_excuse():
    case = make_case("case", graph_of("log", input=f32([0, 1])))
    assert judge(case, reply([-88, 0.01], "wgsl")).message.startswith("y[1]: expected 0, got 0.01")


def test_an_excused_run_does_not_hide_a_later_run_that_fails():
    case = make_case("case", graph_of("log", input=f32([0])), {"input": f32([0])}, {"input": f32([1])})
    verdicts = [judge_runs(case, [reply([-88], "wgsl"), reply([second], "wgsl")]) for second in (0, 1)]
    assert [(verdict.status, verdict.run) for verdict in verdicts] == [("differs", 0), ("fail", 1)]


def test_the_emulation_errs_as_far_as_wgsl_allows():
    quotients = [EmulatedBackend("wgsl", way).run(graph_of("div", a=f32(3), b=f32(2)))["y"] for way in ("up", "down")]
    assert quotients == [1.5 + 2 * ULP, 1.5 - 2 * ULP]
    assert EmulatedBackend("wgsl").run(graph_of("log", input=f32(0)))["y"] == -88
    assert (
        EmulatedBackend("wgsl", "up").run(graph_of("matmul", a=f32([[1, 2**-30]]), b=f32([[1], [1]])))["y"] == 1 + ULP
    )
    assert EmulatedBackend("tf32").run(graph_of("matmul", **NEAR_ONE))["y"] == 4


@pytest.mark.whole_suite
@pytest.mark.parametrize(("arithmetic", "step"), [("wgsl", 11), ("tf32", 23), ("float16", 29), ("bfloat16", 31)])
def test_an_emulation_at_the_limits_of_its_arithmetic_never_fails(arithmetic, step):
    entries = [entry for file in find_files([core_suite()]) for entry in read_entries(file)]
    verdicts = list(emulated_verdicts((entry.decode() for entry in entries[::step]), arithmetic))
    assert [(case.name, verdict.message) for case, verdict in verdicts if verdict.status == "fail"] == []
    assert Counter(verdict.arithmetic for _, verdict in verdicts)[arithmetic] > 20


def test_the_reason_reaches_the_report_and_only_strict_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gpu.py").write_text(
        "import numpy as np\nfrom baseline.backends import Backend\n"
        "class Gpu(Backend):\n    arithmetic = 'wgsl'\n    operators = ['sqrt']\n"
        "    def run(self, graph):\n"
        "        with np.errstate(all='ignore'):\n"
        "            return {graph.outputs[0]: np.sqrt(graph.inputs['x']) * np.float32(1 + 2**-22)}\n"
    )
    selection = "--backend", "gpu:Gpu", "--case", "sqrt float32 rank-2"
    runs = [validate(tmp_path, *selection, *strict) for strict in ((), ("--strict",))]
    assert [run.returncode for run in runs] == [0, 1]
    (result,) = runs[0].report["cases"]
    assert (result["status"], result["advisory"], runs[0].report["engine"]["arithmetic"]) == ("differs", "wgsl", "wgsl")
    assert "WGSL" in runs[0].text


@pytest.mark.parametrize("name", ["fast", ["wgsl"]])
def test_an_unknown_arithmetic_stops_the_run(tmp_path, name):
    (tmp_path / "engine.py").write_text(
        f"print({json.dumps({'engine': {}, 'arithmetic': name})!r}, flush=True); input()"
    )
    done = validate(tmp_path, "--command", f"{sys.executable} {tmp_path}/engine.py", "--case", "sqrt float32 rank-2")
    assert done.returncode == 2
    assert '"arithmetic" must be one of wgsl, tf32, float16, bfloat16' in " ".join(done.text.split())
