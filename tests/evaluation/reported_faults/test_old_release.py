"""The reported faults of one old ONNX Runtime, which is read from BASELINE_RELEASES_DIR/onnxruntime-1.24.4."""

import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
from reported_faults import FAULTS
from reported_faults.detector import Detector
from reported_faults.registry import OnRelease
from reported_faults.releases import onnxruntime
from reported_faults.reproducer import ramp, reproducer_case
from reported_faults.scoring import detections
from score_reported_faults import stored_cases

from baseline.fixtures.reading import core_suite

OLD_RELEASE = onnxruntime("1.24.4")


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """A detector that has the old release and the installed one, and so installs nothing."""
    if not os.environ.get("BASELINE_RELEASES_DIR"):
        pytest.skip("BASELINE_RELEASES_DIR is not set")
    releases = tmp_path_factory.mktemp("releases")
    OLD_RELEASE.folder(releases).symlink_to(
        OLD_RELEASE.folder(Path(os.environ["BASELINE_RELEASES_DIR"])).resolve(strict=True)
    )
    onnxruntime(version("onnxruntime")).folder(releases).mkdir()  # empty, so the installed version is imported
    with Detector(releases) as detector:
        yield detector


@pytest.fixture(scope="module")
def faults(detector):
    """The old release's faults by name, with the installed ONNX Runtime in place of each fixed release."""
    selected = []
    for fault in FAULTS:
        if isinstance(fault.source, OnRelease) and replace(fault.source.faulty, settings=()) == OLD_RELEASE:
            control = fault.source.control and replace(fault.source.control, version=version("onnxruntime"))
            selected.append(replace(fault, source=replace(fault.source, control=control)))
    assert len(selected) == 9
    return {fault.name: fault for fault in selected}


def test_each_reproducer_detects_its_fault(detector, faults):
    assert [name for name, fault in faults.items() if detector.detect(fault, fault.reproducer()) != "fail"] == []


def test_the_core_suite_detects_each_fault(detector, faults):
    file_names = "cast clamp conv2d dequantizeLinear gemm layerNormalization pad resample2d sigmoid"
    plan = (planned for name in file_names.split() for planned in stored_cases(core_suite() / f"{name}.json"))
    found = detections(detector, list(faults.values()), {"core": plan})
    assert [name for name in faults if not found[name]] == []


def test_a_wrong_output_from_another_fault_of_the_release_is_not_a_detection(detector, faults):
    def build_graph(g):
        x = g.dequantized(g.feed(ramp(1, 1, 2, 2), "uint8"))
        right = g.quantized(g.resample2d(x, mode="linear"), "uint8")
        return [right, faults["float-to-integer-to-truth"].build_graph(g)]

    case = reproducer_case("two triggers", build_graph)
    assert detector.detect(faults["float-to-integer-to-truth"], case) == "fail"
    assert faults["quantized-resample-truncates"].affected_outputs(case.graph)
    assert detector.detect(faults["quantized-resample-truncates"], case) is None
