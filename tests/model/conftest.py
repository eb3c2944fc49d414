import json
import os

import pytest
from helpers import ROOT, invoke


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `baseline model` on a model, and gives the result with its JSON report."""
    onnx = pytest.importorskip("onnx")
    folders = [ROOT, ROOT / "tests", *filter(None, [os.environ.get("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))
    monkeypatch.chdir(tmp_path)

    def run(model, *arguments, backend="reference"):
        path, report = model, tmp_path / "report.json"
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, path := "model.onnx")
        done = invoke("model", path, "--backend", backend, "--json", report, *arguments)
        if report.exists():
            done.report = json.loads(report.read_text())
            done.blamed = {x["name"]: x["status"] for x in done.report["layers"] if x["status"] != "pass"}
        return done

    return run
