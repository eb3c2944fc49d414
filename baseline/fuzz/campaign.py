"""A fuzzing run: graphs in, distinct findings out."""

from collections import Counter
from functools import partial
from itertools import chain
from typing import Protocol

from ..accuracy.expected import track
from ..accuracy.tightness import count_judged
from ..failures.grouping import operators_of, same_fault, with_plain_consumer
from ..failures.session import Bench
from ..failures.shrinking.nodes import alone
from ..failures.shrinking.shrinker import STRUCTURE, Shrinker
from ..failures.trial import FAILING, Ask, Failure
from ..failures.verdict import DECLINED, Status
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from ..support.errors import InputError
from .graphs import random_case
from .support import Support

_SHRINKS_OF_ONE_KIND = 3  # after these, failures of the same operators and types count as repeats


class Keeper(Protocol):
    def hold(self, failure: Failure | None) -> None:
        """Keep a failure safe while it is being shrunk. None releases it."""

    def keep(self, failure: Failure) -> None:
        """Record a new finding."""


class Campaign:
    def __init__(
        self,
        backend: Bench | Ask,
        keeper: Keeper,
        seed: int = 0,
        operators: frozenset[str] = frozenset(),
        *,
        stored: bool = False,
    ) -> None:
        """On a `Bench`, each finding is confirmed in a fresh worker. `stored` cases bring their own expectations."""
        self._bench = backend if isinstance(backend, Bench) else None
        self._ask = backend.ask if isinstance(backend, Bench) else backend
        self._keeper, self._seed, self._operators = keeper, seed, operators
        self._stored = stored
        self._support = Support(self._ask)
        self._shrunk: Counter[object] = Counter()
        self.findings: list[Failure] = []
        self.unconfirmed: list[Failure] = []  # seen once, and never again
        self.statuses: Counter[Status] = Counter()
        self.elements = self.judged = self.unbuilt = 0

    @property
    def found_something(self) -> bool:
        """One slow reply may be the machine's doing, but one wrong reply is not."""
        return bool(self.findings) or any(x.verdict.status is not Status.TIMEOUT for x in self.unconfirmed)

    def try_graph(self, index: int) -> None:
        case = random_case(self._seed, index, self._operators, self._support)
        if case is None:
            self.unbuilt += 1
            return
        outcome = Failure.of(case, self._ask)
        self._support.count_graph(declined=outcome.verdict.status in DECLINED)
        if outcome.verdict.status in DECLINED:
            self.statuses[Status.UNSUPPORTED] += 1
            self._support.probe(case.graph, case.graph.nodes, track(case.graph).values)
            return
        self.statuses[outcome.verdict.status] += 1
        for expected in (case.expected or {}).values():
            self.elements += expected.values.size
            self.judged += count_judged(expected, case.tolerance)
        if outcome.verdict.status in FAILING:
            self.investigate(outcome)
        else:
            for node in case.graph.nodes:
                self._support.note_success(node, case.graph.tensors)

    def investigate(self, failure: Failure) -> None:
        """`failure` must come from the latest request."""
        history = self._bench.before_last() if self._bench else ()
        finding = self._shrink(failure)
        if finding and self._is_new(finding) and self._bench:
            # Shrinking in a spoiled worker proves nothing, so then go back to the failure as it was met.
            finding = self._bench.confirmed(finding) or self._bench.confirmed(failure, history)
            self.unconfirmed += [] if finding else [failure]
        if finding and self._is_new(finding):
            self._keeper.keep(finding)
            self.findings.append(finding)
        self._keeper.hold(None)

    def _is_new(self, failure: Failure) -> bool:
        return not any(same_fault(known, failure) for known in self.findings)

    def _shrink(self, failure: Failure) -> Failure | None:
        """None for a repeat."""
        shrinker = self._shrinker(failure)
        self._keeper.hold(shrinker.best)
        case = shrinker.shrink(STRUCTURE).case
        graph = case.graph
        if "fuzz" in case.tags and len(graph.nodes) > 1 and (root := self._root(case)):
            shrinker = self._shrinker(root)  # the other operators only changed how its fault shows
            graph = root.case.graph
        types = frozenset(tensor.data_type for tensor in graph.sources.values())
        kind = (shrinker.best.manner, operators_of(shrinker.best), types)
        self._shrunk[kind] += 1
        if self._shrunk[kind] > _SHRINKS_OF_ONE_KIND:
            smallest = None
        else:
            self._keeper.hold(shrinker.best)
            smallest = shrinker.shrink()
        if len(graph.nodes) == 1 and case.expected is not None:
            self._support.note_fault(graph.nodes[0], graph.tensors)
        return smallest

    def _shrinker(self, failure: Failure) -> Shrinker:
        """A stored case is judged afresh: by derived bounds if it still fails, and otherwise by its own tolerance."""
        hangs = failure.verdict.status is Status.TIMEOUT
        make = partial(
            Shrinker, ask=self._ask, quick_ask=self._bench.ask_impatiently if self._bench and hangs else None
        )
        if not self._stored:
            return make(failure)
        for keep_tolerance in (False, True):
            shrinker = make(failure, keep_tolerance=keep_tolerance)
            if case := shrinker.rederived(shrinker.best.case.graph):
                fresh = Failure.of(case, lambda *_: failure.replies)
                if fresh.manner == shrinker.best.manner:
                    return make(fresh, keep_tolerance=keep_tolerance)
        raise InputError("the backend matches the reference, so the stored expectation is wrong; see baseline check")

    def _root(self, case: Case) -> Failure | None:
        """A call of the graph that fails in any way alone, or else before the plainest consumer."""
        values = track(case.graph).values
        graphs = chain(
            (alone(case.graph, node, values) for node in case.graph.nodes), with_plain_consumer(case.graph, values)
        )
        outcomes = (
            Failure.of(tracked_case(case.name, graph, track(graph), tags=case.tags), self._ask) for graph in graphs
        )
        return next((outcome for outcome in outcomes if outcome.verdict.status in FAILING), None)
