"""The core suite on each real engine gives the results recorded in testdata/known, each with a reason."""

import json
import os
import shutil
from importlib import metadata

import pytest
from helpers import ROOT, validate
from numpy._core._multiarray_umath import __cpu_features__ as CPU

from baseline.fixtures.reading import find_files, read_entries

PINNED = dict(line.split("==") for line in (ROOT / ".ci/constraints.txt").read_text().splitlines() if "==" in line)


def has_pinned(distribution):
    """Return whether the version of this package that the results were recorded with is installed."""
    return [found.version for found in metadata.distributions(name=distribution)][:1] == [PINNED[distribution]]


AVAILABLE = {
    "onnxruntime": has_pinned("onnxruntime"),
    "litert": has_pinned("ai-edge-litert"),
    "browser": "BASELINE_BROWSER" in os.environ,
    "tfjs-cpu": "BASELINE_TFJS_DIR" in os.environ and shutil.which("node"),
    "tfjs-wasm": "BASELINE_TFJS_DIR" in os.environ and shutil.which("node"),
}
# Faults that the suite must go on finding: (status, words in the case's name, words in the message).
FOUND = {
    "onnxruntime": [("fail", "reduceSum int64", "off by"), ("differs", "where float32", "sign of zero")],
    "litert": [
        ("differs", "cumulativeSum float32 probe (long-sum)", "off by"),
        ("fail", "matmul float32 graph transposed-and-squared", "off by"),
    ],
    "browser": [
        ("fail", "reduceLogSumExp float32", "got 88.376"),
        ("fail", "softplus float32", "got 88.376"),
        ("fail", "triangular float32", "expected 0, got NaN"),
        ("fail", "averagePool2d float32 plain padding=even", "off by"),
        ("fail", "gatherElements float32", "error on a valid graph"),
    ],
    "tfjs-wasm": [
        ("fail", "cropAndResize float32 images=1 height=3 width=5", "off by"),
        ("fail", "window=3x1 padding=same", "got 0"),
    ],
}


def unrecorded_on_this_cpu(backend):
    """Return the cases whose results are not recorded for this CPU.

    With AVX512-FP16, which the recorded CPUs lack, XNNPACK has kernels that compute in float16.
    """
    if backend != "litert" or not CPU["AVX512FP16"]:
        return set()
    entries = (entry for file in find_files([ROOT / "testdata/core"]) for entry in read_entries(file))
    return {entry.name for entry in entries if '"float16"' in json.dumps(entry.raw)}


def known_run(tmp_path, backend, *selection):
    """Run the selected core cases on the engine, and check that every result is the recorded one."""
    if not AVAILABLE[backend]:
        pytest.skip(f"the recorded version of {backend} is not installed")
    known = ROOT / f"testdata/known/{backend}.json"
    done = validate(tmp_path, "--backend", backend, "--strict", "--expect", known, *selection)
    findings = {result["name"] for result in done.report["cases"] if result.get("finding")}
    assert done.returncode == bool(findings), done.text[:5000]
    assert not findings - unrecorded_on_this_cpu(backend), done.text[:5000]
    assert done.report["engine"]["version"]
    return done


@pytest.mark.parametrize("backend", AVAILABLE)
def test_a_sample_of_the_core_suite_gives_the_known_results(tmp_path, backend):
    assert len(known_run(tmp_path, backend, "--shard", "1/64").report["cases"]) == 272


@pytest.mark.whole_suite
@pytest.mark.parametrize("backend", AVAILABLE)
def test_the_core_suite_gives_the_known_results(tmp_path, backend):
    done = known_run(tmp_path, backend)
    assert "match no case" not in done.text
    assert len(done.report["cases"]) == 17_349
    for status, name, message in FOUND.get(backend, ()):
        assert any(
            r["status"] == status and name in r["name"] and message in r["message"] for r in done.report["cases"]
        ), name


@pytest.mark.parametrize("backend", AVAILABLE)
def test_every_known_result_has_a_reason(backend):
    entries = json.loads((ROOT / f"testdata/known/{backend}.json").read_text())["expectations"]
    assert entries
    assert all(entry["reason"] and (entry.get("status") or entry["restart"]) for entry in entries)
