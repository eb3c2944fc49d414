"""ONNX engines with faults that no WebNN graph shows."""

from baseline.backends.onnx_runtime import OnnxRuntime


def _nodes(graph, depth=0):
    for node in graph.node:
        yield node, depth
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nodes(attribute.g, depth + 1)


class ForgetsAlpha(OnnxRuntime):
    least_depth = 0

    def load(self, model):
        for node, depth in _nodes(model.graph):
            for attribute in node.attribute:
                if (node.op_type, attribute.name) == ("LRN", "alpha") and depth >= self.least_depth:
                    attribute.f = 0.0001
        return super().load(model)


class ForgetsAlphaInBranches(ForgetsAlpha):
    least_depth = 1


class RepeatsItsFirstRun(OnnxRuntime):
    def load(self, model):
        run, results = super().load(model), []

        def first_result(feeds):
            results.append(run(feeds))
            return results[0]

        return first_result
