"""One old ONNX Runtime, in the folder onnxruntime-1.24.4 under BASELINE_RELEASES_DIR."""

import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
from real_faults import FAULTS
from real_faults.bench import Bench
from real_faults.fault import Reproduced
from real_faults.releases import onnxruntime
from real_faults.scoring import catches
from real_faults.witness import ramp, witness_case
from score_real_faults import stored

from baseline.fixtures.reading import core_suite

OLD = onnxruntime("1.24.4")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    if not os.environ.get("BASELINE_RELEASES_DIR"):
        pytest.skip("BASELINE_RELEASES_DIR is not set")
    releases = tmp_path_factory.mktemp("releases")
    OLD.folder(releases).symlink_to(OLD.folder(Path(os.environ["BASELINE_RELEASES_DIR"])).resolve(strict=True))
    onnxruntime(version("onnxruntime")).folder(releases).mkdir()  # being empty, it lets the installed one start
    with Bench(releases) as bench:
        yield bench


@pytest.fixture(scope="module")
def faults(bench):
    """Those of the old release. The installed one stands in for each mended release."""
    own = []
    for fault in FAULTS:
        if isinstance(fault.source, Reproduced) and replace(fault.source.faulty, settings=()) == OLD:
            mended = fault.source.mended and replace(fault.source.mended, version=version("onnxruntime"))
            own.append(replace(fault, source=replace(fault.source, mended=mended)))
    assert len(own) >= 9
    return {fault.name: fault for fault in own}


def test_each_witness_shows_its_fault(bench, faults):
    assert [name for name, fault in faults.items() if bench.catch(fault, fault.witness()) != "fail"] == []


def test_the_core_suite_catches_each_fault(bench, faults):
    filed_under = "cast clamp conv2d dequantizeLinear gemm layerNormalization pad resample2d sigmoid"
    plan = (planned for name in filed_under.split() for planned in stored(core_suite() / f"{name}.json"))
    found = catches(bench, list(faults.values()), {"core": plan})
    assert [name for name in faults if not found[name]] == []


def test_another_fault_of_the_release_is_not_credited(bench, faults):
    def script(w):
        x = w.dequantized(w.feed(ramp(1, 1, 2, 2), "uint8"))
        right = w.quantized(w.resample2d(x, mode="linear"), "uint8")
        return [right, faults["float-to-integer-to-truth"].script(w)]

    case = witness_case("two triggers", script)
    assert bench.catch(faults["float-to-integer-to-truth"], case) == "fail"
    assert faults["quantized-resample-truncates"].reach(case.graph)
    assert bench.catch(faults["quantized-resample-truncates"], case) is None
