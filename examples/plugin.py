"""A backend in Python: a class with a `run` method. Run it from the root of the repository:

baseline validate --backend examples.plugin:NumPyBackend --op tile
"""

import numpy as np
from numpy.typing import NDArray

from baseline.backends import Backend, CaseGraph, Unsupported


class NumPyBackend(Backend):
    """A backend with one kernel, `tile`, which it takes from NumPy."""

    def describe(self) -> dict[str, str]:
        return {"name": "NumPy", "version": np.__version__}

    def run(self, graph: CaseGraph) -> dict[str, NDArray[np.generic]]:
        graph.validate()  # raises TypeError for an invalid graph; leave it out to test your own validation
        values = dict(graph.inputs)
        for node in graph.nodes:
            if node.name != "tile":
                raise Unsupported(f"no kernel for {node.name}")
            values[node.outputs[0]] = np.tile(values[node["input"]], node["repetitions"])
        return {name: values[name] for name in graph.outputs}
