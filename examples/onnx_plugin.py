"""An ONNX engine as a backend: baseline validate --backend examples.onnx_plugin:Evaluator"""

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from baseline.backends.onnx_engine import Loaded, OnnxEngine


class Evaluator(OnnxEngine):
    """A backend for the reference evaluator that comes with the onnx package."""

    declines = "NotImplementedError"  # errors that match this mean "not supported"

    def describe(self) -> dict[str, str]:
        return {"name": "onnx.reference", "version": onnx.__version__}

    def load(self, model: onnx.ModelProto) -> Loaded:
        evaluator = ReferenceEvaluator(model)
        return lambda feeds: [np.asarray(output) for output in evaluator.run(None, feeds)]
