import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would contact its makers on import

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _refuse_skip(report):
    if os.environ.get("BASELINE_NO_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped, but BASELINE_NO_SKIPS is set: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


@pytest.fixture(scope="session")
def wpt_dir():
    if not os.environ.get("BASELINE_WPT_DIR"):
        pytest.skip("BASELINE_WPT_DIR is not set")
    return Path(os.environ["BASELINE_WPT_DIR"]).resolve()
