"""--python runs the worker in another interpreter, which shares neither files nor a command line's quoting with us."""

import json
import os
import shlex
import shutil
import sys
import time

import numpy as np
import psutil
import pytest
from helpers import HOSTILE, ROOT, case, invoke, validate, write_cases

import baseline

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for ssh needs a POSIX shell")

# As ssh does, it joins its arguments for a shell, which has another folder and environment and is no child of ours.
FAKE_SSH = """\
import os, subprocess, sys, threading
home, command = sys.argv[1], " ".join(sys.argv[2:])
environment = {"PYTHONPATH": home, "OPENBLAS_NUM_THREADS": "1"}
start = ["/bin/sh", "-c", f"exec 3<&0; {command} <&3 3<&- &"]
shell = subprocess.Popen(start, stdin=subprocess.PIPE, cwd=home, env=environment, start_new_session=True)
while chunk := os.read(0, 1 << 16):
    shell.stdin.write(chunk)
    shell.stdin.flush()
"""
NO_SHARED_FILES = """\
import sys

def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and any(part in str(arguments[0]) for part in {hidden!r}):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(refuse)
"""


@pytest.fixture
def board(tmp_path_factory, tmp_path):
    """Return the --python of a stand-in for another machine, which can open no file of the test or of the suites."""
    home = tmp_path_factory.mktemp("board")
    (home / "ssh.py").write_text(FAKE_SSH)
    (home / "sitecustomize.py").write_text(NO_SHARED_FILES.format(hidden=[str(tmp_path), "testdata"]))
    (home / "baseline").symlink_to(ROOT / "baseline")
    shutil.copy(ROOT / "tests/stateful_backend.py", home)
    return shlex.join([sys.executable, "-S", str(home / "ssh.py"), str(home), sys.executable])


def test_settings_survive_a_remote_shell_and_the_rerun_line_works(tmp_path, board):
    text = HOSTILE.replace("\x00", "").replace("\ud800", "") + " $HOME `id` * ; \\ é"
    path = write_cases(tmp_path, case("wrong", [9, 2], [-9, -2]))
    done = validate(
        tmp_path, path, "--backend", "stateful_backend:Stateful", "--set", f"text={text}", "--python", board
    )
    assert done.statuses == ["fail"]
    assert done.report["engine"]["settings"] == {"text": text, "machine": os.uname().machine}

    done = invoke(
        "shrink", path, "--backend", "stateful_backend:Stateful", "--python", board, "--out", tmp_path / "out"
    )
    rerun = shlex.split(done.stdout.partition("rerun: ")[2].splitlines()[0])
    assert rerun[-2:] == ["--python", board]
    assert invoke(*rerun[1:]).returncode == 1


@pytest.mark.whole_suite
def test_fixtures_with_tensor_files_and_fuzzed_graphs_need_no_shared_file(tmp_path, board):
    builder, x = baseline.GraphBuilder(), np.arange(100_000, dtype="float32")
    graph = builder.build({"y": builder.neg(builder.input("x", "float32", x.shape))})
    baseline.write_cases(tmp_path / "large.json", [baseline.make_case("large", graph, {"x": x})])
    assert (tmp_path / "large.tensors").is_dir()
    assert validate(tmp_path, tmp_path / "large.json", "--backend", "reference", "--python", board).statuses == ["pass"]
    done = invoke("fuzz", "--backend", "reference", "--python", board, "--cases", 5, "--out", tmp_path / "out")
    assert (done.returncode, "5 pass" in done.stdout) == (0, True)


@pytest.mark.whole_suite
def test_a_model_with_external_data_needs_no_shared_file(tmp_path, board):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    builder = baseline.GraphBuilder()
    product = builder.matmul(builder.input("x", "float32", (2, 32)), builder.constant(np.eye(32, dtype="float32")))
    model = baseline.to_onnx(builder.build({"y": builder.relu(product)}))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    assert (tmp_path / "weights").exists()
    report = tmp_path / "report.json"
    done = invoke("model", tmp_path / "model.onnx", "--backend", "onnxruntime", "--python", board, "--json", report)
    assert done.returncode == 0, done.text
    assert "machine" in json.loads(report.read_text())["engine"]["settings"]


@pytest.mark.whole_suite
def test_a_remote_engine_that_hangs_is_ended_there(tmp_path, tmp_path_factory, board):
    log, path = tmp_path_factory.mktemp("log") / "log", write_cases(tmp_path, case(given=[14, 2]))
    options = "--backend", "stateful_backend:Stateful", "--set", f"log={log}", "--python", board, "--timeout", 1
    assert validate(tmp_path, path, *options).statuses == ["timeout"]
    (pids,) = [line.split()[1:] for line in log.read_text().splitlines() if line.startswith("hang")]
    deadline = time.monotonic() + 60
    while any(each.status() != psutil.STATUS_ZOMBIE for each in psutil.process_iter() if str(each.pid) == pids[0]):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("file", "appended", "message"),
    [
        ("__init__.py", '__version__ = "9.9"', "it has webnn-baseline 9.9+"),
        ("ops/activation.py", "# another commit of the same version", f"it has webnn-baseline {baseline.__version__}+"),
        ("backends/remote.py", None, "it has another version of webnn-baseline"),
    ],
)
def test_a_worker_of_another_version_is_refused(tmp_path, file, appended, message):
    copy = shutil.copytree(ROOT / "baseline", tmp_path / "baseline") / file
    copy.write_text(copy.read_text() + appended) if appended else copy.unlink()
    python = shlex.join(["env", f"PYTHONPATH={tmp_path}", sys.executable])
    done = invoke("validate", write_cases(tmp_path, case()), "--backend", "reference", "--python", python)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Install this checkout of webnn-baseline there too" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--backend", "reference", "--python", ""), "--python is empty"),
        (("--backend", "reference", "--python", "ssh 'board"), "No closing quotation"),
        (("--backend", "reference", "--python", "no-such-python"), "cannot start 'no-such-python'"),
        (("--backend", "reference", "--python", f"{sys.executable} -I -S"), "it does not have webnn-baseline"),
        (("--backend", "reference", "--python", f"sh -c '\"$@\" </dev/null' - {sys.executable}"), "give docker -i"),
        (("--backend", "referense", "--python", sys.executable), "did you mean 'reference'"),
        (("--command", "true", "--python", sys.executable), "--python goes with --backend"),
    ],
)
def test_an_unusable_interpreter_is_explained(tmp_path, options, message):
    done = invoke("validate", write_cases(tmp_path, case()), *options)
    assert done.returncode == 2
    assert message in done.stderr
