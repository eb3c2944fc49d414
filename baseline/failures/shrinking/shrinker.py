"""Test-case reduction: greedily simplifying a failing case while its failure signature stays the same."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from ...accuracy.allowance import Expected
from ...accuracy.expected import TIGHT_REASONS, track
from ...core.data_types import Array
from ...fixtures.case import Case, Level
from ...fixtures.limits import check_limits
from ...fixtures.making import tracked_case, with_later_runs
from ...graph.disputes import disputed_point
from ...graph.model import CaseGraph
from ...graph.program import run
from ...support.errors import InputError
from ..session import Session
from ..trial import Trial
from ..verdict import Status
from .arguments import common_types, default_options, implicit_sizes, plain_values
from .nodes import fewer_operators, plain_names, simpler_operators, with_flipped
from .shapes import lower_ranks, shorter_axes

# Given a graph and the values of all its tensors, a pass yields simpler graphs to try. They need not be valid.
Pass = Callable[[CaseGraph, Mapping[str, Array]], Iterator[CaseGraph]]

NODE_PASSES: Sequence[Pass] = (fewer_operators, simpler_operators)
ALL_PASSES: Sequence[Pass] = (
    *NODE_PASSES,
    implicit_sizes,
    default_options,
    lower_ranks,
    shorter_axes,
    common_types,
    plain_values,
    plain_names,
)
_MAX_RUNS, _MAX_QUICK_RUNS = 1500, 150
_RUNS_PER_RESTART = 25  # what a crash or a time-out counts as in a quick shrink


class Shrinker:
    """Shrinks one failing trial. `best` is the smallest failure found so far.

    Each smaller case gets newly derived error bounds, or with `keep_tolerance` the original's tolerance.
    With `quick`, few cases are run, and they must also keep the verdict's cause, such as "imprecise".
    """

    def __init__(self, failed: Trial, session: Session, *, keep_tolerance: bool = False, quick: bool = False) -> None:
        if failed.case.later_runs and not failed.verdict.run:  # the later runs play no part
            failed = Trial.of(failed.case.runs()[0], failed.replies)
        self.best = self._original = failed
        self._session, self._keep_tolerance = session, keep_tolerance
        # While a hang is shrunk, most attempts hang too, so they get a tenth of the time.
        hangs = failed.verdict.status is Status.TIMEOUT
        self._short_timeout = max(session.timeout / 10, min(session.timeout, 1)) if hangs else None
        self._tried = {fingerprint(failed.case.graph)}
        self._quick, self._runs_left = quick, _MAX_QUICK_RUNS if quick else _MAX_RUNS

    def shrink(self, passes: Sequence[Pass] = ALL_PASSES) -> Trial:
        """Apply the passes until none makes progress, and return the smallest failing trial."""
        if self.best.case.expected is None:  # removing a node needs its values, and an invalid graph has none
            passes = [each for each in passes if each not in NODE_PASSES]
        start, progress = self.best, True
        while progress:
            progress = False
            for candidates in passes:
                while any(map(self._accept, self._within_budget(candidates))):
                    progress = True
        if self._short_timeout and self.best is not start:
            unhurried = self._session.run(self.best.case)
            self.best = unhurried if unhurried.verdict.signature == start.verdict.signature else start
        return self.best

    def _within_budget(self, candidates: Pass) -> Iterator[CaseGraph]:
        """Return a pass's graphs for the best case, for as long as runs are left."""
        return takewhile(lambda _: self._runs_left > 0, candidates(self.best.case.graph, self._values()))

    def case_like_original(self, graph: CaseGraph) -> Case | None:
        """Return a case for `graph` with fresh expected values, or None if it would not test the same thing.

        An invalid graph must break the same rule as the original, and a valid one must stay valid.
        """
        original = self._original.case
        if original.expected is None:
            from ...generate.invalid import rule_broken_by  # every command would wait for the generators' import

            return replace(original, graph=graph) if rule_broken_by(graph) == rule_broken_by(original.graph) else None
        first = self._case_for_one_run(graph)
        if first is None or not original.later_runs:
            return first
        if graph is original.graph:
            later = [run.graph for run in original.runs()[1:]]
        else:
            later = [with_flipped(graph, graph.needed_inputs)]
        cases = [case for case in map(self._case_for_one_run, later) if case]
        return with_later_runs(first, *cases) if len(cases) == len(later) else None

    def _case_for_one_run(self, graph: CaseGraph) -> Case | None:
        """Return a valid graph as a case with one run, or None if a failure on it would not show the original fault."""
        original = self._original.case
        advisory = (original.advisory or original.level) if original.level is Level.ADVISORY else ""
        try:
            check_limits(graph)
            if disputed_point(graph) != disputed_point(original.graph):
                return None
            if not advisory and any(node.operator.takes_indices for node in graph.nodes) and self._was_in_range:
                run(graph.nodes, graph.inputs, graph.outputs)  # an index out of range would prove nothing
            tracker = track(graph, tight=advisory in TIGHT_REASONS)
        except (TypeError, IndexError, KeyError, InputError):
            return None
        if tracker.has_unspecified() and not track(self.best.case.graph).has_unspecified():
            return None  # such as a scale of 0, for which any result is allowed
        if _may_round_activations(graph, tracker.values) and not self._rounded_activations:
            return None  # the spec leaves that open, so an error there may have nothing to do with the fault
        reason = "" if advisory == disputed_point(graph) else advisory  # an ambiguous node keeps its usual bounds
        case = tracked_case(original.name, graph, tracker, reason, original.tags)
        if self._keep_tolerance:
            expected = {name: Expected(tracker.values[name]) for name in graph.outputs}
            return replace(case, expected=expected, tolerance=original.tolerance)
        return replace(case, tolerance=replace(case.tolerance, signed_zero=original.tolerance.signed_zero))

    @cached_property
    def _was_in_range(self) -> bool:
        """Whether all indices of the original case were in range."""
        graph = self._original.case.graph
        try:
            run(graph.nodes, graph.inputs, graph.outputs)
        except IndexError:
            return False
        return True

    @cached_property
    def _rounded_activations(self) -> bool:
        """Whether an engine may already have rounded the activations of a product in the original case."""
        graph = self._original.case.graph
        return _may_round_activations(graph, track(graph).values)

    def _values(self) -> Mapping[str, Array]:
        """Return the reference's values for the tensors of the best case, as far as the passes need them."""
        graph = self.best.case.graph
        if len(graph.nodes) == 1 or self.best.case.expected is None:
            return graph.inputs
        names = [name for node in graph.nodes for name in node.outputs]
        return {**graph.inputs, **run(graph.nodes, graph.inputs, names, "clamp")}

    def _accept(self, graph: CaseGraph) -> bool:
        """Run a candidate graph, and make it the best case if it fails with the same signature."""
        digest = fingerprint(graph)
        if not graph.nodes or digest in self._tried:
            return False
        self._tried.add(digest)
        case = self.case_like_original(graph)
        if case is None:
            return False
        self._runs_left -= 1
        trial = self._session.run(case, timeout=self._short_timeout)
        if self._quick and trial.replies[-1].kind.is_fatal:
            self._runs_left -= _RUNS_PER_RESTART
        verdict, original = trial.verdict, self._original.verdict
        if verdict.signature != original.signature or (self._quick and verdict.cause != original.cause):
            return False
        self.best = trial
        return True


