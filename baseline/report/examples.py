"""Shrinking one failing case from each group of similar failures, to show in the summary of a run."""

from collections.abc import Callable
from typing import cast

from ..backends.catalog import Launch
from ..backends.worker import BackendDown
from ..failures.result import Result, Shrunk, result_of, signature_of
from ..failures.session import Session
from ..failures.shrinking.shrinker import stored_case_shrinker
from ..failures.traits import traits_of
from ..failures.trial import Trial
from ..failures.verdict import Status
from ..fixtures.case import Case
from ..support.errors import InputError
from .causes import Group
from .run import Run

# The limits count steps and not seconds, so that the same run prints the same examples on any machine.
_MAX_EXAMPLES = 12
_FEW_CAUSES, _FEW_NODES = 6, 2  # with more causes, crashes and graphs of more nodes are too slow to shrink
_MAX_WORK = 1 << 20  # values that a case holds, sums or compares
_MAX_TIMEOUT = 15.0  # seconds; a smaller case may hang where the example did not


def shrink_examples(run: Run, launch: Launch, timeout: float, load: Callable[[Result], Case]) -> None:
    """Shrink the examples of a run's first causes where that is quick, and record them in the run.

    `load` returns the case of a result. Nothing is written to disk.
    """
    if not _next_to_shrink(run, set()):
        return
    shrunk: list[tuple[Group, Trial]] = []
    tried: set[int] = set()
    is_hurried = len(run.causes.findings()) > _FEW_CAUSES
    try:
        with Session(launch, min(timeout, _MAX_TIMEOUT)) as session:
            while len(tried) < _MAX_EXAMPLES and (group := _next_to_shrink(run, tried)):
                tried.add(group.example.position)
                if trial := _shrunk(session, run.example(group), load, is_hurried):
                    shrunk.append((group, trial))
                    run.set_shrunk(group, _record(trial))  # this can join or split groups
            session.reset()  # a failure may have damaged the worker, so that correct cases failed after it
            while shrunk:
                group, trial = shrunk[0]
                if session.run(trial.case).verdict.signature != trial.verdict.signature:
                    run.set_shrunk(group, None)
                del shrunk[0]
    except BackendDown:
        pass  # the run's results stand without shrunk examples
    finally:
        for group, _ in shrunk:  # those that were not confirmed
            run.set_shrunk(group, None)


def _next_to_shrink(run: Run, tried: set[int]) -> Group | None:
    """Return the first group whose example has not been tried. A time-out is left alone, since each step would wait."""
    groups = (group for group in run.causes.findings() if group.key.status in (Status.FAIL, Status.CRASH))
    return next((group for group in groups if group.example.position not in tried), None)


def _shrunk(session: Session, result: Result, load: Callable[[Result], Case], is_hurried: bool) -> Trial | None:
    """Return a smaller failure than a result's, or None if it is too large, needs an earlier case or does not recur."""
    if "after" in result:
        return None
    try:
        case = load(result)
        graph = case.graph
        if is_hurried and (result["status"] == Status.CRASH or len(graph.nodes) > _FEW_NODES):
            return None
        if sum(array.size for array in graph.inputs.values()) + (graph.terms if case.expected else 0) > _MAX_WORK:
            return None
        failed = session.run(case)
        if failed.verdict.signature != signature_of(result):
            return None
        return stored_case_shrinker(failed, session, quick=True).shrink()
    except BackendDown:
        raise
    except InputError:  # such as a wrong expected value in the user's file
        return None


def _record(trial: Trial) -> Shrunk:
    """Return what a report keeps of a shrunk failure."""
    result = result_of(trial)
    if "traits" in result:  # a graph that shrank to one node must keep the traits of that node
        result["traits"] = traits_of(trial.case, trial.verdict.run, by_node=True)
    return cast(Shrunk, {key: value for key, value in result.items() if key in Shrunk.__annotations__})
