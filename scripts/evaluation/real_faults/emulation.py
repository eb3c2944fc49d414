"""Running a graph on the sound backend, with one fault put in."""

from dataclasses import dataclass, field

import numpy as np
from faulty.arrays import Array

from baseline.graph.model import CaseGraph

from .fault import Emulated, Fault
from .site import Site, sites


@dataclass(frozen=True, slots=True)
class EmulatedGraph:
    """Takes the runs of one built graph."""

    fault: Fault
    emulation: Emulated
    kept: dict[tuple[str, ...], Array] = field(default_factory=dict)

    def run(self, graph: CaseGraph) -> dict[str, Array]:
        values = dict(graph.inputs)
        with np.errstate(all="ignore"):
            for site in sites(graph, values):
                results = self._wrong(site) if self.fault.strikes(site) else site.results()
                for name, result in zip(site.node.outputs, results if isinstance(results, list) else [results]):
                    values[name] = np.asarray(result).astype(graph.tensors[name].data_type, copy=False)
        return {name: values[name] for name in graph.outputs}

    def _wrong(self, site: Site) -> Array:
        if self.emulation.spares_first_run and site.node.outputs not in self.kept:
            return self.kept.setdefault(site.node.outputs, site.results())
        results = self.emulation.wrong(site)
        return self.kept.setdefault(site.node.outputs, results) if self.emulation.stale else results
