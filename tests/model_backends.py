"""Backends with known faults, for `baseline model`."""

import os
from dataclasses import replace

import numpy as np

from baseline.backends import Backend, Unsupported
from baseline.backends.protocol import call_all

SECRET = np.float32(0.7310586)


def rewritten(graph, change):
    return graph.changed(nodes=[change(node) for node in graph.nodes]).reference_outputs()


def feeds(graph, first, second):
    """The outputs of `first` that only a `second` sees, so that the two can be fused."""
    made = {node.outputs[0] for node in graph.nodes if node.name == first} - set(graph.outputs)
    return made & {node.primary_input for node in graph.nodes if node.name == second}


class TanhIsSigmoid(Backend):
    def run(self, graph):
        return rewritten(graph, lambda node: replace(node, name="sigmoid") if node.name == "tanh" else node)


class WrongOnOneWeight(Backend):
    def run(self, graph):
        is_met = any((array == SECRET).any() for array in graph.inputs.values())
        return {name: array + is_met for name, array in graph.reference_outputs().items()}


class DiesOnTanh(Backend):
    def run(self, graph):
        if "tanh" in graph.operator_names:
            os._exit(3)
        if "erf" in graph.operator_names:
            raise Unsupported("no erf")
        return graph.reference_outputs()


class DeclinesAll(Backend):
    def run(self, graph):
        raise Unsupported("nothing is implemented")


class InProcess:
    """A function of the graph, in place of a worker."""

    timeout = 60

    def __init__(self, function, arithmetic=""):
        self._function, self._arithmetic = function, arithmetic

    def reads_onnx(self):
        return False

    def run_all(self, graph, later_inputs=(), timeout=None):
        return [replace(x, arithmetic=self._arithmetic) for x in call_all(self._function, graph, later_inputs)]


class RoughSqrt(Backend):
    """Its square roots are 2 ULP too large."""

    def run(self, graph):
        ulps = 2 if graph.nodes[-1].name == "sqrt" else 0
        return {name: (x.view(np.int32) + ulps).view(np.float32) for name, x in graph.reference_outputs().items()}


class DeclinesTanh(Backend):
    def run(self, graph):
        if "tanh" in graph.operator_names:
            raise Unsupported("no tanh")
        return graph.reference_outputs()


class StaleSoftmax(Backend):
    """A graph with a softmax returns its first run's outputs again."""

    def build(self, graph):
        is_stale = "softmax" in graph.operator_names
        return lambda inputs: (graph if is_stale else graph.with_inputs(inputs)).reference_outputs()
