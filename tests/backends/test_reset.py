"""A fresh engine comes from a fork or from the backend's own `reset`, with the verdicts that a new process gives."""

import sys
from dataclasses import replace

import psutil
import pytest
from helpers import ROOT, case, f32, graph_of, write_cases

from baseline.backends.catalog import launch_backend
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import Worker
from baseline.validate.runner import Runner
from baseline.validate.selection import Selection

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="workers fork only on Linux")


def results_of(tmp_path, monkeypatch, name, firsts, *, python=None, batched=False):
    """Run a `neg` for each first value. Return each status with the cases that it needs, and the backend's log."""
    monkeypatch.chdir(ROOT / "tests")
    cases = [case(f"{i}:{first}", [first, 2], [-first, -2]) for i, first in enumerate(firsts)]
    launch = launch_backend(f"stateful_backend:{name}", {"log": str(tmp_path / "log")}, python)
    with Runner(replace(launch, runs_on_cpu=batched)) as runner:
        results = list(runner.run_each(Selection.of([write_cases(tmp_path, *cases)]).entries()))
    return results, [line.split() for line in (tmp_path / "log").read_text().splitlines()]


def outcomes(results):
    return [(result["status"], *result.get("after", ())) for result in results]


@needs_fork
@pytest.mark.parametrize("batched", [False, True])
def test_two_fork_servers_serve_every_confirmation_and_restart(tmp_path, monkeypatch, batched):
    firsts = [1, 9, 7, 1, 1, 13, 1, 13, 9]
    results, log = results_of(tmp_path, monkeypatch, "Stateful", firsts, python=sys.executable, batched=batched)
    passes, fails, crashes = ("pass",), ("fail",), ("crash",)
    assert outcomes(results) == [passes, fails, passes, ("fail", "2:7"), passes, crashes, passes, crashes, fails]
    for crash in results[5], results[7]:
        assert "killed by SIGABRT: Assertion `lucky' failed" in crash["message"]
        assert crash["message"].partition("\n")[2].count("lucky") == 1
    assert len({pid for _, pid, _ in log}) == len(log) > 6
    assert len({server for *_, server in log}) == 2


@pytest.mark.parametrize(("name", "processes"), [("Resetting", 2), ("FailingToReset", 4)])
def test_a_backend_that_resets_itself_keeps_its_process(tmp_path, monkeypatch, name, processes):
    results, log = results_of(tmp_path, monkeypatch, name, [7, 1, 1])
    assert outcomes(results) == [("pass",), ("fail", "0:7"), ("pass",)]
    assert len({pid for _, pid, _ in log}) == processes


@needs_fork
@pytest.mark.parametrize("victim", ["server", "child"])
def test_a_worker_recovers_if_a_process_is_killed_between_requests(victim):
    graph = graph_of("neg", input=f32([1]))
    with Worker(launch_backend("reference")) as worker:
        before = set(psutil.Process().children())
        worker.start()
        (server,) = [child for child in set(psutil.Process().children()) - before if child.children()]
        (child,) = server.children()
        (server if victim == "server" else child).kill()
        worker.reset()
        assert worker.run(graph).kind is ReplyKind.OUTPUTS
        assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
