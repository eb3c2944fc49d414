"""A backend that crashes, hangs or breaks the protocol costs one case, and leaves no process behind."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import psutil
import pytest
from helpers import BASELINE, ROOT, case, python_command, validate, write_cases

CASES = case("before"), case("unlucky", [13, 1], [-13, -1]), case("after")


def misbehaving(*arguments):
    return "--command", python_command("tests/misbehaving.py", *arguments)


@pytest.mark.parametrize(
    ("way", "status", "message"),
    [
        ("abort", "crash", "SIGABRT"),
        ("hang", "timeout", "no reply within 3 s"),
        ("half-line", "crash", "in the middle of a line"),
        ("half-line-then-hang", "timeout", "no reply"),
        ("not-json", "crash", "not JSON: 'Segmentation fault'"),
        ("not-text", "crash", "not JSON"),
        ("deep", "crash", "not JSON"),
        ("wrong-id", "crash", "id -1"),
        ("not-an-object", "crash", "must be an object"),
        ("empty-reply", "crash", "exactly one of"),
        ("short-tensors", "crash", "after 8 of 99 bytes"),
        ("not-safetensors", "crash", "not safetensors"),
        ("huge-tensors", "crash", "above the limit"),
        ("endless-reply", "crash", "without ending"),
        ("endless-blank-lines", "timeout", "no reply"),
        ("endless-stderr", "timeout", "no reply"),
    ],
)
@pytest.mark.whole_suite
def test_a_crash_hang_or_protocol_error_costs_one_case(tmp_path, way, status, message):
    done = validate(tmp_path, write_cases(tmp_path, *CASES), *misbehaving(way), "--timeout", 3)
    assert (done.returncode, done.statuses) == (1, ["pass", status, "pass"])
    reported = done.report["cases"][1]["message"]
    assert message in reported
    assert "about to fail" in reported
    assert len(reported) < 5000


@pytest.mark.parametrize(
    ("way", "status", "message"),
    [
        ("loud", "pass", ""),
        ("short-data", "fail", "holds 2 values"),
        ("huge-output", "fail", "above the limit"),
        ("no-output", "fail", "missing from the reply"),
        ("wrong-type", "fail", "expected data type float32, got int32"),
        ("wrong-shape", "fail", "expected shape [2], got [1, 2]"),
        ("declines", "missing", "no"),
        ("raises", "fail", "RangeError"),
    ],
)
def test_a_reply_within_the_protocol_is_judged(tmp_path, way, status, message):
    done = validate(tmp_path, write_cases(tmp_path, *CASES), *misbehaving(way))
    assert done.statuses == ["pass", status, "pass"]
    assert message in done.report["cases"][1]["message"]
    assert "\x1b" not in done.text


def test_a_backend_that_never_reads_cannot_block_a_large_request(tmp_path):
    path = write_cases(tmp_path, case(given=range(100_000), expected=range(100_000)))
    assert validate(tmp_path, path, "--command", "sleep 600", "--timeout", 1).statuses == ["timeout"]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_backend_that_crashes_on_everything_stops_the_run(tmp_path, jobs):
    done = validate(tmp_path, "--op", "add", *misbehaving("dies-at-start"), "--jobs", jobs)
    assert done.returncode == 2
    assert done.stderr.count("stopped early") == 1
    assert "cannot load libkernel.so" in done.stderr
    assert len(done.statuses) <= 5 * jobs


def test_many_crashes_in_a_row_do_not_stop_a_backend_that_is_alive(tmp_path):
    cases = [case(str(i), [13, 1]) for i in range(7)]
    done = validate(tmp_path, write_cases(tmp_path, *cases, case()), *misbehaving("abort"))
    assert done.statuses == ["crash"] * 7 + ["pass"]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 1)])
@pytest.mark.whole_suite
def test_ctrl_c_leaves_no_process_and_writes_the_reports(tmp_path, stop, jobs):
    pids, path = tmp_path / "pids", write_cases(tmp_path, *(case(str(i)) for i in range(40)), *CASES[1:])
    reports = [f"--{kind}={tmp_path}/report.{kind}" for kind in ("json", "junit", "html")]
    command = [*BASELINE, "validate", path, *misbehaving("hang-with-children", pids), *reports, f"--jobs={jobs}"]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    wait_for(pids.exists)
    process.send_signal(stop)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"interrupted\n", 130)
    wait_for(lambda: not any(map(is_running, json.loads(pids.read_text()))))
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["stopped"] == "interrupted"
    assert {result["status"] for result in report["cases"]} == {"pass"}
    assert "</testsuites>" in (tmp_path / "report.junit").read_text()
    assert "</html>" in (tmp_path / "report.html").read_text()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_hung_worker_and_its_children_do_not_outlive_a_killed_parent(tmp_path):
    pids = tmp_path / "pids"
    command = [*BASELINE, "validate", write_cases(tmp_path, *CASES), *misbehaving("hang-with-children", pids)]
    process = subprocess.Popen(command, start_new_session=True)
    wait_for(pids.exists)
    started = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    assert set(json.loads(pids.read_text())) <= set(started)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_for(lambda: not any(map(is_running, started)))


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("backend", "variable"), [("browser", "BASELINE_BROWSER"), ("tfjs-cpu", "BASELINE_TFJS_DIR")])
def test_a_frozen_engine_does_not_outlive_a_killed_parent(backend, variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    if not (find_spec("playwright") if backend == "browser" else shutil.which("node")):
        pytest.skip(f"{backend} is not installed")
    program = (
        "from baseline.backends import catalog, worker; import sys\n"
        f"worker.Worker(catalog.launch_backend({backend!r})).start(); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=-1, stdout=-1, cwd=ROOT) as process:
        process.stdout.readline()
        (worker,) = [child for child in psutil.Process(process.pid).children() if child.children()]
        frozen = [worker, *worker.children(recursive=True)]
        for each in frozen:
            each.suspend()
        process.kill()
    wait_for(lambda: not any(is_running(each.pid) for each in frozen))
