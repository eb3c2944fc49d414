"""Deciding whether a case detects a reported fault."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from faulty.arrays import Array

from baseline.backends.protocol import Reply, ReplyKind
from baseline.backends.worker import Worker
from baseline.failures.verdict import Status, judge
from baseline.fixtures.case import Case
from baseline.graph.model import CaseGraph
from baseline.support.errors import InputError

from .emulation import EmulatedGraph
from .node_view import CORRECT_BACKEND
from .registry import Emulated, ReportedFault
from .releases import Release


class Detector(ExitStack):
    """Runs cases with and without reported faults. Engine releases are installed in `engines` on first use.

    Use it as a context manager: leaving the block stops the worker processes that it started.
    """

    def __init__(self, engines: Path) -> None:
        super().__init__()
        self._engines = engines
        self._workers: dict[Release, Worker] = {}

    def detect(self, fault: ReportedFault, case: Case) -> Status | None:
        """Return `fail` or `differs` if the case detects the fault, and None if it does not.

        The outputs that depend on the trigger must be wrong with the fault, and must pass on the control.
        """
        if case.expected is None:
            return None
        affected = set().union(*(fault.affected_outputs(run.graph) for run in case.runs()))
        if not affected:
            return None
        source, counted = fault.source, [ReplyKind.OUTPUTS]
        if isinstance(source, Emulated):
            replies, control = _run_in_process(EmulatedGraph(fault, source).run, case), None
        elif source.control or len(case.graph.nodes) == 1:
            replies, control = self._run_on_release(source.faulty, case), source.control
            if source.also_raises:
                counted.append(ReplyKind.ERROR)
        else:  # the correct backend also lacks the release's other faults, so it cannot show which node went wrong
            return None
        status, reply = _outcome(case, replies, affected)
        if status is Status.PASS or reply.kind not in counted:
            return None
        replies = self._run_on_release(control, case) if control else _run_in_process(CORRECT_BACKEND.run, case)
        return status if _outcome(case, replies, affected)[0] is Status.PASS else None

    def _run_on_release(self, release: Release, case: Case) -> list[Reply]:
        """Return a release's reply for each run of the case. Install and start the release first, if necessary."""
        if release not in self._workers:
            release.install(self._engines)
            worker = self._workers[release] = self.enter_context(Worker(release.launch(self._engines)))
            worker.start()
            if (version := worker.engine.get("version")) != release.version:
                raise InputError(f"{release.folder(self._engines)} should hold {release}, but {version} started")
        return self._workers[release].run_all(case.graph, [run.inputs for run in case.later_runs])


def _run_in_process(run: Callable[[CaseGraph], Mapping[str, Array]], case: Case) -> list[Reply]:
    """Call `run` for each run of the case, and return the outputs as replies."""
    try:
        return [Reply(ReplyKind.OUTPUTS, outputs=run(each.graph)) for each in case.runs()]
    except TypeError as error:  # a later node refuses an emulated result of the wrong shape
        return [Reply(ReplyKind.ERROR, str(error))]


def _outcome(case: Case, replies: list[Reply], outputs: set[str]) -> tuple[Status, Reply]:
    """Return the status and reply of the first run in which `outputs` do not pass, or else of the last run."""
    for run, reply in zip(case.runs(), replies):
        expected = {name: values for name, values in (run.expected or {}).items() if name in outputs}
        if (status := judge(replace(run, expected=expected), reply).status) is not Status.PASS:
            break
    return status, reply
