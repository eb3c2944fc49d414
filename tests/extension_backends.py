"""Backends for bfloat16 and float8e4m3: a correct one, and some with one fault."""

import numpy as np

from baseline.backends import Backend


class Correct(Backend):
    """Computes a matrix product in float32, and takes other operators from the reference."""

    extension_types = ("bfloat16", "float8e4m3")

    def run(self, graph):
        values = dict(graph.inputs)
        for node in graph.nodes:
            operands = {name: values[name] for _, name in node.operands()}
            alone = graph.changed(inputs=operands, constants=frozenset(), nodes=[node], outputs=node.outputs)
            values |= alone.reference_outputs()
            if kernel := getattr(self, node.name, None):
                y = values[node.outputs[0]]
                values[node.outputs[0]] = kernel(y, *(values[name] for _, name in node.operands())).astype(y.dtype)
        return {name: values[name] for name in graph.outputs}

    def matmul(self, y, a, b):
        return a.astype(np.float32) @ b.astype(np.float32)


class LosesATerm(Correct):
    def matmul(self, y, a, b):
        return super().matmul(y, a[..., :-1], b[..., :-1, :])


class ShortSoftmax(Correct):
    def softmax(self, y, x):
        weights = np.exp(x.astype(np.float32))
        return weights / weights[..., :-1].sum(-1, keepdims=True)


class TruncatesWhenQuantizing(Correct):
    def quantizeLinear(self, y, x, scale, zero_point):
        quotients = np.clip(x.astype(np.float32) / scale.astype(np.float32), -448, 448)
        return (quotients.view(np.uint32) >> 20 << 20).view(np.float32)


class TruncatesInCasts(Correct):
    def cast(self, y, x):
        return (x.astype(np.float32).view(np.uint32) >> 16 << 16).view(np.float32) if y.dtype == "bfloat16" else y


class DoesNotSaturate(Correct):
    def cast(self, y, x):
        return x if y.dtype == "float8e4m3" and x.dtype == np.float32 else y


class OnlyWebNN(Correct):
    extension_types = ()

    def run(self, graph):
        assert not graph.extension_floats
        return super().run(graph)