def _may_round_activations(graph: CaseGraph, values: Mapping[str, Array]) -> bool:
    """Return whether a graph multiplies dequantized weights by float activations that rounding to 8 bits would change.

    Engines fuse such a product into a kernel that does round them. Activations of one magnitude, and zeros, survive.
    """
    dequantized = set[str]()
    for node in graph.nodes:
        moves_values = node.operator.family == "movement" or node.operator.traits.converts
        if node.operator.traits.dequantizes or (moves_values and node.primary_input in dequantized):
            dequantized.update(node.outputs)
        elif node.operator.family == "matrix" and node["b"] in dequantized and node["a"] not in dequantized:
            magnitudes = np.abs(values[node["a"]])
            if ((magnitudes != 0) & (magnitudes != magnitudes.max())).any():
                return True
    return False


def stored_case_shrinker(failed: Trial, session: Session, *, quick: bool = False) -> Shrinker:
    """Return a shrinker for a case whose expected values come from a file, or raise InputError if those are wrong.

    The case gets derived bounds if it still fails with them, and otherwise keeps its tolerance.
    """
    for keep_tolerance in (False, True):
        shrinker = Shrinker(failed, session, keep_tolerance=keep_tolerance)
        if case := shrinker.case_like_original(shrinker.best.case.graph):
            judged_again = Trial.of(case, failed.replies)
            if judged_again.verdict.signature == shrinker.best.verdict.signature:
                return Shrinker(judged_again, session, keep_tolerance=keep_tolerance, quick=quick)
    raise InputError("the backend matches the reference, so the stored expectation is wrong; see baseline check")


def fingerprint(graph: CaseGraph) -> bytes:
    """Return a digest of a graph and its input values."""
    digest = hashlib.sha256(repr((list(graph.nodes), sorted(graph.constants), tuple(graph.outputs))).encode())
    for name, array in graph.inputs.items():
        digest.update(repr((name, array.dtype, array.shape)).encode() + array.tobytes())
    return digest.digest()
