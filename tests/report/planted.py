"""A backend of five operators with three planted bugs. In all else it gives the reference's results."""

from dataclasses import replace

import numpy as np

from baseline.backends import Backend


class Engine(Backend):
    operators = ("gather", "conv2d", "reduceL1", "reduceMin", "neg")

    def run(self, graph):
        inputs, nodes = dict(graph.inputs), list(graph.nodes)
        for i, node in enumerate(nodes):
            if node.name == "gather" and node["indices"] in inputs:  # negative indices count as 0
                inputs[node["indices"]] = np.asarray(np.maximum(inputs[node["indices"]], 0))
            if node.name == "conv2d" and node["groups"] > 1:  # the grouped kernel forgets the bias
                nodes[i] = replace(node, arguments={k: v for k, v in node.arguments.items() if k != "bias"})
        outputs = graph.changed(inputs=inputs, nodes=nodes).reference_outputs()
        if nodes[-1].name.startswith("reduce"):  # int64 is accumulated in a double
            with np.errstate(invalid="ignore"):
                return {k: v.astype(float).astype(v.dtype) if v.dtype == np.int64 else v for k, v in outputs.items()}
        return outputs
