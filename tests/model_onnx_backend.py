"""ONNX engines with faults that no WebNN graph shows."""

import numpy as np
import onnx

from baseline.backends.onnx_engine import OnnxEngine
from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.backends.protocol import Session, run_until_failure


def _nodes(graph, depth=0):
    for node in graph.node:
        yield node, depth
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nodes(attribute.g, depth + 1)


class Loading(OnnxRuntime):
    """Passes every model through `load`, which a subclass may override."""

    build_onnx = OnnxEngine.build_onnx


class ForgetsAlpha(Loading):
    least_depth = 0

    def load(self, model):
        for node, depth in _nodes(model.graph):
            for attribute in node.attribute:
                if (node.op_type, attribute.name) == ("LRN", "alpha") and depth >= self.least_depth:
                    attribute.f = 0.0001
        return super().load(model)


class ForgetsAlphaInBranches(ForgetsAlpha):
    least_depth = 1


class RepeatsItsFirstRun(Loading):
    def load(self, model):
        run, results = super().load(model), []

        def first_result(feeds):
            results.append(run(feeds))
            return results[0]

        return first_result


class Editing(Loading):
    """Applies `edit` to every node, those of subgraphs included, before it loads a model."""

    def __init__(self, edit):
        super().__init__()
        self._edit = edit

    def load(self, model):
        for node, _ in _nodes(model.graph):
            self._edit(node)
        return super().load(model)


class AtanIsTanh(Editing):
    def __init__(self):
        super().__init__(lambda node: setattr(node, "op_type", "Tanh") if node.op_type == "Atan" else None)


class StaleSoftmax(Loading):
    """A model with a Softmax returns the numbers of its first run again."""

    def load(self, model):
        run, results = super().load(model), []

        def stale(feeds):
            results.append(run(feeds))
            return [np.resize(old, new.shape) for old, new in zip(results[0], results[-1])]

        return stale if any(node.op_type == "Softmax" for node in model.graph.node) else run


class InProcessOnnx:
    """A backend that reads ONNX, in place of a worker. `edit` may change each model first, to plant a fault."""

    timeout = 60

    def __init__(self, backend, edit=None):
        self._backend, self._edit, self.engine = backend, edit, getattr(backend, "describe", dict)()

    def reads_onnx(self):
        return True

    def run_onnx_all(self, model, runs, output_elements, timeout=None):
        model = b"".join(model)
        if self._edit:
            self._edit(edited := onnx.load_model_from_string(model))
            model = edited.SerializeToString()
        session = Session(lambda: self._backend.build_onnx(model), runs[0])
        return run_until_failure(session.run(), session.run, runs[1:])
