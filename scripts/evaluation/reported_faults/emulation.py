"""Emulating a reported fault on the correct backend."""

from dataclasses import dataclass, field

import numpy as np
from faulty.arrays import Array

from baseline.graph.model import CaseGraph

from .node_view import NodeView, node_views
from .registry import Emulated, ReportedFault


@dataclass(frozen=True, slots=True)
class EmulatedGraph:
    """A built graph with one emulated fault. It keeps state between runs, so use a new one for each case."""

    fault: ReportedFault
    emulation: Emulated
    first_results: dict[tuple[str, ...], Array] = field(default_factory=dict)  # keyed by a node's outputs

    def run(self, graph: CaseGraph) -> dict[str, Array]:
        """Run the graph node by node, with wrong results where the trigger holds, and return its outputs."""
        values = dict(graph.inputs)
        with np.errstate(all="ignore"):
            for node in node_views(graph, values):
                results = self._faulty_results(node) if self.fault.is_triggered_by(node) else node.results()
                for name, result in zip(node.raw.outputs, results if isinstance(results, list) else [results]):
                    values[name] = np.asarray(result).astype(graph.tensors[name].data_type, copy=False)
        return {name: values[name] for name in graph.outputs}

    def _faulty_results(self, node: NodeView) -> Array:
        if self.emulation.first_run_is_right and node.raw.outputs not in self.first_results:
            return self.first_results.setdefault(node.raw.outputs, node.results())
        results = self.emulation.wrong_result(node)
        return self.first_results.setdefault(node.raw.outputs, results) if self.emulation.stale else results
