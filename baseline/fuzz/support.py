"""Learning from a backend's replies which operators, data types, ranks and options it supports."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..accuracy.expected import track
from ..core.data_types import Array
from ..core.tensor import Tensor
from ..failures.session import Session
from ..failures.shrinking.nodes import alone
from ..failures.verdict import DECLINED, FAILING, Status
from ..fixtures.making import tracked_case
from ..graph.model import CaseGraph
from ..graph.program import Node

# An operator's name, followed by something about one of its nodes, such as ("add", "rank", 5).
Feature = tuple[object, ...]

_MAX_DECLINED_SHARE = 0.04  # of graphs; above it, nodes are probed before they enter a graph
# The number of failures after which a feature that has never run is avoided.
_OPERATOR_LIMIT, _DATA_TYPE_LIMIT, _DETAIL_LIMIT = 12, 4, 3
_FAILURES_PER_SUCCESS = 4  # each success raises the limit by this much


class Counts(NamedTuple):
    """All that `Support` has learned."""

    successes: Counter[Feature]
    failures: Counter[Feature]
    graphs: Counter[Status]


class Support:
    """What a backend has run, declined or got wrong so far. The fuzzer avoids what keeps failing.

    Every record belongs to one operator, so a decline never counts against another. A probe is a request for a single
    node, which shows whether the backend declines it. Without a session, no probe is sent.
    """

    def __init__(self, session: Session | None = None, counts: Counts | None = None) -> None:
        self._session = session
        self.counts = counts or Counts(Counter(), Counter(), Counter())
        self._successes, self._failures, self._graphs = self.counts

    @property
    def needs_probes(self) -> bool:
        """Whether so many graphs were declined that each new node should be probed before it is used."""
        return self._graphs[Status.UNSUPPORTED] > _MAX_DECLINED_SHARE * self._graphs.total()

    def learn_from(self, graph: CaseGraph, status: Status) -> None:
        """Record how a graph fared. If it was declined, probe its nodes to find out why."""
        self._graphs[status] += 1
        if status is Status.UNSUPPORTED:
            self.probe(graph, graph.nodes, track(graph).values)
        elif status not in FAILING:
            self._successes.update(x for node in graph.nodes for x in _features(node, graph.tensors))

    def avoid(self, culprit: CaseGraph) -> None:
        """Record a graph that the backend gets wrong, if it is a single node, so that one fault does not fill a run."""
        if len(culprit.nodes) == 1:
            self._failures.update(_features(culprit.nodes[0], culprit.tensors))

    def probe(self, graph: CaseGraph, nodes: Iterable[Node], values: Mapping[str, Array]) -> bool:
        """Probe those of `nodes` whose support is in doubt, and return whether the backend declined none."""
        runs_all = True
        for node in nodes:
            features = _features(node, graph.tensors)
            if self._session is None or all(self._successes[x] and not self._failures[x] for x in features[2:]):
                continue
            single = alone(graph, node, values)
            if self._session.run(tracked_case("probe", single, track(single))).verdict.status in DECLINED:
                self._failures.update(self._suspects(features))
                runs_all = False
            else:
                self._successes.update(features)
        return runs_all

    def offers(self, operator: str, data_type: str = "") -> bool:
        """Return whether the operator is still worth trying, on this data type if one is given."""
        return self._is_listed(operator) and not (
            self._is_ruled_out((operator,), _OPERATOR_LIMIT)
            or self._is_ruled_out((operator, data_type), _DATA_TYPE_LIMIT)
        )

    def allows(self, node: Node, tensors: Mapping[str, Tensor]) -> bool:
        """Return whether no feature of the node has been ruled out."""
        if not self._failures:
            return self._is_listed(node.name)
        return self.offers(node.name, tensors[node.primary_input].data_type) and not any(
            self._is_ruled_out(feature, _DETAIL_LIMIT) for feature in _features(node, tensors)[2:]
        )

    def _is_listed(self, operator: str) -> bool:
        return self._session is None or self._session.operators is None or operator in self._session.operators

    def _suspects(self, features: list[Feature]) -> list[Feature]:
        """Return the features that may explain a decline. Details count only once the data type is known to run."""
        general, details = features[:2], features[2:]
        untried_general, untried_details = ([x for x in some if not self._successes[x]] for some in (general, details))
        return untried_general or untried_details or details

    def _is_ruled_out(self, feature: Feature, limit: int) -> bool:
        return self._failures[feature] >= limit + _FAILURES_PER_SUCCESS * self._successes[feature]


def _features(node: Node, tensors: Mapping[str, Tensor]) -> list[Feature]:
    """Return the node's operator, then its data type, then the details: rank, all data types, and each argument."""
    used = [tensors[name] for _, name in node.operands()] + [tensors[name] for name in node.outputs]
    return [
        (node.name,),
        (node.name, tensors[node.primary_input].data_type),
        (node.name, "rank", max(tensor.rank for tensor in used)),
        (node.name, "data types", *sorted({tensor.data_type for tensor in used})),
        *(
            (node.name, key, value if isinstance(value, str | bool) and key not in node.operator.operands else None)
            for key, value in node.arguments.items()
        ),
    ]
