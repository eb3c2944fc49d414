"""An ONNX engine with a fault that no WebNN graph shows."""

from baseline.backends.onnx_runtime import OnnxRuntime


class ForgetsAlpha(OnnxRuntime):
    def load(self, model):
        for node in model.graph.node:
            for attribute in node.attribute:
                if (node.op_type, attribute.name) == ("LRN", "alpha"):
                    attribute.f = 0.0001
        return super().load(model)
