"""ONNX Runtime, LiteRT and the reference on emulated Arm CPUs. scripts/install_test_arm.sh installs what they need."""

import json
import os
import re
import shlex
import subprocess
from collections import Counter

import numpy as np
import pytest
from helpers import ROOT, validate

from baseline.validate.selection import Selection

PYTHON = os.environ.get("BASELINE_ARM_PYTHON")
needs_arm = pytest.mark.skipif(not PYTHON, reason="BASELINE_ARM_PYTHON is not set")
PAIRS = [(backend, cpu) for backend in ("onnxruntime", "litert") for cpu in ("neoverse-n1", "max")]

# The mask and the value of some A64 encodings.
INSTRUCTIONS = {
    "SDOT or UDOT by element": (0x9F00F400, 0x0F00E000),
    "float16 FMLA by element": (0xBFC0B400, 0x0F001000),
    "SVE": (0x1E000000, 0x04000000),
    "SME outer product": (0xDE000000, 0x80000000),
}
USED = {"neoverse-n1": {"SDOT or UDOT by element", "float16 FMLA by element"}, "max": {"SVE", "SME outer product"}}
# Faults that the suite must go on finding. The sample starts with them.
FOUND = {
    "onnxruntime": {
        "cast float32 graph cast-to-a-truth int32 logicalNot": "fail",
        "averagePool2d float16": "missing",
        "erf float16 shape-3x4 small": "fail",
    },
    "litert": {"cos float16 shape-6x6 moderate": "fail"},
}
RECORDED_ON_MAX = ("matmul", "gemm", "conv2d", "convTranspose2d", "quantizeLinear", "dequantizeLinear")


def known_file(backend, cpu):
    return ROOT / f"testdata/known/{backend}-arm-{cpu}.json"


def executed(log):
    """Return which of INSTRUCTIONS are in the emulator's log, which lists each block of code when it first runs."""
    words = np.frombuffer(bytes.fromhex(b"".join(re.findall(rb":  (\w{8}) ", log.read_bytes())).decode()), ">u4")
    return {name for name, (mask, value) in INSTRUCTIONS.items() if (words & mask == value).any()}


@needs_arm
@pytest.mark.whole_suite
@pytest.mark.parametrize(("backend", "cpu"), PAIRS)
def test_a_sample_gives_the_known_results_with_the_kernels_of_that_cpu(tmp_path, backend, cpu):
    names = [
        entry.name for entry in Selection.of((), RECORDED_ON_MAX, shard=(1, 25)).entries() if "probe" not in entry.name
    ]
    cases = [word for name in (*FOUND[backend], *names) for word in ("--case", name)]
    log = tmp_path / "emulator.log"
    python = shlex.join(
        ["env", f"QEMU_CPU={cpu}", "QEMU_LOG=in_asm", f"QEMU_LOG_FILENAME={log}", f"PYTHONPATH={ROOT}", PYTHON]
    )
    options = "--backend", backend, "--python", python, "--strict", "--expect", known_file(backend, cpu)
    done = validate(tmp_path, *options, *cases, "--timeout", 300)
    assert done.returncode == 0, done.text[-5000:]
    assert done.report["engine"]["settings"]["machine"] == "aarch64"
    assert done.statuses[: len(FOUND[backend])] == list(FOUND[backend].values())
    assert Counter(done.statuses)["pass"] > 50
    found = executed(log)
    log.unlink()  # it is large
    assert found >= USED[cpu]
    assert cpu == "max" or found.isdisjoint(USED["max"])


@pytest.mark.parametrize(("backend", "cpu"), PAIRS)
def test_every_known_result_has_a_reason(backend, cpu):
    entries = json.loads(known_file(backend, cpu).read_text())["expectations"]
    assert entries
    assert all(entry["reason"] and (entry.get("status") or entry["restart"]) for entry in entries)


@needs_arm
@pytest.mark.whole_suite
def test_the_reference_gives_the_shipped_fixture_bytes(tmp_path):
    operators = "erf", "reduceLogSumExp"
    command = [PYTHON, "-P", "-m", "baseline", "generate", "--out", tmp_path, *(f"--op={name}" for name in operators)]
    subprocess.run(command, check=True, env=os.environ | {"QEMU_CPU": "neoverse-n1", "PYTHONPATH": str(ROOT)})
    for name in operators:
        assert (tmp_path / f"{name}.json").read_bytes() == (ROOT / f"testdata/core/{name}.json").read_bytes(), name
