"""Whether a case catches a fault."""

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
from .fault import Emulated, Fault
from .releases import Release
from .site import SOUND


class Bench(ExitStack):
    """Use it as a context manager: leaving the block ends the releases that it started."""

    def __init__(self, engines: Path) -> None:
        super().__init__()
        self._engines = engines
        self._workers: dict[Release, Worker] = {}

    def catch(self, fault: Fault, case: Case) -> Status | None:
        """`fail` or `differs`, if what depends on the trigger goes wrong with the fault, and is right without it."""
        if case.expected is None or not (reach := set().union(*(fault.reach(run.graph) for run in case.runs()))):
            return None
        source, counted = fault.source, [ReplyKind.OUTPUTS]
        if isinstance(source, Emulated):
            replies, mended = _in_process(EmulatedGraph(fault, source).run, case), None
        elif source.mended or len(case.graph.nodes) == 1:
            replies, mended = self.replies(source.faulty, case), source.mended
            counted += [ReplyKind.ERROR] * source.also_raises
        else:  # the sound backend lacks the release's other faults too, so it cannot say which call went wrong
            return None
        status, reply = _outcome(case, replies, reach)
        if status is Status.PASS or reply.kind not in counted:
            return None
        control = self.replies(mended, case) if mended else _in_process(SOUND.run, case)
        return status if _outcome(case, control, reach)[0] is Status.PASS else None

    def replies(self, release: Release, case: Case) -> list[Reply]:
        if release not in self._workers:
            release.install(self._engines)
            worker = self._workers[release] = self.enter_context(Worker(release.launch(self._engines)))
            worker.start()
            if (version := worker.engine.get("version")) != release.version:
                raise InputError(f"{release.folder(self._engines)} should hold {release}, but {version} started")
        return self._workers[release].run_all(case.graph, [run.inputs for run in case.later_runs])


def _in_process(run: Callable[[CaseGraph], Mapping[str, Array]], case: Case) -> list[Reply]:
    try:
        return [Reply(ReplyKind.OUTPUTS, outputs=run(each.graph)) for each in case.runs()]
    except TypeError as error:  # a later call refuses an emulated result of the wrong shape
        return [Reply(ReplyKind.ERROR, str(error))]


def _outcome(case: Case, replies: list[Reply], outputs: set[str]) -> tuple[Status, Reply]:
    """Of the first run in which these outputs do not pass, or else of the last."""
    for run, reply in zip(case.runs(), replies):
        expected = {name: values for name, values in (run.expected or {}).items() if name in outputs}
        if (status := judge(replace(run, expected=expected), reply).status) is not Status.PASS:
            break
    return status, reply
