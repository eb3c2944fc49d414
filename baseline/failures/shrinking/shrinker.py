"""Reducing a failing case while it keeps failing in the same way."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ...accuracy.allowance import Expected
from ...accuracy.expected import TIGHT_REASONS, track
from ...core.data_types import Array
from ...fixtures.case import Case, Level
from ...fixtures.limits import check_limits
from ...fixtures.making import tracked_case, with_later_runs
from ...generate.invalid import rule_broken_by
from ...graph.disputes import disputed_point
from ...graph.model import CaseGraph
from ...graph.program import run
from ...support.errors import InputError
from ..trial import Ask, Failure
from .arguments import common_types, default_options, implicit_sizes, plain_values
from .nodes import fewer_operators, plain_names, plainer_operators, with_flipped
from .shapes import lower_ranks, shorter_axes

Pass = Callable[[CaseGraph, Mapping[str, Array]], Iterator[CaseGraph]]

STRUCTURE: Sequence[Pass] = (fewer_operators, plainer_operators)
EVERYTHING: Sequence[Pass] = (
    *STRUCTURE,
    implicit_sizes,
    default_options,
    lower_ranks,
    shorter_axes,
    common_types,
    plain_values,
    plain_names,
)
_MAX_RUNS = 1500


class Shrinker:
    """`best` is the smallest failure so far, so an interrupted search still has a result."""

    def __init__(
        self, failure: Failure, ask: Ask, *, quick_ask: Ask | None = None, keep_tolerance: bool = False
    ) -> None:
        """`quick_ask` gives up sooner than `ask`. What it finds is confirmed with `ask`."""
        if failure.case.later_runs and not failure.verdict.run:  # the later runs play no part
            failure = Failure.of(failure.case.runs()[0], lambda *_: failure.replies)
        self._quick_ask = quick_ask
        self.best, self._ask, self._keep_tolerance = failure, ask, keep_tolerance
        self._original = failure
        self._tried = {fingerprint(failure.case.graph)}
        self._runs = 0

    def shrink(self, passes: Sequence[Pass] = EVERYTHING) -> Failure:
        start, progress = self.best, True
        while progress:
            progress = False
            for reduce in passes:
                if self.best.case.expected is None and reduce in STRUCTURE:  # an invalid graph has no values to cut at
                    continue
                while any(map(self._accept, reduce(self.best.case.graph, self._values()))):
                    progress = True
        if self._quick_ask and self.best is not start:
            confirmed = Failure.of(self.best.case, self._ask)
            self.best = confirmed if confirmed.manner == start.manner else start
        return self.best

    def rederived(self, graph: CaseGraph) -> Case | None:
        """The case for a graph, with fresh expected values; None if the graph is not of the original's kind."""
        original = self._original.case
        if original.expected is None:
            return replace(original, graph=graph) if rule_broken_by(graph) == rule_broken_by(original.graph) else None
        first = self._one_run(graph)
        if first is None or not original.later_runs:
            return first
        if graph is original.graph:
            later = [run.graph for run in original.runs()[1:]]
        else:
            later = [with_flipped(graph, graph.needed_inputs)]
        cases = [case for case in map(self._one_run, later) if case]
        return with_later_runs(first, *cases) if len(cases) == len(later) else None

    def _one_run(self, graph: CaseGraph) -> Case | None:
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
        if tracker.has_unspecified() and not self._has_unspecified():  # such as a scale of 0: no maintainer would care
            return None
        opened = "" if advisory == disputed_point(graph) else advisory  # a disputed call keeps its usual bounds
        case = tracked_case(original.name, graph, tracker, opened, original.tags)
        if self._keep_tolerance:
            expected = {name: Expected(tracker.values[name]) for name in graph.outputs}
            return replace(case, expected=expected, tolerance=original.tolerance)
        return replace(case, tolerance=replace(case.tolerance, signed_zero=original.tolerance.signed_zero))

    def _has_unspecified(self) -> bool:
        return track(self.best.case.graph).has_unspecified()

    @cached_property
    def _was_in_range(self) -> bool:
        graph = self._original.case.graph
        try:
            run(graph.nodes, graph.inputs, graph.outputs)
        except IndexError:
            return False
        return True

    def _values(self) -> Mapping[str, Array]:
        graph = self.best.case.graph
        if len(graph.nodes) == 1 or self.best.case.expected is None:
            return graph.inputs
        names = [name for node in graph.nodes for name in node.outputs]
        return {**graph.inputs, **run(graph.nodes, graph.inputs, names, "clamp")}

    def _accept(self, graph: CaseGraph) -> bool:
        digest = fingerprint(graph)
        if self._runs >= _MAX_RUNS or not graph.nodes or digest in self._tried:
            return False
        self._tried.add(digest)
        case = self.rederived(graph)
        if case is None:
            return False
        self._runs += 1
        failure = Failure.of(case, self._quick_ask or self._ask)
        if failure.manner != self._original.manner:
            return False
        self.best = failure
        return True


def fingerprint(graph: CaseGraph) -> bytes:
    digest = hashlib.sha256(repr((list(graph.nodes), sorted(graph.constants), tuple(graph.outputs))).encode())
    for name, array in graph.inputs.items():
        digest.update(repr((name, array.dtype, array.shape)).encode() + array.tobytes())
    return digest.digest()
