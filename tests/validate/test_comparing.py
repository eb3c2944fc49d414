"""docs/comparing.md, its vectors and its example say what `validate` does."""

import json
import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
from helpers import ROOT, case, tensor, write_cases

from baseline.backends.wire import decode_reply
from baseline.failures.result import result_of
from baseline.failures.trial import Trial
from baseline.fixtures.case import decode_case
from baseline.fixtures.tensors import encode_tensor
from baseline.support.errors import InputError

VECTORS = ROOT / "testdata/comparing/vectors.json"
FILES = [VECTORS, VECTORS.with_name("extension-floats.json")]
CASES = [raw for path in FILES for raw in json.loads(path.read_text())["cases"]]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def our_verdict(raw, replies):
    try:
        decoded = decode_case(raw, VECTORS)
    except InputError:
        return "invalid"
    answers = [decode_reply(1, {"id": 1} | reply, b"", "outputs") for reply in replies]
    trial = Trial.of(decoded, answers)
    verdict = trial.verdict
    if wrong := verdict.wrong.get("y"):  # a report marks the elements that the verdict is about
        (shown,) = result_of(trial)["detail"]["outputs"]
        assert [shown["start"] + index for index in shown["wrong"]] == sorted(wrong)
    return verdict.status


def example_verdicts(*paths):
    done = subprocess.run(["node", ROOT / "examples/compare.mjs", *paths], capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, [line.split()[0] for line in done.stdout.splitlines()]


@pytest.mark.parametrize("raw", CASES, ids=lambda raw: raw["name"])
def test_validate_gives_the_verdict_of_each_vector(raw):
    found = {vector["why"]: our_verdict(raw, vector["replies"]) for vector in raw["x-vectors"]}
    assert found == {vector["why"]: vector["verdict"] for vector in raw["x-vectors"]}


@needs_node
def test_the_example_gives_the_verdict_of_each_vector():
    assert example_verdicts(*FILES) == (0, [vector["verdict"] for raw in CASES for vector in raw["x-vectors"]])


@needs_node
def test_the_example_agrees_with_validate_around_every_edge(tmp_path):
    random, cases = np.random.default_rng(0), []
    for i in range(600):
        kind = np.dtype(random.choice(["float16", "float32", "bfloat16"]))
        limits, bits = ml_dtypes.finfo(kind), f"u{kind.itemsize}"
        edge = np.array([random.choice([0, 1, limits.smallest_normal, limits.max, random.normal()])], kind)
        edge *= kind.type(random.choice([1, -1]))
        want, got = ((edge.view(bits) + random.integers(-2, 3, 1).astype(bits)).view(kind) for _ in "eg")
        step = abs(float(edge[0]) - float(np.nextafter(edge[0], kind.type(0.5))))
        metric, unit = ("ULP", 1) if i % 2 else ("ATOL", step)
        tolerance = {"metricType": metric, "value": unit * int(random.integers(4)), "signedZero": i % 3 == 0}
        raw = case(f"case {i}", level="required", tolerance=tolerance)
        raw["graph"]["expectedOutputs"]["y"] = encode_tensor(want) | {"errorBound": step * int(random.integers(3))}
        replies = [{"outputs": {"y": encode_tensor(got)}}]
        cases.append(raw | {"x-vectors": [{"why": "", "replies": replies, "verdict": our_verdict(raw, replies)}]})
    verdicts = [raw["x-vectors"][0]["verdict"] for raw in cases]
    assert min(verdicts.count("pass"), verdicts.count("fail")) > 100
    cases[0]["x-vectors"][0]["verdict"] = "another"
    assert example_verdicts(write_cases(tmp_path, *cases)) == (1, verdicts)


@pytest.mark.parametrize(("expected", "steps", "verdict"), [(16, 1, "pass"), (16, 0, "invalid"), (17, 1, "invalid")])
def test_a_four_bit_value_may_be_out_of_range_only_by_its_tolerance(expected, steps, verdict):
    raw = case(tolerance={"metricType": "ULP", "value": steps})
    raw["graph"]["expectedOutputs"]["y"] = tensor([expected, 0], "uint4")
    assert our_verdict(raw, [{"outputs": {"y": tensor([15, 0], "uint4")}}]) == verdict
