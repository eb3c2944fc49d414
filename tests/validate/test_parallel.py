"""Runs on several cores give what a run on one gives, and leave no process behind."""

import shlex
import subprocess
import time

import psutil
import pytest
from helpers import BASELINE, ROOT, case, invoke, scripted, validate, write_cases

from baseline.backends import pool
from baseline.backends.catalog import choose_launch
from baseline.fixtures.reading import core_suite
from baseline.validate.parallel import default_jobs
from baseline.validate.runner import Runner
from baseline.validate.selection import Selection


@pytest.mark.parametrize(
    ("engine", "selection", "total", "jobs"),
    [
        (("reference", None), {}, 17_000, 16),
        (("reference", None), {}, 600, 3),
        (("reference", None), {"names": ["a", "b"]}, 17_000, 1),  # one may have to run after the other
        (("reference", None), {"suites": ["large"]}, 100, 5),  # for lack of memory
        (("reference", None, ["device=GPU"]), {}, 17_000, 1),
        (("reference", None, ["provider=CUDAExecutionProvider"]), {}, 17_000, 1),
        (("mine:Engine", None), {}, 17_000, 1),
        ((None, "reference"), {}, 17_000, 1),
    ],
)
def test_only_built_in_cpu_engines_get_the_cores(monkeypatch, engine, selection, total, jobs):
    monkeypatch.setattr(pool, "usable_cores", lambda: 16)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda real=psutil.virtual_memory: real()._replace(available=10 << 30)
    )
    assert default_jobs(Runner(choose_launch(*engine)), Selection.of((), **selection), total) == jobs


def test_a_helper_finds_the_earlier_case_that_a_failure_needs(tmp_path):
    path = write_cases(tmp_path, *(case(f"c{n}", [n], [-n]) for n in range(1, 25)))
    done = validate(tmp_path, path, *scripted("poison=1", "victim=3", "abort=20", "operators=neg"), "--jobs", 2)
    failed = {result["name"]: result for result in done.report["cases"] if result["status"] != "pass"}
    assert (failed.keys(), failed["c3"]["after"], failed["c20"]["status"]) == ({"c3", "c20"}, ["c1"], "crash")
    assert validate(tmp_path, *shlex.split(failed["c3"]["rerun"])[2:]).statuses == ["pass", "fail"]


@pytest.mark.parametrize("victim", ["main process", "helper"])
def test_no_process_survives_when_one_is_killed(tmp_path, monkeypatch, victim):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    path, seen = write_cases(tmp_path, *(case(f"c{n}") for n in range(8))), tmp_path / "seen"
    backend = scripted("poison=1", "then=hang", "operators=neg", f"seen={seen}")
    command = [*BASELINE, "validate", path, *backend, "--jobs=2"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        while not seen.exists() or seen.read_text().count("neg") < 4:  # until both workers hang
            assert run.poll() is None
            time.sleep(0.05)
        main = psutil.Process(run.pid)
        family = main.children(recursive=True)
        for process in [main] if victim == "main process" else main.children():
            process.kill()
        assert ("a helper process ended early" in run.stderr.read()) == (victim == "helper")
    for _ in range(200):
        if not (alive := [process for process in family if is_running(process)]):
            break
        time.sleep(0.05)
    assert alive == []


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_generate_writes_the_same_bytes_in_helpers(tmp_path):
    names = "neg", "sign", "floor"
    assert invoke("generate", "--out", tmp_path, "--jobs", 2, *(f"--op={name}" for name in names)).returncode == 0
    for name in names:
        assert (tmp_path / f"{name}.json").read_bytes() == (core_suite() / f"{name}.json").read_bytes()


SMALL_ENGINE = """
from baseline.backends import Backend, Unsupported

class Engine(Backend):
    operators = ("neg", "abs", "relu")

    def run(self, graph):
        if any(tensor.rank == 3 for tensor in graph.tensors.values()):
            raise Unsupported("rank 3")
        if any(node.name == "abs" and graph.tensors[node["input"]].data_type == "int32" for node in graph.nodes):
            raise RuntimeError("no int32 abs")
        return graph.reference_outputs()
"""


@pytest.mark.whole_suite
def test_fuzz_finds_the_same_with_any_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.py").write_text(SMALL_ENGINE)
    one, two = (
        invoke("fuzz", "--backend", "small:Engine", "--cases", 45, "--jobs", jobs, "--out", "out").stdout
        for jobs in (1, 2)
    )
    assert one == two
    assert "unsupported" in one and one.endswith("1 distinct finding\n")
