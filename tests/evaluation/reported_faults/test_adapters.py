"""The adapters that run releases of engines and optimizers, on the versions that this environment has."""

from importlib import metadata

import pytest
from reported_faults import FAULTS
from reported_faults.releases import Release

from baseline.backends.worker import Worker
from baseline.failures.verdict import judge

CASES = [fault.reproducer() for fault in FAULTS if fault.batch == "context"]


@pytest.mark.whole_suite
@pytest.mark.parametrize("engine", ["onnx", "onnxscript", "torch"])
def test_a_release_with_its_optimizer_off_passes_the_reproducers(tmp_path, engine):
    versions = [found.version.partition("+")[0] for found in metadata.distributions(name=engine)]
    if not versions:
        pytest.skip(f"{engine} is not installed")
    release = Release(engine, versions[0]).with_settings(optimization="none")
    release.install(tmp_path)
    assert list(tmp_path.iterdir()) == []
    with Worker(release.launch(tmp_path)) as worker:
        worker.start()
        assert worker.engine["version"] == versions[0]
        assert [judge(case, worker.run_all(case.graph, [])[0]).status for case in CASES] == ["pass"] * len(CASES)
