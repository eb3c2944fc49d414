"""A fuzzing run: graphs in, distinct findings out."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

from ..accuracy.expected import judged_elements, track
from ..backends.protocol import ReplyKind
from ..core.data_types import data_type_of
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from .graphs import random_case
from .rewiring import FILLERS, alone
from .shrink import STRUCTURE, Ask, Failure, Shrinker
from .support import Support

FAILING = ("fail", "crash", "timeout")
_SHRINKS_OF_ONE_KIND = 3  # after these, failures of the same operators and types count as repeats


class Keeper(Protocol):
    def hold(self, failure: Failure | None) -> None:
        """Keep a failure safe while it is being shrunk. None releases it."""

    def keep(self, failure: Failure) -> None:
        """Record a new finding."""


class Campaign:
    def __init__(
        self,
        ask: Ask,
        keeper: Keeper,
        seed: int = 0,
        operators: frozenset[str] = frozenset(),
        shrinker: Callable[[Failure], Shrinker] | None = None,
    ) -> None:
        self._ask, self._keeper, self._seed, self._operators = ask, keeper, seed, operators
        self._shrinker = shrinker or (lambda failure: Shrinker(failure, ask))
        self._support = Support()
        self._shrunk: Counter[object] = Counter()
        self.findings: list[Failure] = []
        self.statuses: Counter[str] = Counter()
        self.elements = self.judged = 0

    def try_graph(self, index: int) -> None:
        case = random_case(self._seed, index, self._operators, self._support)
        if case is None:
            self.statuses["unsupported"] += 1
            return
        outcome = Failure.of(case, self._ask)
        status = "unsupported" if outcome.verdict.status == "missing" else outcome.verdict.status
        self.statuses[status] += 1
        if status == "unsupported":
            self._learn_what_is_declined(case)
            return
        for expected in (case.expected or {}).values():
            self.elements += expected.values.size
            self.judged += judged_elements(expected)
        if status in FAILING:
            self.investigate(outcome)
        else:
            for node in case.graph.nodes:
                self._support.note(node, case.graph.tensors, ran=True)

    def _learn_what_is_declined(self, case: Case) -> None:
        graph, values = case.graph, track(case.graph).values
        for node in graph.nodes:
            if not self._support.is_proven(node, graph.tensors):
                declined = len(graph.nodes) == 1 or self._ask(alone(graph, node, values)).kind is ReplyKind.UNSUPPORTED
                self._support.note(node, graph.tensors, ran=not declined)

    def investigate(self, failure: Failure) -> None:
        shrinker = self._shrinker(failure)
        self._keeper.hold(shrinker.best)
        graph = shrinker.shrink(STRUCTURE).case.graph
        if "fuzz" in failure.case.tags and len(graph.nodes) > 1 and (root := self._failing_alone(shrinker.best.case)):
            return self.investigate(root)  # the other operators only changed how its fault shows
        if len(graph.nodes) == 1 and failure.case.expected is not None:
            self._support.note(graph.nodes[0], graph.tensors, ran=False)
        kind = (failure.manner, _operators(shrinker.best), _types(shrinker.best))
        if self._shrunk[kind] < _SHRINKS_OF_ONE_KIND:
            self._shrunk[kind] += 1
            self._keeper.hold(shrinker.best)
            smallest = shrinker.shrink()
            if not any(_same_cause(known, smallest) for known in self.findings):
                self._keeper.keep(smallest)
                self.findings.append(smallest)
        self._keeper.hold(None)

    def _failing_alone(self, case: Case) -> Failure | None:
        values = track(case.graph).values
        graphs = (alone(case.graph, node, values) for node in case.graph.nodes)
        outcomes = (
            Failure.of(tracked_case(case.name, graph, track(graph), tags=case.tags), self._ask) for graph in graphs
        )
        return next((outcome for outcome in outcomes if outcome.verdict.status in FAILING), None)


def _operators(failure: Failure) -> frozenset[str]:
    """The operators that matter: in a graph, those that no filler could replace."""
    names = failure.case.graph.operator_names
    return frozenset(names if len(failure.case.graph.nodes) == 1 else set(names).difference(FILLERS))


def _types(failure: Failure) -> frozenset[str]:
    return frozenset(map(data_type_of, failure.case.graph.inputs.values()))


def _same_cause(known: Failure, new: Failure) -> bool:
    if known.manner != new.manner:
        return False
    if known.reply.kind is ReplyKind.ERROR:  # the same message, whichever operator drew it
        return True
    if len(known.case.graph.nodes) == 1:
        return _operators(known) <= set(new.case.graph.operator_names)
    shared = _operators(known) & _operators(new)
    return len(new.case.graph.nodes) > 1 and bool(shared or not _operators(known))
