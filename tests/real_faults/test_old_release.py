"""One old ONNX Runtime, in the folder onnxruntime-1.24.4 under BASELINE_RELEASES_DIR."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from real_faults import FAULTS
from real_faults.bench import Bench
from real_faults.fault import Reproduced
from real_faults.releases import onnxruntime

OLD = onnxruntime("1.24.4")
# The sound backend stands in for each mended release, so that only one is needed.
ITS_FAULTS = [
    replace(fault, source=replace(fault.source, mended=None))
    for fault in FAULTS
    if isinstance(fault.source, Reproduced) and replace(fault.source.faulty, settings=()) == OLD
]


@pytest.fixture(scope="module")
def bench():
    if not os.environ.get("BASELINE_RELEASES_DIR"):
        pytest.skip("BASELINE_RELEASES_DIR is not set")
    releases = Path(os.environ["BASELINE_RELEASES_DIR"])
    assert OLD.folder(releases).is_dir()
    with Bench(releases) as bench:
        yield bench


def test_each_witness_goes_wrong_on_the_release(bench):
    assert len(ITS_FAULTS) >= 9
    assert [fault.name for fault in ITS_FAULTS if bench.catch(fault, fault.witness()) != "fail"] == []
